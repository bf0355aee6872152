"""Shards hold a run's chains between them, and `collect` joins them bit for bit."""

from pathlib import Path

import numpy as np
import pytest

from runs import MODELS, STOP_AT_ONCE, STOPPED, assert_same_data, command, datasets, model
from support import ising, simulate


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
