"""Averages against exact and published values. Tolerances are 5 sigma unless stated."""

import json
import math
from pathlib import Path

import h5py
import numpy as np
import pytest

from physics import assert_near, exact_4x4x4, jackknife, published
from runs import datasets
from support import BACKEND, ising, simulate, summary

pytestmark = pytest.mark.lengthy

BETA_C = 0.221654626
PUBLISHED = published()


@pytest.mark.parametrize(
    "settings",
    [
        {"T": [3, 4.5, 8]},
        {"T": [4.5, 8], "h": [-0.3, 0.05, 2]},
        {"T": [4, 6], "h": [0, 0.3], "update": "heatbath"},
        # At the cold end m changes sign only by way of the ladder.
        {"T": [2.5, 3.1, 3.6, 4.2, 5], "h": 0.02, "exchange_every": 2},
        {"T": [3, 4.5, 8], "cluster_every": 1},
        # Here it changes sign only by way of the steps.
        {"T": [2.5, 4.5], "h": [-0.3, 0.02], "cluster_every": 1, "flip_every": 0},
    ],
    ids=["plain", "field", "heatbath", "tempering", "clusters", "clusters in a field"],
)
def test_4x4x4_matches_exact_enumeration(settings):
    path = simulate(
        "a.h5", L=4, replicas=16, thermalize=1000, sweeps=15000, measure_every=3, **settings
    )
    for row in summary(path):
        assert row["status"] == "ok"
        assert row["e_err"] < 0.006
        for name, value in exact_4x4x4(1 / row["T"], row["h"]).items():
            if name not in ("m", "chi_connected") or row["h"]:
                what = f"{name} at T = {row['T']}, h = {row['h']}"
                assert_near(row[name], row[f"{name}_err"], value, what)


def test_the_staggered_magnetisation_and_the_link_overlap_match_exact_enumeration():
    """An antiferromagnet is a ferromagnet with every other spin turned. All bonds are alike."""
    settings = {"T": [3.5, 5], "negative_bonds": 1, "observables": "staggered link_overlap"}
    rows = summary(simulate("a.h5", L=4, replicas=8, thermalize=500, sweeps=20000, **settings))
    for row in rows:
        exact = exact_4x4x4(1 / row["T"], 0)
        assert row["status"] == "ok"
        assert max(row["staggered_m_err"], row["link_overlap_err"]) < 0.003
        assert_near(row["staggered_m"], row["staggered_m_err"], exact["abs_m"], "staggered_m")
        assert_near(row["link_overlap"], row["link_overlap_err"], (exact["e"] / 3) ** 2, "links")


def estimate(data, L, beta, h, observable):
    """An observable as values.csv defines it: no beta in a chi, and no field in an energy."""
    chains = (data["beta"] == beta) & (data["h"] == h)
    N = L**3
    e, m = data["bond_energy"][chains] / N, data["magnetization"][chains] / N
    if observable == "xi_L":
        scale = 2 * L * math.sin(math.pi / L)
        F = data["structure_factor"][chains]
        return jackknife(lambda m2, F: np.sqrt(N * m2 / F - 1) / scale, m**2, F)
    definitions = {
        "e": (lambda e: e, e),
        "m": (lambda m: m, m),
        "absm": (lambda m: m, abs(m)),
        "C": (lambda e2, e: beta**2 * N * (e2 - e**2), e**2, e),
        "chi": (lambda m2: N * m2, m**2),
        "chi_c": (lambda m2, m: N * (m2 - m**2), m**2, abs(m)),
        "chi_h": (lambda m2, m: N * (m2 - m**2), m**2, m),
        "U": (lambda m4, m2: 1 - m4 / (3 * m2**2), m**4, m**2),
    }
    return jackknife(*definitions[observable])


def assert_published(L, infinite=False, **settings):
    """Every point that is run must meet all the values on record for it, and there must be some."""
    data = datasets(simulate("a.h5", L=L, replicas=32, **settings))
    Path("a.h5").unlink()
    for beta, h in set(zip(data["beta"], data["h"], strict=True)):
        point = (math.inf if infinite else L, beta, h)
        rows = [
            row
            for row in PUBLISHED.values()
            if (row["L"], row["beta"], row["h"]) == point and "tau" not in row["observable"]
        ]
        assert rows
        for row in rows:
            value, error = estimate(data, L, beta, h, row["observable"])
            assert error < 0.05 * abs(value)
            assert_near(value, math.hypot(error, row["error"]), row["value"], row["id"])


@pytest.mark.parametrize(
    ("L", "beta"), [(38, [0.1, 0.2, 0.25, 0.4]), (19, [0.15, 0.3])], ids=["padded", "odd"]
)
def test_above_and_below_the_transition_match_the_series(L, beta):
    assert_published(L, infinite=True, beta=beta, thermalize=150, sweeps=1200, measure_every=2)


def test_the_critical_point_matches():
    assert_published(32, beta=BETA_C, observables="xi", thermalize=1500, sweeps=12000)


def test_cluster_steps_match_at_above_and_below_the_critical_point_and_in_a_field():
    steps = {"cluster_every": 1, "measure_every": 1, "thermalize": 60}
    assert_published(32, beta=BETA_C, observables="xi", sweeps=600, **steps)
    assert_published(32, beta=BETA_C, h=0.02255761628, sweeps=200, **steps)
    assert_published(19, infinite=True, beta=[0.15, 0.3], sweeps=500, **steps)


def test_the_critical_isotherm_matches():
    fields = [0.02255761628, 0.2255761628]
    assert_published(32, beta=BETA_C, h=fields, thermalize=200, sweeps=1500, measure_every=2)


@pytest.mark.slow
def test_a_larger_lattice_matches_at_and_just_below_the_critical_point():
    assert_published(64, beta=[BETA_C, 0.225], thermalize=5000, sweeps=30000)


@pytest.mark.parametrize(
    "model",
    [
        {"T": [4.4, 4.47, 4.54]},
        {"T": [4, 4.1, 4.2], "random_field": 1.5, "h": 0.05, "disorder_seed": 1},
    ],
    ids=["plain", "fields"],
)
def test_tempering_on_and_off_agree(model):
    settings = {"L": 16, "replicas": 32, "thermalize": 1000, "sweeps": 4000, "measure_every": 4}
    off = datasets(simulate("off.h5", seed=1, **settings, **model))
    on = datasets(simulate("on.h5", seed=2, exchange_every=2, **settings, **model))
    assert on["round_trips"][:, -1].sum() > 32 * 10
    for beta in set(on["beta"]):
        for name in ("e", "absm", "C", "chi_c"):
            (a, a_err), (b, b_err) = (
                estimate(run, 16, beta, on["h"][0], name) for run in (on, off)
            )
            assert_near(a, math.hypot(a_err, b_err), b, f"{name} at beta = {beta}")


@pytest.mark.parametrize(("beta", "start"), [(0.4, "hot"), (0.9, "cold")])
def test_the_energy_on_the_nishimori_line_is_exact(beta, start):
    """On this line the ordered lattice is an equilibrium state, so a cold start has no bias."""
    disorder = {"negative_bonds": 1 / (1 + math.exp(2 * beta)), "samples": 200}
    path = simulate("a.h5", L=24, beta=beta, start=start, thermalize=200, sweeps=200, **disorder)
    (row,) = summary(path)
    assert row["e_err"] < 0.002
    assert_near(row["e"], row["e_err"], -3 * math.tanh(beta), "e")


def test_an_ordered_512_lattice_has_exact_totals():
    """Its 20 sweeps are more than 2^31 attempts, and M^4 is far beyond 2^63."""
    path = simulate("a.h5", L=512, T=[0.1, 2], thermalize=16, sweeps=4, measure_every=2)
    with h5py.File(path) as file:
        assert file["bond_energy"][0].tolist() == [-3 * 512**3] * 2
        assert file["magnetization"][0].tolist() == [512**3] * 2
    frozen, warm = summary(path)
    assert (frozen["e"], frozen["abs_m"]) == (-3, 1)
    assert 0.99 < warm["abs_m"] < 1
    assert [frozen["binder"], warm["binder"]] == pytest.approx([2 / 3] * 2, abs=1e-8)


@pytest.mark.slow
def test_the_spin_glass_crosses_near_its_published_temperature():
    """Sizes this small lie a little off the limit, so 5% and 3 sigma are allowed.

    The curves cross at a shallow angle. Their height at T_c is the sharper check, to 8% in T.
    """
    temperatures = [0.8, 0.9, 1, 1.1, 1.25, 1.45, 1.7]
    model = {
        "T": temperatures,
        "negative_bonds": 0.5,
        "samples": 5000 if BACKEND == "cuda" else 1400,
    }
    settings = {"replicas": 2, "exchange_every": 5, **model}
    small = simulate("L4.h5", L=4, thermalize=400, sweeps=1500, measure_every=10, **settings)
    large = simulate("L6.h5", L=6, thermalize=2000, sweeps=4500, measure_every=30, **settings)
    result = json.loads(ising("analyze", "--json", small, large).stdout)
    assert not result["left_out"]
    assert (result["susceptibility_observable"], result["exponents"]) == ("q2", "asymptotic")

    (crossing,) = (found for found in result["crossings"] if found["observable"] == "xi_sg_L")
    beta_c = 1 / PUBLISHED["sg_Tc"]["value"]
    window = 0.05 * beta_c + 3 * crossing["beta_err"]
    print(f"\n{crossing}, window {window:.3f}")
    assert 1 / temperatures[-1] < beta_c - window < beta_c + window < 1 / temperatures[0]
    assert abs(crossing["beta"] - beta_c) < window

    limit = PUBLISHED["sg_xiL"]["value"]
    for curve in result["curves"]:
        height, error = (
            np.interp(beta_c, curve["beta"], curve[key]) for key in ("xi_sg_L", "xi_sg_L_err")
        )
        print(f"L = {curve['L']}: {height:.4f} +- {error:.4f}")
        assert error < 0.01
        assert abs(height - limit) < 0.05 * limit + 3 * error
