"""`ok` means right: the verdict itself, calibrated over models, temperatures and kinds of run.

A region is all the runs with one model, T, start, update or length; each column is one too. In
every region at least 98% of the `ok` values must lie within three errors of the truth, and at least
90% of the adequate runs must be `ok`. The values of a row miss together, so a finer region would
hold too few rows to tell 98% from 99.7%. The truth is exact, or comes from far more tempering,
whose own error is allowed for. `pytest -s` shows the rates.
"""

import itertools
import math
import random
from collections import Counter, defaultdict

import pytest

from physics import exact_4x4x4
from support import simulate, summary

pytestmark = pytest.mark.slow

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
        for region in regions if is_adequate else ():
            self.statuses[region][row["status"]] += 1
        if row["status"] != "ok":
            return
        has_field = row["h"] or row["random_field"]
        for name in (key.removesuffix("_err") for key in row if key.endswith("_err")):
            error = math.hypot(row[f"{name}_err"], truth.get(f"{name}_err", 0))
            if (has_field or name not in SIGNED) and not math.isnan(error):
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


def test_the_pure_model_against_all_states():
    calibration = Calibration()
    lengths = [(0, 600), (30, 1500), (100, 3000), (500, 8000), (2000, 100000)]
    runs = itertools.product([0, 1e-4, 1e-2, 0.1, 1], WAYS, lengths)
    for seed, (h, way, (thermalize, sweeps)) in enumerate(runs):
        is_adequate = sweeps == 100000
        # Temperatures that no run can tell apart have their own random numbers and rows.
        scan = [f"{T}:{T * (1 + 1e-8)}:{2 if is_adequate else 12}" for T in TEMPERATURES]
        truths = {T: exact_4x4x4(1 / T, h) for T in TEMPERATURES}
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
        truths = tempered(thermalize=1000, sweeps=80000, **model)
        for sweeps in [30000] + [None] * 12:
            calibration.add_run(kind, truths, bool(sweeps), **model, **drawn_run(draw, sweeps))
    calibration.check()


def test_disorder_averages_against_many_tempered_samples():
    """Each T has its own runs: an unlucky set of samples would miss at all of them together."""
    calibration, draw = Calibration(), random.Random(2)
    for kind, disorder in DISORDERS.items():
        model = {"L": 4, **disorder}
        truths = tempered(T=TEMPERATURES, samples=300, thermalize=500, sweeps=3000, **model)
        for T, sweeps in itertools.product(TEMPERATURES, [4000] * 3 + [None] * 20):
            samples = 24 if sweeps else draw.choice([2, 12, 16, 16, 20, 32])
            run = {"T": T, "samples": samples, **drawn_run(draw, sweeps)}
            calibration.add_run(kind, truths, bool(sweeps), **model, **run)
    calibration.check()


def test_lattices_that_cannot_turn_by_themselves_against_tempering():
    """At L = 8 a random field makes flips rare too. Each run is of one sample."""
    calibration, draw = Calibration(), random.Random(3)
    for strength, sample in itertools.product([0.1, 0.5, 1], range(8)):
        model = {"L": 8, "random_field": strength, "disorder_seed": sample}
        ladder = tempered(T="2.6:4.6:11", thermalize=2000, sweeps=50000, **model)
        truths = {T: ladder[T] for T in (2.6, 3.4, 4.2, 4.6)}
        for sweeps in [30000] + [None] * 20:
            run = {"T": list(truths), **drawn_run(draw, sweeps)}
            if sweeps:
                run |= {"T": "2.6:4.6:11", "exchange_every": 5, "replicas": 1}
            calibration.add_run(f"strength {strength}", truths, bool(sweeps), **model, **run)
    calibration.check()
