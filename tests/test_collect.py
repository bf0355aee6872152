"""Shards hold a run's chains between them, and `collect` joins them bit for bit."""

import os
import resource
from pathlib import Path

import numpy as np
import pytest

from runs import (
    MODELS,
    STOP_AT_ONCE,
    STOPPED,
    assert_same_data,
    command,
    datasets,
    model,
    peak_kilobytes,
)
from support import ISING, ROOT, ising, run, simulate


def run_shards(count, **settings):
    for index in range(count):
        ising(*command("run.h5", "--shard", f"{index}/{count}", **settings))
    return sorted(Path().glob("run_*shard*"))


@pytest.mark.parametrize("name", MODELS)
def test_shards_join_into_the_whole_run_which_can_then_be_extended(name):
    shards = run_shards(4, **model(name))
    ising("collect", *reversed(shards), "-o", "run.h5")
    assert_same_data("run.h5", simulate("whole.h5", **model(name)))
    longer = model(name, sweeps=400)
    assert_same_data(simulate("run.h5", **longer), simulate("longer.h5", **longer))


def test_shards_with_other_chunks_than_the_whole_run():
    settings = {"L": 4, "replicas": 7, "sweeps": 5000, "measure_every": 1}
    ising("collect", *run_shards(5, **settings), "-o", "run.h5")
    assert_same_data("run.h5", simulate("whole.h5", **settings))


def test_several_sizes_give_a_file_each():
    settings = {"L": [4, 6], "replicas": 2}
    ising("collect", *run_shards(3, **settings), "-o", "joined.h5")
    ising(*command("whole.h5", **settings))
    for side in settings["L"]:
        assert_same_data(f"joined_L{side}.h5", f"whole_L{side}.h5")


OWN_SWEEPS = {"L": [8, 12, 16], "T": "4.4:4.6:7", "extra": "[L=16]\nsweeps = 200\n"}


def test_a_sweep_whose_sizes_have_their_own_sweeps_is_extended_whole():
    sweep = (ROOT / "scripts/sweep.sh", *command("run.h5", **OWN_SWEEPS), "--shards", 8)
    for longer in ((), ("--set", "run.sweeps=200")):
        run(*sweep, *longer, env={**os.environ, "ISING": str(ISING)})
    ising("collect", *Path().glob("run_*shard*"), "-o", "joined.h5")
    ising(*command("whole.h5", sweeps=200, **OWN_SWEEPS))
    for side in OWN_SWEEPS["L"]:
        assert_same_data(f"joined_L{side}.h5", f"whole_L{side}.h5")


def test_the_planned_shares_do_not_depend_on_the_sweeps():
    def shares(sweeps, shard):
        plan = ising(*command("run.h5", "--dry-run", "--shard", shard, sweeps=sweeps, **OWN_SWEEPS))
        return [line for line in plan.stdout.splitlines() if line.startswith("# L")]

    for shard in ("0/8", "7/8"):
        assert shares(10, shard) == shares(10**4, shard) != []


def test_shards_keep_their_chains_when_the_list_of_sizes_changes():
    settings = {"T": "4:5:5", "sweeps": 50}
    for index in (0, 2):
        ising(*command("run.h5", "--shard", f"{index}/4", L=[4, 6], **settings))
    settings["sweeps"] = 100
    for index in (3, 2, 1, 0):
        ising(*command("run_L4.h5", "--shard", f"{index}/4", L=4, **settings))
    ising("collect", *Path().glob("run_L4_shard*"), "-o", "joined.h5")
    assert_same_data("joined.h5", simulate("whole.h5", L=4, **settings))


def test_shards_that_were_cut_apart_and_differently_are_noticed():
    settings = {"T": "4:5:5"}
    ising(*command("run.h5", "--shard", "0/2", L=[4, 6], **settings))
    ising(*command("apart.h5", "--shard", "1/2", L=4, **settings))
    shards = ("run_L4_shard0of2.h5", "apart_shard1of2.h5")
    assert "not all cut alike" in ising("collect", *shards, "-o", "joined.h5", expect=2).stderr
    assert "only 3 of 5 chains" in ising("summary", *shards).stderr


def few_open_files(count):
    return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (count, count))


@pytest.mark.parametrize("count", [40, pytest.param(400, marks=pytest.mark.slow)])
def test_many_shards_need_few_open_files_and_little_memory(count):
    settings = {"L": 4, "replicas": count, "snapshot_every": 20}
    arguments = ("collect", *run_shards(count, **settings), "-o", "joined.h5")
    peak = peak_kilobytes(*arguments, preexec_fn=few_open_files(30))
    assert_same_data("joined.h5", simulate("whole.h5", **settings))
    if count > 100:
        assert peak < 150 * count  # kB; an open HDF5 file takes over 500


def test_running_out_of_open_files_is_not_blamed_on_a_file():
    for index in range(8):
        ising(
            *command("run.h5", "--shard", f"{index}/8", *STOP_AT_ONCE, replicas=8), expect=STOPPED
        )
    shards = Path().glob("run_shard*")
    refused = ising("collect", *shards, "-o", "joined.h5", preexec_fn=few_open_files(8), expect=2)
    assert "Too many open files" in refused.stderr
    assert "damaged" not in refused.stderr


def test_shards_at_different_sweeps_give_what_all_of_them_have():
    settings = model("plain", thermalize=0)
    ising(*command("run.h5", "--shard", "0/2", **settings))
    ising(*command("run.h5", "--shard", "1/2", *STOP_AT_ONCE, **settings), expect=STOPPED)
    assert "unfinished" in ising("collect", *Path().glob("run_shard*"), "-o", "so_far.h5").stderr
    ours, whole = datasets("so_far.h5"), datasets(simulate("whole.h5", **settings))
    assert 0 < len(ours["sweep"]) < len(whole["sweep"])
    np.testing.assert_array_equal(
        ours["bond_energy"], whole["bond_energy"][:, : len(ours["sweep"])]
    )
    assert "final_spins" not in ours
    assert "cannot be continued" in ising(*command("so_far.h5", **settings), expect=2).stderr


def test_collect_refuses_what_is_not_one_whole_run():
    first, second, third = run_shards(3, replicas=3)
    ising(*command("other.h5", "--shard", "1/3", replicas=3, seed=2))
    for inputs, cause in (
        ([first, third], "missing shard 1/3"),
        ([first, second, second, third], "same chains"),
        ([first, "other_shard1of3.h5", third], "run.seed"),
    ):
        assert cause in ising("collect", *inputs, "-o", "joined.h5", expect=2).stderr
    assert not list(Path().glob("joined*"))

    before = simulate("taken.h5").read_bytes(), first.read_bytes()
    ising("collect", first, second, third, "-o", "taken.h5", expect=2)
    ising("collect", first, second, third, "-o", first, "--overwrite", expect=2)
    assert (Path("taken.h5").read_bytes(), first.read_bytes()) == before


def test_shards_need_a_seed_and_one_count():
    assert "run.seed" in ising(*command("run.h5", "--shard", "0/2", seed=None), expect=2).stderr
    ising(*command("run.h5", "--shard", "0/2", *STOP_AT_ONCE, replicas=6), expect=STOPPED)
    refused = ising(*command("run.h5", "--shard", "1/3", replicas=6), expect=2)
    assert "one of 2 shards" in refused.stderr
