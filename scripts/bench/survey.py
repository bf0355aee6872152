"""A seeded random draw of configs, to find slow corners that nobody has tuned for."""

import math
import random
from dataclasses import replace

from gpu import LARGE
from machine import Machine, RunError, Work
from report import Report, rate

CONFIGS = 40
SHOWN = 8
MOST_SITES = 2e8
MODELS = [
    (),
    ("model.h=0.01",),
    ("run.update=heatbath",),
    ("model.random_field=1",),
    ("model.random_field=1", "model.h=0.1"),
    ("model.negative_bonds=0.5",),
    ("model.negative_bonds=0.1", "model.h=0.1", "run.update=heatbath"),
]


def log_uniform(draw: random.Random, low: float, high: float) -> int:
    return round(math.exp(draw.uniform(math.log(low), math.log(high))))


def drawn_work(draw: random.Random) -> Work:
    side = log_uniform(draw, 8, 300)
    chains = log_uniform(draw, 1, min(50_000, MOST_SITES / side**3))
    rungs = draw.choice([1, 1, min(chains, 16)])
    work = Work("cuda", side, chains // rungs, rungs, length=0.5).setting(*draw.choice(MODELS))
    if rungs > 1:
        work = work.setting(f"model.T=4.4:{4.4 + 3 * rungs / side**1.5:.4f}:{rungs}")
        work = work.setting(f"run.exchange_every={draw.choice([0, 10, 10])}")
    observables = ["none", "none", "xi"] + ["overlap link_overlap"] * (work.replicas > 1)
    if "overlap" in (chosen := draw.choice(observables)):
        work = replace(work, replicas=min(work.replicas, 4096))
    return work.setting(f"run.observables={chosen}", f"run.measure_every={draw.choice([10, 100])}")


def survey(machine: Machine, report: Report) -> None:
    draw = random.Random(machine.survey_seed)
    works = [drawn_work(draw) for _ in range(CONFIGS)]
    report.table(
        "GPU: a survey",
        f"Of {CONFIGS} configs of local updates, drawn with the seed {machine.survey_seed}: the "
        f"{SHOWN} that are slowest beside the textbook kernel on as many plain chains, and the "
        f"{SHOWN // 2} that are slowest of all.",
        *("Work", "flips/ns", "Share of L = 512", "× textbook", "Target"),
    )
    rates: dict[Work, float] = {}
    for work in works:
        try:
            rates[work] = machine.time(work).rate
        except RunError:
            with report.row(f"{work.name}, {', '.join(work.settings)}"):
                raise
    textbook = machine.gpu_baselines(list(rates))
    multiples = {work: rates[work] / textbook[work] for work in rates}
    beside = sorted(rates, key=multiples.__getitem__)[:SHOWN]
    slowest = sorted(rates, key=rates.__getitem__)[: SHOWN // 2]
    for work in dict.fromkeys(beside + slowest):
        settings = ", ".join(setting.partition(".")[2] for setting in work.settings)
        with report.row(f"{work.name}, {settings}") as cells:
            cells += [rate(rates[work]), f"{rates[work] / machine.time(LARGE).rate:.2%}"]
            cells += [f"{multiples[work]:.1f}", report.at_least(multiples[work], 1)]
