"""`ising analyze` against exact and published values. Tolerances are 4 or 5 of its own errors."""

import json
import math
from pathlib import Path

import numpy as np
import pytest

from physics import exact_4x4x4
from support import ROOT, ising, simulate, summary

PUBLISHED = {
    "beta_c": 0.221654626,
    "nu": 0.629971,
    "gamma_over_nu": 1.963702,
    "beta_over_nu": 0.518149,
    "critical_value": 0.46548,
}


def analyze(*paths, expect=0):
    return json.loads(ising("analyze", "--json", *paths, expect=expect).stdout)


def sizes(sides, name="", **settings):
    settings = {"beta": "0.218:0.230:5", "thermalize": 500, "sweeps": 20000, **settings}
    return [simulate(f"{name}L{L}.h5", L=L, **settings) for L in sides]


@pytest.mark.lengthy
def test_reweighted_curves_and_peaks_match_exact_enumeration():
    path = simulate("a.h5", L=4, beta=[0.17, 0.22, 0.27], sweeps=1e5, measure_every=2, replicas=2)
    result = analyze(path, expect=2)
    assert result["beta_c"] is None
    assert "two or more sizes" in result["refusal"]
    (curve,) = result["curves"]
    for i in range(0, len(curve["beta"]), 6):
        exact = exact_4x4x4(curve["beta"][i])
        for name in ("e", "abs_m", "chi", "c", "binder"):
            value = exact[name]
            assert abs(curve[name][i] - value) < 5 * curve[f"{name}_err"][i]
            assert curve[f"{name}_err"][i] < 0.01 + 0.05 * abs(value)

    assert [peak["observable"] for peak in result["peaks"]] == ["chi", "c"]
    for peak in result["peaks"]:
        below, at, above = (
            exact_4x4x4(peak["beta"] + sigmas * peak["beta_err"])[peak["observable"]]
            for sigmas in (-10, 0, 10)
        )
        assert below < at > above  # so the true peak lies within 5 errors
        assert abs(peak["value"] - at) < 5 * peak["value_err"]


@pytest.mark.lengthy
def test_the_critical_point_and_exponents_are_the_published_ones():
    paths = sizes((6, 8, 12, 16), sweeps=30000, observables="xi")
    result = analyze(*paths)
    for name, value in PUBLISHED.items():
        assert abs(result[name] - value) < 4 * result[f"{name}_err"]
    assert result["beta_c_err"] < 5e-4
    assert result["nu_err"] < 0.1
    assert result["fits"]["beta_c"]["dof"] == 2
    assert {crossing["observable"] for crossing in result["crossings"]} == {"binder", "xi_L"}
    assert "beta_c = 0.22" in ising("analyze", *paths).stdout


@pytest.mark.lengthy
def test_the_error_allows_for_the_drift_of_a_precise_crossing():
    result = analyze(*sizes((4, 8), beta=[0.22, 0.225], sweeps=2e5, measure_every=2))
    (crossing,) = result["crossings"]
    assert abs(crossing["beta"] - PUBLISHED["beta_c"]) > 5 * crossing["beta_err"]
    assert abs(result["beta_c"] - PUBLISHED["beta_c"]) < 2 * result["beta_c_err"]


def test_it_does_not_reweight_across_a_gap():
    result = analyze(*sizes((12, 16), beta=[0.19, 0.26]), expect=2)
    assert result["beta_c"] is None
    assert "overlap" in result["refusal"]
    assert len(result["curves"]) == 4
    assert not any(curve["beta"][0] < 0.2217 < curve["beta"][-1] for curve in result["curves"])


def test_noise_far_from_the_transition_is_no_crossing():
    assert not analyze(*sizes((8, 12, 16), beta="0.10:0.12:6", sweeps=3000), expect=2)["crossings"]


def test_rows_that_are_not_ok_are_left_out_by_name():
    good = sizes((8, 16))
    short = simulate("short.h5", L=16, T=4.5, sweeps=200)
    assert "leaving out L = 16, T = 4.5: short" in ising("analyze", *good, short).stderr
    result = analyze(*good, short)
    assert {"L": 16, "T": 4.5, "why": "short"} in result["left_out"]
    assert result["beta_c"] == analyze(*good)["beta_c"]


@pytest.mark.parametrize("other", [{"h": 0.1}, {"random_field": 1}, {"negative_bonds": 0.1}])
def test_models_are_not_mixed(other):
    done = ising("analyze", simulate("a.h5"), simulate("b.h5", L=12, **other), expect=2)
    assert "mix models" in done.stderr


def test_disorder_curves_pass_through_the_averages():
    model = {"negative_bonds": 0.5, "samples": 8, "replicas": 2}
    path = simulate(
        "a.h5", L=4, T=[3, 3.5, 4, 5], thermalize=200, sweeps=2000, measure_every=2, **model
    )
    result = analyze(path, expect=2)
    assert result["crossing_observable"] == "xi_sg_L"
    (curve,), coldest = result["curves"], summary(path)[0]
    for name in ("e", "q_binder", "q_binder_err", "xi_sg_L"):
        assert curve[name][-1] == pytest.approx(coldest[name])


@pytest.mark.slow
def test_errors_match_the_scatter_over_seeds():
    """The spread of 200 results has a relative error of 5%, and 4 sigma are allowed."""
    results = [
        analyze(*sizes((6, 8, 12, 16), f"{seed}", seed=seed, replicas=2)) for seed in range(200)
    ]
    for name in ("beta_c", "nu", "gamma_over_nu", "beta_over_nu"):
        values = np.array([result[name] for result in results])
        stated = np.mean([result["fits"][name]["statistical_err"] for result in results])
        errors = np.array([result[f"{name}_err"] for result in results])
        covered = np.mean(abs(values - PUBLISHED[name]) < errors)
        print(f"\n{name}: spread / statistical {values.std() / stated:.2f}, covered {covered:.2f}")
        assert values.std() == pytest.approx(stated, rel=0.2)
        assert covered > 0.68 - 4 * math.sqrt(0.68 * 0.32 / 200)


@pytest.mark.slow
def test_the_quick_example_reaches_its_precision():
    ising(ROOT / "configs/critical-quick.ini", "--quiet")
    result = analyze(*Path("data").glob("critical-quick_L*.h5"))
    assert not result["left_out"]
    assert result["beta_c_err"] < 1e-4
    for name, value in PUBLISHED.items():
        assert abs(result[name] - value) < 4 * result[f"{name}_err"]


@pytest.mark.slow
def test_domains_grow_roughly_as_the_root_of_time():
    """The band is for corrections to the power law, and not for the noise."""
    quench = {"L": 256, "T": 3, "thermalize": None, "sweeps": 1000, "log_times": 5, "replicas": 4}
    (result,) = analyze(simulate("a.h5", **quench))["quenches"]
    assert 0.4 < result["growth_exponent"] < 0.6
    assert abs(result["growth_exponent"] - 0.5) < 4 * result["growth_exponent_err"]
