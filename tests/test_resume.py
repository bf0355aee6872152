"""However a run is stopped, killed, cut into waves or extended, its data are an unbroken run's."""

import random
import re
import resource
import signal
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

from runs import (
    ENDLESS,
    MODELS,
    STOP_AT_ONCE,
    STOPPED,
    assert_same_data,
    attributes,
    command,
    datasets,
    finish_in_steps,
    limit_for_waves,
    model,
    parts_of,
    peak_kilobytes,
    resumed_from,
    running,
)
from support import ising, simulate, summary, write_config


@pytest.mark.parametrize("name", MODELS)
def test_stops_in_thermalisation_and_on_snapshots_change_nothing(name):
    stops = finish_in_steps(*command("broken.h5", **model(name)))
    assert stops >= 5
    assert not parts_of("broken.h5").exists()
    assert_same_data("broken.h5", simulate("whole.h5", **model(name)))


@pytest.mark.parametrize("name", MODELS)
def test_raising_the_sweeps_extends_a_finished_and_an_unfinished_run(name):
    simulate("extended.h5", **model(name, sweeps=101))
    ising(*command("extended.h5", *STOP_AT_ONCE, **model(name, sweeps=250)), expect=STOPPED)
    assert "unfinished" in ising("compare", "extended.h5", "extended.h5", expect=2).stderr
    simulate("extended.h5", **model(name))
    assert_same_data("extended.h5", simulate("whole.h5", **model(name)))


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("more", [0, 37])
def test_fewer_sweeps_resume_if_no_more_than_those_are_done(name, more):
    settings = model(name, sweeps=5000, thermalize=0)
    for _ in range(2):
        ising(*command("run.h5", *STOP_AT_ONCE, **settings), expect=STOPPED)
    done = int(sweeps_saved("run.h5"))
    refused = ising(*command("run.h5", **{**settings, "sweeps": done - 1}), expect=2)
    assert "made longer" in refused.stderr
    settings["sweeps"] = done + more
    assert resumed_from(ising(*command("run.h5", **settings))) == done
    ising("compare", "run.h5", simulate("whole.h5", **settings))


def test_series_longer_than_a_chunk_survive_checkpoints_and_extension():
    settings = {"L": 4, "replicas": 5, "measure_every": 1, "checkpoint_seconds": 0.001}
    for sweeps in (1024, 2500, 7000):
        simulate("extended.h5", sweeps=sweeps, **settings)
    whole = simulate("whole.h5", sweeps=7000, **{**settings, "checkpoint_seconds": None})
    assert_same_data("extended.h5", whole)


def test_a_drawn_seed_is_printed_stored_and_read_back():
    settings = model("tempering", seed=None)
    first = ising(*command("drawn.h5", *STOP_AT_ONCE, **settings), expect=STOPPED)
    seed = int(re.search(r"run\.seed = (\d+)", first.stderr)[1])
    finish_in_steps(*command("drawn.h5", "--overwrite", **settings))
    assert attributes("drawn.h5")["seed"] == seed
    assert_same_data("drawn.h5", simulate("given.h5", **model("tempering", seed=seed)))
    assert attributes(simulate("drawn.h5", "--overwrite", **settings))["seed"] != seed


def test_overwrite_of_several_sizes_gets_to_the_end_in_steps():
    sizes = {"L": [4, 5, 6], "sweeps": 150}
    ising(*command("run.h5", **sizes))
    old = [attributes(f"run_L{side}.h5")["file_id"] for side in sizes["L"]]
    assert finish_in_steps(*command("run.h5", "--overwrite", **sizes)) >= 6
    ising(*command("whole.h5", **sizes))
    for side, old_id in zip(sizes["L"], old, strict=True):
        assert attributes(f"run_L{side}.h5")["file_id"] != old_id
        assert_same_data(f"run_L{side}.h5", f"whole_L{side}.h5")


@pytest.mark.parametrize("name", MODELS)
def test_waves_give_the_same_data_also_when_their_size_changes(name):
    arguments = command("waves.h5", **model(name))
    tight = limit_for_waves(arguments)
    assert not parts_of("waves.h5").exists()
    ising(*arguments, *STOP_AT_ONCE, expect=STOPPED)
    assert "in waves of" in ising(*arguments, *STOP_AT_ONCE, env=tight, expect=STOPPED).stderr
    ising(*arguments)
    whole = simulate("whole.h5", **model(name))
    assert_same_data("waves.h5", whole)

    ising(*command("tight.h5", **model(name)), env=tight)
    assert_same_data("tight.h5", whole)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_saves_and_exits_75(number):
    arguments = command("run.h5", checkpoint_seconds=1000, **ENDLESS)
    with running(*arguments, until=parts_of("run.h5")) as process:
        process.send_signal(number)
        assert "run the same command again" in process.communicate(timeout=120)[1]
        assert process.returncode == STOPPED
    ising("collect", "run.h5", "-o", "so_far.h5")
    done = int(attributes("so_far.h5")["sweeps_done"])
    whole = simulate("whole.h5", thermalize=0, sweeps=done)
    assert (datasets("so_far.h5")["final_spins"] == datasets(whole)["final_spins"]).all()


def test_a_run_in_progress_can_be_read_and_refuses_a_second_writer():
    settings = {"replicas": 2, "sweeps": 10**8, "measure_every": 5, "checkpoint_seconds": 0.002}
    arguments = command("run.h5", **settings)
    with running(*arguments, until=parts_of("run.h5") / "checkpoint.h5") as process:
        for extra in ((), ("--overwrite", "--set", "model.T=3")):
            assert "another process" in ising(*arguments, *extra, expect=2).stderr
        for _ in range(5):
            assert [row["chains"] for row in summary("run.h5")] == [2]
            ising("collect", "run.h5", "-o", "so_far.h5", "--overwrite")
        assert process.poll() is None
    assert not attributes("so_far.h5")["finished"]
    sweeps = int(attributes("so_far.h5")["sweeps_done"]) - 10
    assert_same_data("so_far.h5", simulate("whole.h5", **{**settings, "sweeps": sweeps}))


def sweeps_saved(output):
    done = ising("collect", output, "-o", "so_far.h5", "--overwrite", expect=None)
    if done.returncode != 0:
        assert re.search("first checkpoint|No such file", done.stderr), done.stderr
        return 0
    return attributes("so_far.h5")["sweeps_done"]


def survive_kills(n_kills, seed):
    """Kills at random instants of whole runs; a third of them come once the merge has begun."""
    rng = random.Random(seed)
    settings = model("tempering", sweeps=1500, snapshot_every=5, checkpoint_seconds=0.01)
    begun = time.monotonic()
    whole = simulate("whole.h5", **settings)
    duration = time.monotonic() - begun
    kills = saved = 0
    arguments = command("run.h5", "--quiet", **settings)
    while kills < n_kills:
        with running(*arguments) as process:
            if rng.random() < 1 / 3:
                merged = parts_of("run.h5") / "unfinished-merge.tmp"
                while process.poll() is None and not merged.exists():
                    time.sleep(0.0005)
                time.sleep(rng.uniform(0, duration / 10))
            else:
                time.sleep(rng.uniform(0, duration / 2))
        assert process.returncode in (0, -signal.SIGKILL)
        kills += process.returncode != 0
        saved, before = sweeps_saved("run.h5"), saved
        assert saved >= before
        if Path("run.h5").exists() or kills == n_kills:
            ising(*arguments)
            assert not parts_of("run.h5").exists()
            assert_same_data("run.h5", whole)
            Path("run.h5").unlink()
            saved = 0


def test_a_few_random_kills():
    survive_kills(5, seed=1)


@pytest.mark.slow
def test_200_random_kills():
    survive_kills(200, seed=2)


def file_size_limit(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize(("room", "saved"), [(2000, 4), (100_000, 6)], ids=["part", "merge"])
def test_a_failed_write_exits_2_and_the_run_resumes(room, saved):
    settings = {"L": 64, "thermalize": 0, "sweeps": 6, "snapshot_every": 1}  # 33 kB each
    arguments = command("run.h5", **settings)
    for _ in range(4):
        ising(*arguments, *STOP_AT_ONCE, expect=STOPPED)
    failed = ising(*arguments, preexec_fn=file_size_limit(room), expect=2)
    assert "File too large" in failed.stderr
    assert not Path("run.h5").exists()
    assert sweeps_saved("run.h5") == saved
    ising(*arguments)
    assert_same_data("run.h5", simulate("whole.h5", **settings))


def test_start_from_a_file_has_its_lattices_its_disorder_and_fresh_streams():
    disorder = {"negative_bonds": 0.3, "samples": 2, "replicas": 2}
    hot = 1e10  # where a sweep turns every spin, so that an even number leaves the start
    source = datasets(simulate("source.h5", L=5, T=[3, hot], **disorder))
    quench = {"L": 5, "start": "source.h5", "seed": 9, "thermalize": 0, "replicas": 2}
    ours = datasets(simulate("next.h5", T=hot, sweeps=10, **quench))
    np.testing.assert_array_equal(ours["final_spins"], source["final_spins"][source["T"] == hot])
    np.testing.assert_array_equal(ours["bonds"], source["bonds"])
    same_seed = datasets(simulate("same.h5", T=hot, **{**quench, "seed": 1}))
    assert not set(same_seed["key"]) & set(source["key"])


def test_a_run_from_a_file_resumes_without_it():
    simulate("source.h5", L=5, random_field=1, samples=5)
    settings = {"L": 5, "T": [3, 4], "start": "source.h5", "sweeps": 150, "seed": 5}
    whole = simulate("whole.h5", **settings)
    arguments = command("run.h5", **settings)
    tight = limit_for_waves(arguments)
    ising(*arguments, *STOP_AT_ONCE, env=tight, expect=STOPPED)
    Path("source.h5").unlink()
    ising(*arguments)
    assert_same_data("run.h5", whole)
    assert "already finished" in ising(*arguments).stderr


@pytest.mark.parametrize("stop", [(), STOP_AT_ONCE], ids=["finished", "unfinished"])
@pytest.mark.parametrize("change", [{"seed": 2}, {"sweeps": 200}, {"disorder_seed": 2}])
def test_a_start_that_has_changed_is_noticed(stop, change):
    # Nothing moves in this source, so its disorder can change while its lattices do not.
    frozen = {"T": 0, "start": "cold"} if "disorder_seed" in change else {}
    source = {"random_field": 0.1, "disorder_seed": 1, **frozen}
    simulate("source.h5", **source)
    arguments = command("run.h5", start="source.h5")
    ising(*arguments, *stop, expect=STOPPED if stop else 0)
    simulate("source.h5", "--overwrite", **{**source, **change})
    for longer in ((), ("--set", "run.sweeps=200")):
        assert "source.h5, which has changed" in ising(*arguments, *longer, expect=2).stderr
    ising(*arguments, "--overwrite")
    assert_same_data("run.h5", simulate("whole.h5", start="source.h5"))


def test_a_run_may_start_from_the_file_that_it_replaces():
    whole = simulate("whole.h5", start=simulate("run.h5"))
    finish_in_steps(*command("run.h5", "--overwrite", start="run.h5"))
    assert_same_data("run.h5", whole)
    assert "already finished" in ising(*command("run.h5", start="run.h5")).stderr


@pytest.mark.parametrize("name", ["bonds", "field_signs"])
def test_edited_disorder_is_refused_wherever_it_would_be_ignored(name):
    settings = {"L": 5, "negative_bonds": 0.3, "random_field": 1, "samples": 6}
    with h5py.File(simulate("source.h5", **settings), "r+") as file:
        values = file[name][...]
        values.flat[-1] *= -1
        file[name][...] = values
    with h5py.File(simulate("plain.h5", L=5), "r+") as file:
        file[name] = values
    for arguments in (
        command("run.h5", L=5, start="source.h5"),
        command("other.h5", L=5, start="plain.h5"),
        command("source.h5", sweeps=200, **settings),
        ("collect", "source.h5", "-o", "copy.h5"),
    ):
        assert re.search(f"edited: .* {name}", ising(*arguments, expect=2).stderr)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"L": 6}, "sizes must be equal"),
        ({"T": 5}, "no chain with T = 5"),
        ({"replicas": 2}, "replica 1"),
        ({"start": "unfinished.h5"}, "unfinished"),
        ({"start": "random"}, "lattice.start = random is not cold, hot or"),
    ],
)
def test_a_start_that_does_not_match_is_refused(changes, cause):
    simulate("source.h5", T=[4, 4.5])
    ising(*command("unfinished.h5", *STOP_AT_ONCE), expect=STOPPED)
    refused = ising(*command("run.h5", **{"start": "source.h5", **changes}), expect=2)
    assert cause in refused.stderr
    assert not list(Path().glob("run.h5*"))


def peak_megabytes(**settings):
    config = write_config("big.ini", backend="cpu", thermalize=0, **settings)
    return peak_kilobytes(config, "--overwrite") / 1000


@pytest.mark.slow
def test_one_chain_of_512_stays_under_300_megabytes():
    settings = {"L": 512, "measure_every": 1, "snapshot_every": 2, "checkpoint_seconds": 0.2}
    assert peak_megabytes(sweeps=40, **settings) < 300


@pytest.mark.slow
@pytest.mark.parametrize("disorder", [{}, {"negative_bonds": 0.5}], ids=["plain", "glass"])
def test_the_memory_estimate_is_near_the_peak(disorder):
    peak = peak_megabytes(L=768, start="hot", sweeps=2, snapshot_every=1, **disorder)
    shown = ising("big.ini", "--overwrite", "--dry-run").stdout
    assert 0.8 < peak / float(re.search(r"memory: ([\d.]+) MB", shown)[1]) < 1.1


@pytest.mark.slow
def test_memory_does_not_grow_with_the_length_of_a_run():
    settings = {"L": 4, "replicas": 64, "measure_every": 1, "checkpoint_seconds": 0.5}
    short, long = (peak_megabytes(sweeps=sweeps, **settings) for sweeps in (20_000, 200_000))
    assert long < short + 50  # the longer one measures 200 MB
