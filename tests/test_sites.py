"""What single sites and single chains do, where a fault would hide in the averages.

Every tolerance is 5 sigma.
"""

import math

import numpy as np
import pytest

from physics import SIGMAS, assert_binomial, assert_near
from runs import datasets
from support import simulate

DISORDER = {"h": 0.25, "random_field": 1.5, "negative_bonds": 0.3}


def pull_of_neighbours(data, spins):
    """The sum of J s over the six neighbours, for spins shaped (chain, z, y, x)."""
    pull = np.zeros_like(spins)
    for axis in range(3):
        bonds = data["bonds"][data["sample"], axis] if "bonds" in data else np.int8(1)
        pull += bonds * np.roll(spins, -1, 3 - axis) + np.roll(bonds * spins, 1, 3 - axis)
    return pull


def local_field(data, spins, model):
    field = pull_of_neighbours(data, spins) + np.float32(model.get("h", 0))
    if "field_signs" in data:
        field += np.float32(model["random_field"]) * data["field_signs"][data["sample"]]
    return field


def subsets(L):
    """Named sets of sites, as masks over (z, y, x). None of them holds two neighbours."""
    z, y, x = np.ogrid[:L, :L, :L]
    axes = {"x": x, "y": y, "z": z}
    places = {"everywhere": True}
    places |= {f"bit lane {lane}": x % 32 == lane for lane in range(min(L, 32))}
    # Planes include both sides of every periodic seam, and of every border between cells.
    places |= {f"{name} = {i}": along == i for name, along in axes.items() for i in range(L)}
    on_seams = sum(((along == 0) | (along == L - 1)).astype(int) for along in axes.values())
    places |= {"edges": on_seams == 2, "corners": on_seams == 3}

    colours = (x + y + z) % 2
    if L % 2:
        colours = colours + 2 * ((x == L - 1) ^ (y == L - 1) ^ (z == L - 1))
    for colour in np.unique(colours):
        coloured = colours == colour
        for name, place in places.items():
            yield f"colour {colour}, {name}", coloured & place


@pytest.mark.lengthy
@pytest.mark.parametrize(
    "model",
    [
        {"L": 64, "replicas": 40},
        {"L": 38, "replicas": 100},
        {"L": 35, "replicas": 100},
        {"L": 5, "replicas": 5000},
        {"L": 34, "samples": 100, "negative_bonds": 0.5},
        {"L": 32, "samples": 100, "random_field": 2, "update": "heatbath"},
        {"L": 33, "samples": 100, **DISORDER},
        {"L": 35, "samples": 60, "cluster_every": 1, **DISORDER},
    ],
    ids=["whole", "padded", "odd", "tiny", "bonds", "heatbath", "everything", "clusters"],
)
def test_a_spin_follows_its_local_field_everywhere(model):
    """Given its neighbours, a spin has the mean tanh(beta F). Sites of one colour are then
    independent, so the variance of any sum over them is known."""
    beta = 0.19
    data = datasets(simulate("a.h5", beta=beta, start="hot", thermalize=90, sweeps=10, **model))
    spins = data["final_spins"]
    field = local_field(data, spins, model)

    bonds_twice = (spins * pull_of_neighbours(data, spins)).sum((1, 2, 3), np.int64)
    np.testing.assert_array_equal(-2 * data["bond_energy"][:, -1], bonds_twice)
    if "field_signs" in data:
        alignment = (spins * data["field_signs"][data["sample"]]).sum((1, 2, 3), np.int64)
        np.testing.assert_array_equal(data["field_alignment"][:, -1], alignment)

    mean = np.tanh(np.float32(beta) * field)
    excess, variance = spins - mean, 1 - mean**2
    # A wrong T or neighbour shows along F, and a preference for up or down in the plain sum.
    sums = {
        "along the field": ((excess * field).sum(0, float), (variance * field**2).sum(0, float)),
        "upwards": (excess.sum(0, float), variance.sum(0, float)),
    }
    for name, mask in subsets(model["L"]):
        sites = np.flatnonzero(mask)
        if len(sites) * len(spins) >= 400:  # enough for a Gaussian
            for direction, (total, spread) in sums.items():
                error = math.sqrt(spread.take(sites).sum())
                assert_near(total.take(sites).sum(), error, 0, f"{name}, {direction}")


def acceptance(update, beta, cost):
    return (
        1 / (1 + math.exp(beta * cost)) if update == "heatbath" else min(1, math.exp(-beta * cost))
    )


@pytest.mark.parametrize(
    ("model", "n_classes"),
    [
        ({}, 14),
        ({"negative_bonds": 0.5}, 14),
        ({"update": "heatbath"}, 14),
        ({"h": -2, "negative_bonds": 0.5}, 14),
        (DISORDER, 28),
        ({**DISORDER, "update": "heatbath"}, 28),
    ],
)
def test_each_kind_of_site_flips_with_its_probability(model, n_classes):
    """Two snapshots a sweep apart show every attempt: even sites met the old neighbours, and odd
    sites the new ones."""
    beta = 0.17
    times = {"thermalize": 0, "sweeps": 2, "measure_every": 1, "snapshot_every": 1}
    data = datasets(simulate("a.h5", L=32, beta=beta, start="hot", replicas=64, **times, **model))
    old, new = data["spins"][:, 0], data["spins"][:, 1]
    even = np.indices((32, 32, 32)).sum(0) % 2 == 0
    field = np.where(even, local_field(data, old, model), local_field(data, new, model))

    # Every field here is a multiple of 1/4, and less than 16 in size.
    classes = (2 * (4 * field + 64).astype(np.int16) + (old > 0)).ravel()
    attempts, flips = np.bincount(classes), np.bincount(classes, (old != new).ravel())
    assert np.count_nonzero(attempts > 100) == n_classes
    for c in np.flatnonzero(attempts):
        F, spin = (c // 2 - 64) / 4, 2 * (c % 2) - 1
        p = acceptance(model.get("update"), beta, 2 * spin * F)
        assert_binomial(flips[c], attempts[c], p, f"spin {spin} in the field {F}")


@pytest.mark.lengthy
@pytest.mark.parametrize(
    ("p", "sweeps", "update"),
    [
        (1e-7, 4000, "metropolis"),
        (1e-6, 500, "heatbath"),
        pytest.param(2e-9, 100000, "metropolis", marks=pytest.mark.slow),
    ],
)
def test_very_rare_flips_have_their_probability(p, sweeps, update):
    """In an ordered lattice a spin turns with probability p = exp(-12 beta), and turns back in the
    next sweep. Its neighbours follow it in under one case in a thousand."""
    beta = -math.log(p) / 12
    settings = {"thermalize": 0, "sweeps": sweeps, "measure_every": 1, "update": update}
    data = datasets(simulate("a.h5", L=64, replicas=8, beta=beta, **settings))
    turned = (64**3 - data["magnetization"]).sum() // 2
    assert_binomial(turned, 8 * 64**3 * sweeps, acceptance(update, beta, 12), "turned spins")


@pytest.mark.lengthy
@pytest.mark.parametrize("update", ["metropolis", "heatbath"])
def test_chains_stay_distinct_below_the_transition(update):
    """Chains that shared their noise would merge within a few sweeps, even at slightly other T."""
    settings = {"L": 16, "T": [3.5, 3.5001], "replicas": 4, "sweeps": 10000, "update": update}
    runs = [
        datasets(simulate(f"{seed}.h5", seed=seed, thermalize=100, measure_every=20, **settings))
        for seed in (1, 2)
    ]
    energies = np.concatenate([run["bond_energy"] for run in runs])
    lattices = np.concatenate([run["final_spins"].reshape(8, -1) for run in runs])
    pairs = np.triu_indices(16, 1)
    assert abs(np.corrcoef(energies)[pairs]).max() < SIGMAS / math.sqrt(500)
    # Neighbouring sites are correlated, which at this T less than doubles the variance.
    assert abs(np.corrcoef(lattices)[pairs]).max() < SIGMAS * math.sqrt(2 / 16**3)


@pytest.mark.parametrize(
    ("model", "in_batch"),
    [
        ({"L": 64}, {}),
        ({"L": 21, "h": 0.25, "negative_bonds": 0.2}, {"samples": 3, "h": [0, 0.25]}),
    ],
    ids=["plain", "disorder"],
)
def test_a_chain_is_the_same_alone_and_in_a_batch_with_any_threads(model, in_batch):
    common = {"start": "hot", "sweeps": 30, "snapshot_every": 10, "observables": "xi", **model}
    alone = datasets(simulate("alone.h5", T=4.5, threads=1, **common))
    for threads in (1, 3):
        settings = {**common, "T": [5, 4.5, 3], "replicas": 3, "threads": threads, **in_batch}
        batch = datasets(simulate(f"batch{threads}.h5", **settings))
        same = [batch[name] == alone[name] for name in ("T", "h", "sample", "replica")]
        (chain,) = np.flatnonzero(np.all(same, axis=0))
        for name in ("bond_energy", "magnetization", "structure_factor", "spins", "final_spins"):
            np.testing.assert_array_equal(batch[name][chain], alone[name][0], err_msg=name)
