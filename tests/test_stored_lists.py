"""A list of a parameter of the disorder, in files, shards, starts, `compare` and `export`."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

from runs import (
    assert_lattices_give_the_series,
    assert_same_data,
    attributes,
    command,
    datasets,
    finish_in_steps,
    limit_for_waves,
)
from support import ising, simulate

LISTS = {"negative_bonds": [0.5, 0, 0.2], "random_field": [0, 1, 2]}
SETTINGS = {"L": 5, "T": [2, 3], "samples": 2, "start": "hot", "sweeps": 200, "flip_every": 0}


def test_each_chain_has_its_labels_its_disorder_and_the_data_that_it_has_alone():
    data = datasets(simulate("run.h5", **SETTINGS, **LISTS))
    assert not LISTS.keys() & attributes("run.h5").keys()
    assert len(data["bonds"]) == 3 * 2 * 2  # fields of two strengths share their signs
    np.testing.assert_array_equal(data["disorder_sample"][data["disorder_index"]], data["sample"])
    assert_lattices_give_the_series(data, data["final_spins"], -1)

    alone = datasets(simulate("alone.h5", **SETTINGS, negative_bonds=0.2, random_field=2))
    assert not {"disorder_index", *LISTS} & alone.keys()
    chosen = (data["negative_bonds"] == 0.2) & (data["random_field"] == 2)
    for name in ("key", "bond_energy", "field_alignment", "final_spins"):
        np.testing.assert_array_equal(data[name][chosen], alone[name])
    for name in ("bonds", "field_signs"):
        ours = data[name][data["disorder_index"][chosen]]
        np.testing.assert_array_equal(ours, alone[name][alone["sample"]])


def test_stops_waves_and_shards_change_nothing():
    whole = simulate("whole.h5", **SETTINGS, **LISTS)
    arguments = command("run.h5", **SETTINGS, **LISTS)
    assert finish_in_steps(*arguments, env=limit_for_waves(arguments)) > 4
    assert_same_data("run.h5", whole)
    for index in range(10):
        ising(*arguments, "--shard", f"{index}/10")
    assert set(datasets("run_shard0of10.h5")["negative_bonds"]) == {0.5}
    ising("collect", *Path().glob("run_shard*"), "-o", "joined.h5")
    assert_same_data("joined.h5", whole)


@pytest.mark.parametrize("temperatures", [[3], [3, 1e10]])
def test_a_start_matches_chains_by_their_disorder(temperatures):
    source = datasets(simulate("source.h5", **{**SETTINGS, "T": temperatures}, **LISTS))
    hot = {"T": 1e10, "thermalize": 0, "sweeps": 10, "flip_every": 0}  # each sweep turns every spin
    ours = datasets(simulate("run.h5", L=5, start="source.h5", **hot))
    chosen = source["T"] == temperatures[-1]
    for name in (*LISTS, "sample", "final_spins"):
        np.testing.assert_array_equal(ours[name], source[name][chosen])
    np.testing.assert_array_equal(ours["bonds"], source["bonds"])


def test_messages_name_the_parameters_that_vary():
    original = simulate("a.h5", **SETTINGS, negative_bonds=[0.5, 0.2])
    chain = "T = 2, h = 0, negative_bonds = 0.2, sample 1, replica 0"
    assert chain in ising("export", original, "--chain", 5).stdout
    with h5py.File(shutil.copy(original, "b.h5"), "r+") as file:
        file["magnetization"][5, 0] += 2
        bonds = file["bonds"][...]
        bonds[3, 1, 0, 0, 0] *= -1
        del file["bonds"]
        file["bonds"] = bonds
    report = ising("compare", original, "b.h5", expect=1).stdout
    assert "first at negative_bonds = 0.5, sample 1, axis 1, site z=0 y=0 x=0" in report
    assert "first at chain 5 (T = 2, negative_bonds = 0.2, sample 1, replica 0)" in report
