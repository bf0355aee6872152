"""`ok` means right: the verdict itself, calibrated over models, temperatures and kinds of run.

A region is all the runs with one model, T, start, update or length; each column is one too. In
every region at least 98% of the `ok` values must lie within three errors of the truth, and at least
90% of the adequate runs must be `ok`. The values of a row miss together, so a finer region would
hold too few rows to tell 98% from 99.7%. The truth is exact, or comes from far more tempering,
whose own error is allowed for. `pytest -s` shows the rates.
"""

import functools
import itertools
import math
import random
from collections import Counter, defaultdict

import pytest

from physics import exact_4x4x4
from support import simulate, summary

pytestmark = pytest.mark.slow

exact = functools.cache(exact_4x4x4)

TEMPERATURES = [1.5, 2, 2.6, 3.3, 4, 4.7, 6, 10, 1000]
SIGNED = {"m", "q", "chi_connected", "chi_disconnected"}  # these mean nothing without a field
WAYS = [
    {"start": start, "update": update}
    for start in ("cold", "hot")
    for update in ("metropolis", "heatbath")
]
DISORDERS = {
    "weak random field": {"random_field": 0.1},
    "random field": {"random_field": 1},
    "strong random field": {"random_field": 2, "h": 0.01},
    "few negative bonds": {"negative_bonds": 0.05, "h": 1e-4},
    "glass": {"negative_bonds": 0.5},
    "glass in a field": {"negative_bonds": 0.5, "h": 0.3},
}


class Calibration:
    def __init__(self):
        self.covers = defaultdict(Counter)
        self.statuses = defaultdict(Counter)

    def add(self, row, truth, regions, is_adequate):
        regions = ("all", *regions)
        for region in regions if is_adequate else ():
            self.statuses[region][row["status"]] += 1
        if row["status"] != "ok":
            return
        has_field = row["h"] or row["random_field"]
        for name in (key.removesuffix("_err") for key in row if key.endswith("_err")):
            error = math.hypot(row[f"{name}_err"], truth.get(f"{name}_err", 0))
            if name in truth and (has_field or name not in SIGNED) and not math.isnan(error):
                for region in (*regions, name):
                    self.covers[region][abs(row[name] - truth[name]) <= 3 * error] += 1

    def add_run(self, model, truths, is_adequate, **settings):
        length = "long" if is_adequate else "short"
        for row in summary(simulate("run.h5", "--overwrite", **settings)):
            T = round(row["T"], 3)
            band = "T < 3" if T < 3 else "3 < T < 5" if T < 5 else "T > 5"
            place = band if "samples" in settings else f"T = {T:g}"  # such rows are dear, so few
            regions = (model, place, settings["start"], settings["update"], length)
            # Metropolis turns nearly every spin on every sweep at T = 1000, and needs far longer.
            is_suited = T < 1000 or settings["update"] == "heatbath"
            if T in truths:
                self.add(row, truths[T], regions, is_adequate and is_suited)

    def check(self):
        print()
        for region, covers in sorted(self.covers.items()):
            share = covers[True] / covers.total()
            print(f"{region}: {share:.1%} of {covers.total()}", dict(self.statuses.get(region, {})))
        assert self.covers
        assert self.statuses
        assert not [region for region, n in self.covers.items() if n[True] < 0.98 * n.total()]
        assert not [region for region, n in self.statuses.items() if n["ok"] < 0.9 * n.total()]


def alike(temperatures, count):
    """Temperatures that no run can tell apart have their own random numbers and rows."""
    return [f"{T}:{T * (1 + 1e-8)}:{count}" for T in temperatures]


def test_the_pure_model_against_all_states():
    calibration = Calibration()
    lengths = [(0, 600), (30, 1500), (100, 3000), (500, 8000), (2000, 100000)]
    runs = itertools.product([0, 1e-4, 1e-2, 0.1, 1], WAYS, lengths)
    for seed, (h, way, (thermalize, sweeps)) in enumerate(runs):
        is_adequate = sweeps == 100000
        scan = alike(TEMPERATURES, 2 if is_adequate else 12)
        truths = {T: exact(1 / T, h) for T in TEMPERATURES}
        run = {"thermalize": thermalize, "sweeps": sweeps, "seed": seed, **way}
        calibration.add_run(f"h = {h}", truths, is_adequate, L=4, T=scan, h=h, **run)
    calibration.check()


def tempered(**settings):
    ladder = {"exchange_every": 5, "replicas": 2, "seed": 10**6}
    rows = summary(simulate("truth.h5", "--overwrite", **ladder, **settings))
    return {row["T"]: row for row in rows}


def drawn_run(draw, adequate_sweeps):
    """An adequate run is long, and follows the manual's advice on replicas and their start."""
    run = {**draw.choice(WAYS), "seed": draw.getrandbits(32)}
    if adequate_sweeps:
        return {**run, "start": "hot", "replicas": 2, "thermalize": 2000, "sweeps": adequate_sweeps}
    sweeps = draw.choice([600, 1500, 4000])
    return {
        **run,
        "replicas": draw.choice([1, 2]),
        "thermalize": sweeps // draw.choice([3, 30]),
        "sweeps": sweeps,
        "flip_every": draw.choice([None, None, 0]),
    }


def test_one_sample_against_long_tempering():
    calibration, draw = Calibration(), random.Random(1)
    for (kind, disorder), sample in itertools.product(DISORDERS.items(), range(7)):
        model = {"L": 4, "T": TEMPERATURES, "disorder_seed": sample, **disorder}
        truths = tempered(thermalize=1000, sweeps=50000, **model)
        for sweeps in [30000] + [None] * 12:
            calibration.add_run(kind, truths, bool(sweeps), **model, **drawn_run(draw, sweeps))
    calibration.check()


def test_disorder_averages_against_many_tempered_samples():
    """Each T has its own runs: an unlucky set of samples would miss at all of them together."""
    calibration, draw = Calibration(), random.Random(2)
    for kind, disorder in DISORDERS.items():
        model = {"L": 4, **disorder}
        truths = tempered(T=TEMPERATURES, samples=240, thermalize=300, sweeps=1500, **model)
        for T, sweeps in itertools.product(TEMPERATURES, [4000] * 3 + [None] * 14):
            samples = 24 if sweeps else draw.choice([2, 12, 16, 16, 20, 32])
            run = {"T": T, "samples": samples, **drawn_run(draw, sweeps)}
            calibration.add_run(kind, truths, bool(sweeps), **model, **run)
    calibration.check()


def test_lattices_that_cannot_turn_by_themselves_against_tempering():
    """At L = 8 a random field makes flips rare too. Each run is of one sample."""
    calibration, draw = Calibration(), random.Random(3)
    for strength, sample in itertools.product([0.1, 0.5, 1], range(8)):
        model = {"L": 8, "random_field": strength, "disorder_seed": sample}
        ladder = tempered(T="2.6:4.6:11", thermalize=2000, sweeps=30000, **model)
        truths = {T: ladder[T] for T in (2.6, 3.4, 4.2, 4.6)}
        for sweeps in [30000] + [None] * 20:
            run = {"T": list(truths), **drawn_run(draw, sweeps)}
            if sweeps:
                run |= {"T": "2.6:4.6:11", "exchange_every": 5, "replicas": 1}
            calibration.add_run(f"strength {strength}", truths, bool(sweeps), **model, **run)
    calibration.check()


def test_cluster_steps_against_all_states():
    """Steps turn lattices too, so flips may be off. The rarest come a few times in a run."""
    calibration = Calibration()
    runs = itertools.product([0, 1e-2, 0.1], [3, 15, 400], [(1200, 0), (1200, None), (10000, None)])
    for seed, (h, every, (sweeps, flips)) in enumerate(runs):
        is_adequate = sweeps == 10000
        scan = alike(TEMPERATURES, 2 if is_adequate else 12)
        truths = {T: exact(1 / T, h) for T in TEMPERATURES}
        run = {"thermalize": sweeps // 10, "sweeps": sweeps, "measure_every": 2, "seed": seed}
        run |= {"cluster_every": every, "flip_every": flips, **WAYS[seed % len(WAYS)]}
        calibration.add_run(f"every {every}", truths, is_adequate, L=4, T=scan, h=h, **run)
    calibration.check()


def test_pooled_files_against_all_states():
    """Every pair of files. Those without flips are stuck at low T, and the last two are thin."""
    ways = {
        "default": {"sweeps": 10000},
        "heat bath": {"sweeps": 15000, "update": "heatbath", "flip_every": 10},
        "dense": {"sweeps": 5000, "measure_every": 1},
        "no flips": {"sweeps": 10000, "flip_every": 0, "start": "cold"},
        "sparse": {"sweeps": 10000, "measure_every": 100},
        "brief": {"sweeps": 600, "measure_every": 3},
    }
    adequate = {"default", "heat bath", "dense", "sparse"}
    calibration = Calibration()
    model = {"L": 4, "T": alike([2, 2.6, 3.3, 4.7, 10], 12), "h": [0.001, 0.03], "thermalize": 500}
    for seed, (name, way) in enumerate(ways.items()):
        simulate(f"{name}.h5", seed=seed, **model, **way)
    for pair in itertools.combinations(ways, 2):
        for row in summary(*(f"{name}.h5" for name in pair)):
            T = round(row["T"], 3)
            regions = (*pair, f"T = {T:g}")
            calibration.add(row, exact(1 / T, row["h"]), regions, adequate.issuperset(pair))
    calibration.check()


def test_ladders_that_are_cold_throughout_against_those_that_melt():
    """A ladder of 7 rungs ends at T = 1.7, and the others in the glass."""
    calibration, draw = Calibration(), random.Random(4)
    whole = [0.6, 0.7, 0.85, 1, 1.2, 1.4, 1.7, 2]
    ways = [(2, 1), (4, 1), (4, 2), (4, 8), (7, 1), (7, 2)]
    for sample in range(8):
        model = {"L": 6, "negative_bonds": 0.5, "disorder_seed": sample}
        truths = tempered(T=whole, thermalize=2000, sweeps=100000, **model)
        for rungs, replicas in ways:
            run = {"T": whole[:rungs], "replicas": replicas, "seed": draw.getrandbits(32)}
            run |= {"thermalize": 3000, "sweeps": 30000}
            path = simulate("run.h5", "--overwrite", exchange_every=5 * (rungs > 1), **model, **run)
            for row in summary(path):
                regions = (f"{rungs} rungs", f"{replicas} replicas")
                calibration.add(row, truths[row["T"]], regions, rungs == 7)
    calibration.check()


def test_antiferromagnets_against_tempering():
    """An odd L has a wall across each axis, which freezes in place at low T."""
    calibration, draw = Calibration(), random.Random(5)
    ladder = [1.5, 1.8, 2.1, 2.4, 2.7, 3, 3.3, 3.6, 3.9, 4.2, 4.5, 4.8]
    for L, h in itertools.product([6, 7], [0, 0.3, 4]):
        model = {"L": L, "negative_bonds": 1, "h": h}
        truths = tempered(T=ladder, thermalize=2000, sweeps=40000, **model)
        ways = [{}] * 4 + [{"replicas": 8}, {"T": ladder, "exchange_every": 5}]
        for way in ways:
            run = {**drawn_run(draw, 10000), "T": ladder[::2], **way}
            for row in summary(simulate("run.h5", "--overwrite", **model, **run)):
                is_adequate = "exchange_every" in run or row["T"] > (3.8 if h == 4 else 4.4)
                calibration.add(row, truths[row["T"]], (f"L = {L}", f"h = {h}"), is_adequate)
    calibration.check()


def test_short_runs_around_the_critical_point_against_a_long_one():
    """Tails grow longer above T_c, and a run must not pass for having missed them."""
    calibration, temperatures = Calibration(), [4.48, 4.51, 4.55, 4.58, 4.65]
    model = {"L": 16, "thermalize": 300}
    truths = summary(simulate("truth.h5", T=temperatures, sweeps=100000, replicas=6, **model))
    for seed, (sweeps, count) in enumerate([(2600, 200), (6000, 100), (12000, 30)], start=2):
        run = {"T": alike(temperatures, count), "sweeps": sweeps, "seed": seed}
        for row in summary(simulate("run.h5", "--overwrite", **model, **run)):
            T = round(row["T"], 3)
            regions = (f"T = {T}", f"{sweeps} sweeps")
            calibration.add(row, truths[temperatures.index(T)], regions, sweeps == 12000)
    calibration.check()
