"""An unfinished run survives the loss of any of its files, less what depended on that file."""

import random
import shutil
import signal
from pathlib import Path

import h5py
import numpy as np
import pytest

from runs import (
    MODELS,
    STOP_AT_ONCE,
    STOPPED,
    assert_lattices_give_the_series,
    assert_same_data,
    attributes,
    chunk_middle,
    command,
    datasets,
    limit_for_waves,
    model,
    overwrite_bytes,
    parts_of,
    resumed_from,
    running,
)
from support import ising, simulate, summary, wait_until

FOLDER = parts_of("run.h5")
SETTINGS = model("plain", thermalize=0, measure_every=4)  # it stops at every snapshot, 32 apart


def stop(times, settings, **options):
    for _ in range(times):
        ising(*command("run.h5", *STOP_AT_ONCE, **settings), expect=STOPPED, **options)


def parts_with(name):
    def has_it(path):
        with h5py.File(path) as file:
            return name in file

    return list(filter(has_it, sorted(FOLDER.glob("part-*"))))


def scribble(path, name):
    overwrite_bytes(path, chunk_middle(path, name), b"damage")


HARMS = {
    "missing": lambda path, name: path.unlink(),
    "truncated": lambda path, name: path.write_bytes(path.read_bytes()[:-1]),
    "zeroed": lambda path, name: path.write_bytes(bytes(path.stat().st_size)),
    "scribbled": scribble,
}


def collected_sweeps(whole):
    """How far `collect` reads the run, which must be a start of the whole one."""
    ising("collect", "run.h5", "-o", "so_far.h5", "--overwrite")
    ours, theirs = datasets("so_far.h5"), datasets(whole)
    for name in ours.keys() - {"final_spins", "ladder_state"}:
        start = theirs[name][tuple(map(slice, ours[name].shape))]
        np.testing.assert_array_equal(ours[name], start, err_msg=name)
    return attributes("so_far.h5")["sweeps_done"]


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize(
    ("name", "index", "good"), [("final_spins", -1, 3), ("spins", 2, 2)], ids=["state", "records"]
)
def test_the_run_goes_back_to_the_last_good_state(harm, name, index, good):
    whole = simulate("whole.h5", **SETTINGS)
    stop(4, SETTINGS)
    part = parts_with(name)[index]
    HARMS[harm](part, name)
    reached = collected_sweeps(whole)
    ising("export", "run.h5")
    done = ising(*command("run.h5", **SETTINGS))
    assert f"{part} is " in done.stderr
    assert resumed_from(done) == reached == 32 * good
    assert_same_data("run.h5", whole)
    assert not FOLDER.exists()


@pytest.mark.parametrize("name", MODELS)
def test_any_one_file_may_be_lost_also_between_waves(name):
    settings = model(name, thermalize=0, sweeps=150)
    whole = simulate("whole.h5", **settings)
    stop(1, settings)
    tight = limit_for_waves(command("run.h5", **settings))
    stop(3, settings, env=tight)
    shutil.move(FOLDER, "saved")
    for lost in Path("saved").iterdir():
        shutil.copytree("saved", FOLDER, ignore=shutil.ignore_patterns(lost.name))
        ising(*command("run.h5", **settings))
        assert_same_data("run.h5", whole)
        Path("run.h5").unlink()


def test_readers_have_the_records_beyond_the_last_good_state():
    settings = {"L": 4, "replicas": 4, "measure_every": 1, "sweeps": 10**8, "thermalize": 0}
    arguments = command("run.h5", checkpoint_seconds=0.001, **settings)
    with running(*arguments) as process:
        wait_until(lambda: any(FOLDER.glob("part-*-00003?.h5")))
        process.terminate()
        process.wait()
    states = parts_with("final_spins")
    assert len(states) == 9  # the last, and the spares
    for state in states:
        state.unlink()
    ising("collect", "run.h5", "-o", "so_far.h5")
    count = len(datasets("so_far.h5")["sweep"])
    assert count >= 1024
    assert "final_spins" not in datasets("so_far.h5")
    whole = simulate("whole.h5", **{**settings, "sweeps": count})
    assert collected_sweeps(whole) == count
    assert summary("run.h5")[0]["e"] == summary(whole)[0]["e"]


def test_summary_passes_over_damaged_series_and_ignores_lattices():
    stop(3, SETTINGS)
    before = ising("summary", "run.h5").stdout
    scribble(parts_with("spins")[0], "spins")
    assert ising("summary", "run.h5").stdout == before
    scribble(parts_with("final_spins")[-1], "bond_energy")
    assert "up to sweep 64 " in ising("summary", "run.h5").stderr


def test_a_run_that_has_lost_every_state_keeps_its_seed_and_its_start():
    settings = {"start": simulate("source.h5"), "seed": None, "sweeps": 200}
    stop(2, settings)
    seed = attributes(FOLDER / "checkpoint.h5")["seed"]
    for part in FOLDER.glob("part-*"):
        part.unlink()
    assert "has lost it" in ising("summary", "run.h5", expect=2).stderr
    ising(*command("run.h5", **settings))
    assert_same_data("run.h5", simulate("whole.h5", **{**settings, "seed": seed}))


def test_a_part_that_is_lost_during_the_run_is_not_merged():
    settings = {**SETTINGS, "sweeps": 20_000}
    stop(2, settings)
    first = parts_with("spins")[0]
    with running(*command("run.h5", **settings)) as process:
        assert "resuming" in process.stderr.readline() + process.stderr.readline()
        process.send_signal(signal.SIGSTOP)
        first.unlink()
        process.send_signal(signal.SIGCONT)
        assert "lost during the run" in process.communicate()[1]
    assert_same_data(simulate("run.h5", **settings), simulate("whole.h5", **settings))


GLASS = model("tempering", thermalize=0)


def test_an_unfinished_run_goes_on_with_the_disorder_that_it_saved():
    stop(1, GLASS)
    ising(*command("other.h5", *STOP_AT_ONCE, **GLASS, disorder_seed=2), expect=STOPPED)
    theirs = min(parts_of("other.h5").glob("part-*"))
    [ours] = parts_with("bonds")
    assert ours.stat().st_size == theirs.stat().st_size
    shutil.copy(theirs, ours)
    ising("collect", "run.h5", "-o", "so_far.h5")
    data, other = datasets(simulate("run.h5", **GLASS)), datasets(theirs)
    np.testing.assert_array_equal(data["bonds"], other["bonds"])
    np.testing.assert_array_equal(datasets("so_far.h5")["bonds"], other["bonds"])
    assert_lattices_give_the_series(data, data["final_spins"], -1)


@pytest.mark.parametrize("harm", HARMS)
def test_lost_disorder_is_drawn_again_and_costs_no_sweeps(harm):
    stop(2, GLASS)
    HARMS[harm](parts_with("bonds")[0], "bonds")
    whole = simulate("whole.h5", **GLASS)
    assert collected_sweeps(whole) == resumed_from(ising(*command("run.h5", **GLASS))) == 128
    assert_same_data("run.h5", whole)


def test_a_part_that_is_locked_is_not_given_up():
    stop(2, SETTINGS)
    with h5py.File(parts_with("spins")[0], "r+"):
        assert "is locked" in ising(*command("run.h5", **SETTINGS), expect=2).stderr


@pytest.mark.parametrize("harm", HARMS)
def test_either_checkpoint_will_do_and_without_both_nothing_is_deleted(harm):
    stop(2, SETTINGS)
    shutil.copytree(FOLDER, parts_of("both.h5"))
    HARMS[harm](FOLDER / "checkpoint.h5", "parts")
    assert "up to sweep 64 " in ising("summary", "run.h5").stderr
    assert resumed_from(ising(*command("run.h5", **SETTINGS))) == 64
    whole = simulate("whole.h5", **SETTINGS)
    assert_same_data("run.h5", whole)

    for checkpoint in parts_of("both.h5").glob("checkpoint*"):
        HARMS[harm](checkpoint, "parts")
    before = set(parts_of("both.h5").iterdir())
    assert "no checkpoint" in ising(*command("both.h5", **SETTINGS), expect=2).stderr
    assert set(parts_of("both.h5").iterdir()) == before
    assert_same_data(simulate("both.h5", "--overwrite", **SETTINGS), whole)
    assert not parts_of("both.h5").exists()


@pytest.mark.parametrize("flips", [15, pytest.param(150, marks=pytest.mark.slow)])
def test_a_changed_byte_anywhere_in_the_folder_changes_no_data(flips, monkeypatch):
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")  # HDF5 1.10 leaks a header that is damaged
    settings = model("tempering", thermalize=0, snapshot_every=40, sweeps=150)
    whole = simulate("whole.h5", **settings)
    stop(3, settings)
    shutil.move(FOLDER, "saved")
    rng = random.Random(1)
    for _ in range(flips):
        shutil.copytree("saved", FOLDER)
        path = rng.choice(sorted(FOLDER.glob("*.h5")))
        offset = rng.randrange(path.stat().st_size)
        overwrite_bytes(path, offset, bytes([path.read_bytes()[offset] ^ rng.randint(1, 255)]))
        ising(*command("run.h5", **settings))
        assert_same_data("run.h5", whole)
        Path("run.h5").unlink()


def test_an_extension_does_not_go_on_without_its_file():
    simulate("run.h5", **{**SETTINGS, "sweeps": 50})
    stop(1, SETTINGS)
    Path("run.h5").rename("moved.h5")
    assert "Put that file back" in ising(*command("run.h5", **SETTINGS), expect=2).stderr
    Path("moved.h5").rename("run.h5")
    assert resumed_from(ising(*command("run.h5", **SETTINGS))) > 50
