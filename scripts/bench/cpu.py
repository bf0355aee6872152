"""The sections that time the CPU back end."""

from dataclasses import replace

import models
from machine import Machine, RunError, Work
from report import CLOCKS, Report, clocks, rate

LONE = Work("cpu", 128, threads=1)
BATCH = Work("cpu", 32, 64, threads=1)
BASELINE_MULTIPLES = {"avx512": 50, "avx2": 20, "portable": None}
SPEED_UPS = {2: 1.8, 16: 12}


def instruction_sets(machine: Machine, report: Report) -> list[str]:
    """Those that the program accepts here, widest first. Every processor has the last."""
    *wide, portable = BASELINE_MULTIPLES
    usable = []
    for simd in wide:
        try:
            machine.tiny_job("cpu", simd)
            usable.append(simd)
        except RunError as error:
            report.paragraph(f"Skipped {simd}: {error}")
    return [*usable, portable]


def main_table(machine: Machine, report: Report) -> None:
    sets = instruction_sets(machine, report)
    for threads in SPEED_UPS:
        if threads > machine.cores:
            report.paragraph(f"Skipped {threads} threads: the cores here number {machine.cores}.")
    report.table(
        "CPU",
        "The baseline is a plain table lookup, timed now. The target of one thread is a multiple "
        "of the baseline; that of several, a multiple of one thread.",
        *("Work", "flips/ns", "× baseline", "× one thread", "Target", CLOCKS),
    )
    with report.row("baseline, L = 128, 1 thread") as cells:
        cells += [rate(machine.cpu_baseline), "1"]
    with report.row("the same without its mispredicted branch") as cells:
        tuned = machine.textbook_rate("textbook_cpu_branch_free")
        cells += [rate(tuned), f"{tuned / machine.cpu_baseline:.1f}"]
    for shape in (LONE, BATCH):
        for simd in sets:
            with report.row(f"{shape.name}, {simd}, 1 thread") as cells:
                timing = machine.time(replace(shape, simd=simd))
                multiple, target = timing.rate / machine.cpu_baseline, BASELINE_MULTIPLES[simd]
                cells += [rate(timing.rate), f"{multiple:.1f}", ""]
                cells += [report.at_least(multiple, target) if target else "", clocks(timing)]
        widest = replace(shape, simd=sets[0])
        for threads in (threads for threads in SPEED_UPS if threads <= machine.cores):
            with report.row(f"{shape.name}, {widest.simd}, {threads} threads") as cells:
                timing = machine.time(replace(widest, threads=threads))
                speed_up = timing.rate / machine.time(widest).rate
                cells += [rate(timing.rate), f"{timing.rate / machine.cpu_baseline:.1f}"]
                cells += [f"{speed_up:.2f}", report.at_least(speed_up, SPEED_UPS[threads])]
                cells.append(clocks(timing))


def other_models(machine: Machine, report: Report) -> None:
    batch = Work("cpu", 64, 16, threads=1)
    rows = [
        (models.uniform_field, LONE),
        (models.heat_bath, LONE),
        (models.tempered_random_field, batch),
        (models.spin_glass, batch),
        (models.spin_glass_with_overlaps, batch),
    ]
    report.table(
        "CPU: other models",
        "One thread, beside the plain model at T_c with the same size and number of chains.",
        *("Work", "flips/ns", "Plain", "Share", "Target", CLOCKS),
    )
    for model, shape in rows:
        with report.row(f"{shape.name}, {models.NAMES[model]}") as cells:
            plain, timing = machine.time(shape), machine.time(replace(model(shape), length=0.5))
            share = timing.rate / plain.rate
            cells += [rate(timing.rate), rate(plain.rate), f"{share:.1%}"]
            cells += [report.at_least(share, 0.4, "{:.0%}"), clocks(timing)]


def other_sizes(machine: Machine, report: Report) -> None:
    rows = [(4, 1024, 0.06), (8, 256, 0.16), (12, 256, 0.22), (99, 1, 0.5), (101, 1, 0.5)]
    report.table(
        "CPU: tiny and odd sizes",
        "One thread.",
        *("Work", "flips/ns", "Share of L = 128", "Target", CLOCKS),
    )
    for side, chains, target in rows:
        work = Work("cpu", side, chains, threads=1)
        with report.row(work.name) as cells:
            timing = machine.time(work)
            share = timing.rate / machine.time(LONE).rate
            cells += [
                rate(timing.rate),
                f"{share:.1%}",
                report.at_least(share, target, "{:.0%}"),
                clocks(timing),
            ]
