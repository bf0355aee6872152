"""The sections on what surrounds the sweeps: starting, flips, summarising, and memory."""

from dataclasses import replace
from statistics import median

from machine import Machine, Work, execute
from report import Report, rate

STARTS = 5


def start_table(report: Report, device: str) -> None:
    report.table(
        f"{device}: a tiny job",
        f"100 sweeps of L = 8, from start to exit: the median of {STARTS} processes.",
        *("Work", "ms", "Range", "Target"),
    )


def spread(milliseconds: list[float]) -> list[str]:
    return [f"{median(milliseconds):.0f}", f"{min(milliseconds):.0f} to {max(milliseconds):.0f}"]


def cpu_start(machine: Machine, report: Report) -> None:
    start_table(report, "CPU")
    with report.row("the job") as cells:
        jobs = [1e3 * machine.tiny_job("cpu").process.seconds for _ in range(STARTS)]
        cells += [*spread(jobs), report.at_most(median(jobs), 50)]


def gpu_start(machine: Machine, report: Report) -> None:
    start_table(report, "GPU")
    contexts, jobs = [], []
    with report.row("the job") as cells:
        for _ in range(STARTS):  # in turns, since the driver's speed drifts
            contexts.append(1e3 * execute(machine.tools / "bare_context").seconds)
            jobs.append(1e3 * machine.tiny_job("cuda").process.seconds)
        cells += spread(jobs)
    if len(jobs) < STARTS:
        return
    with report.row("a program that only creates a context") as cells:
        cells += spread(contexts)
    with report.row("the job, beyond the context") as cells:
        beyond = [job - context for job, context in zip(jobs, contexts, strict=True)]
        cells += [*spread(beyond), report.at_most(median(beyond), 200)]


def flips(machine: Machine, report: Report, shapes: list[Work]) -> None:
    report.table(
        f"{'GPU' if shapes[0].backend == 'cuda' else 'CPU'}: whole-lattice flips",
        "Cost is the extra time of the default `run.flip_every` at T = 3; best of two runs.",
        *("Work", "flips/ns", "Without", "Cost", "Target"),
    )
    for shape in shapes:
        for field in ("h=0.0001", "random_field=0.5"):
            work = shape.setting("model.T=3", f"model.{field}", "run.observables=none")
            with report.row(f"{shape.name}, {field}") as cells:
                pair = (work, work.setting("run.flip_every=0"))
                rates = [machine.run(each, machine.sweeps(work)).rate for each in pair * 2]
                flipped, without = max(rates[::2]), max(rates[1::2])
                cost = without / flipped - 1
                cells += [rate(flipped), rate(without), f"{cost:.1%}"]
                cells.append(report.at_most(cost, 0.03, "{:.0%}"))


def gpu_flips(machine: Machine, report: Report) -> None:
    shapes = [(512, 1, 0.2), (64, 1, 0.2), (16, 8000, 0.2), (8, 100, 0.2)]
    flips(machine, report, [Work("cuda", side, chains, length=n) for side, chains, n in shapes])


def cpu_flips(machine: Machine, report: Report) -> None:
    core = Work("cpu", 128, threads=1, length=0.4)
    small = [replace(core, side=side, replicas=64, length=0.2) for side in (16, 8)]
    flips(machine, report, [core, *small])


def summary(machine: Machine, report: Report) -> None:
    work = Work("auto", 8, 100).setting("run.measure_every=1")
    sweeps = max(1, round(1e6 * min(machine.scale, 1)))
    report.table(
        "Summary",
        f"`ising summary` on a fresh run of {work.name}. The targets are for 10⁸ measurements.",
        *("Measurements", "Seconds", "Target", "Peak MB", "Target", "File, MB", "Its run, s"),
    )
    with report.row(f"{sweeps * work.chains:,}") as cells:
        run = machine.run(work, sweeps, timeout=10 * machine.timeout)
        done = execute(machine.tools / "peak_memory", machine.program, "summary", machine.output)
        is_whole = machine.scale >= 1
        cells += [f"{done.seconds:.2f}", report.at_most(done.seconds, 10) if is_whole else ""]
        cells += [f"{done.peak_megabytes:.0f}"]
        cells += [report.at_most(done.peak_megabytes, 500) if is_whole else ""]
        cells += [f"{machine.output.stat().st_size / 1e6:.0f}", f"{run.process.seconds:.1f}"]


def memory(machine: Machine, report: Report) -> None:
    work = Work("cpu", 512).setting("run.measure_every=1", "output.snapshot_every=5")
    report.table(
        "Host memory",
        "One chain of L = 512 on the CPU, measured every sweep, with a snapshot every 5.",
        *("Sweeps", "Peak MB", "Target"),
    )
    for sweeps in (10, 50):
        with report.row(str(sweeps)) as cells:
            peak = machine.run(work, sweeps, watch_memory=True).process.peak_megabytes
            cells += [f"{peak:.0f}", report.at_most(peak, 300)]
