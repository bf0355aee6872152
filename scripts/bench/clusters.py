"""Swendsen-Wang steps: their rate, and the cost of an independent sample at T_c.

Cost is nanoseconds per site per integrated autocorrelation time of m², over a whole run.
"""

import importlib
import math
import time
from dataclasses import dataclass, replace

import h5py
import numpy as np
from numpy.typing import NDArray

from gpu import filling
from machine import CRITICAL_T, Machine, RunError, Timing, Work, execute
from report import CLOCKS, Report, clocks, rate

SWEEPS_BETWEEN = 15
WITH_STEPS = f"run.cluster_every={SWEEPS_BETWEEN}"
SETTLING_STEPS = 150  # from a cold start: over ten τ at every size here

# τ of m² in sweeps, from gpu-cluster-cost. The CPU gives the same bits, but would take hours.
TAU = {128: 92.0, 256: 132.0}
# Of Wolff's update at L = 128, in flips per site. It grows with L, so it flatters Wolff at L = 256.
WOLFF_TAU = 2.1


@dataclass(frozen=True)
class Cost:
    tau: float  # in sweeps
    relative_error: float
    timing: Timing

    @property
    def value(self) -> float:
        return self.tau / self.timing.rate


def autocorrelation_time(series: NDArray[np.float64]) -> tuple[float, float]:
    """Of (chain, time), with its relative error, over a window of 6 τ (Madras and Sokal, 1988)."""
    deviations = series - series.mean()
    variance, tau = np.mean(deviations**2), 0.5
    for lag in range(1, series.shape[1] // 2):
        tau += float(np.mean(deviations[:, lag:] * deviations[:, :-lag]) / variance)
        if lag >= 6 * tau:
            return tau, math.sqrt(2 * (2 * lag + 1) / series.size)
    raise RunError("the run was too short to find τ; raise --scale")


def cost_of(machine: Machine, work: Work, every: int, measurements: int) -> Cost:
    """The run's time includes its settling, though its τ does not."""
    count = SETTLING_STEPS + round(measurements * machine.scale)
    timing = machine.run(work.setting(f"run.measure_every={every}"), every * count)
    with h5py.File(machine.output) as file:
        totals = file["magnetization"][:, SETTLING_STEPS:].astype(float)
    tau, error = autocorrelation_time(totals**2)
    return Cost(tau * every, error, timing)


def gpu_steps(machine: Machine, report: Report) -> None:
    rows = [(work.name, work, 100, 150, "20.5") for work in map(filling, (512, 256, 128, 64, 32))]
    rows.append(("L = 128", Work("cuda", 128), 40, 60, "18.7"))
    others = [filling(side) for side in (16, 48, 100, 257, 1000)] + [Work("cuda", 256)]
    rows += [(work.name, work, 0, 0, "") for work in others]
    for setting in ("T=1", "T=3.5", "T=10", "h=0.01", "negative_bonds=0.1"):
        work = filling(256).setting(f"model.{setting}")
        rows.append((f"{work.name}, {setting.replace('=', ' = ')}", work, 0, 0, ""))
    report.table(
        "GPU: cluster steps",
        "A step follows every sweep, and the sweeps are timed too. Peers are recorded figures.",
        *("Work", "Steps, in sites/ns", "Target", "Aim", "Best peer", CLOCKS),
    )
    for label, work, target, aim, peer in rows:
        with report.row(label) as cells:
            steps = min(max(3e11 / work.sites, 200), 50_000) * machine.scale
            timing = machine.run(work.setting("run.cluster_every=1"), 10 * math.ceil(steps / 10))
            cells += [rate(timing.rate), report.at_least(timing.rate, target) if target else ""]
            cells += [str(aim or ""), peer, clocks(timing)]


def gpu_cost(machine: Machine, report: Report) -> None:
    rows = [  # side, measurements of each chain, target, aim, best peer
        (32, 200, 0, 0, ""),
        (64, 400, 0, 0, ""),
        (128, 1500, 0.10, 0.07, "0.75"),
        (256, 5000, 0.15, 0.10, "0.93"),
        (512, 15000, 0.20, 0.13, "1.3"),
    ]
    report.table(
        "GPU: the cost of an independent sample at T_c",
        f"In ns per site per τ of m², with a step every {SWEEPS_BETWEEN} sweeps. Sweeps alone are "
        "timed where their τ can be found in seconds. The peer's figures are recorded.",
        *("Work", "τ, sweeps", "Cost", "Target", "Aim", "Sweeps alone", "Best peer", CLOCKS),
    )
    for side, measurements, target, aim, peer in rows:
        work = filling(side)
        with report.row(work.name) as cells:
            cost = cost_of(machine, work.setting(WITH_STEPS), SWEEPS_BETWEEN, measurements)
            cells += [f"{cost.tau:.0f}", f"{cost.value:.3f} ± {cost.relative_error:.0%}"]
            cells += [report.at_most(cost.value, target) if target else "", str(aim or ""), ""]
            if side <= 128:
                alone = cost_of(machine, work, side**2 // 64, min(measurements, 500))
                cells[-1] = f"{alone.value:.3f} ± {alone.relative_error:.0%}"
            cells += [peer, clocks(cost.timing)]


def mcising_wolff(spins: NDArray[np.int8], seconds: float) -> float:
    """Nanoseconds per flipped spin."""
    try:
        core = importlib.import_module("mcising._core")
    except ImportError:
        return math.nan
    simulation = core.IsingSimulation(len(spins), 1.0, 0.0, 0.0, 0.0, 1, "wolff", "cubic")
    simulation.set_spins(spins)
    flipped, begun = 0, time.perf_counter()
    while time.perf_counter() - begun < seconds:
        flipped += int(simulation.sweep(10, temperature=float(CRITICAL_T))[0])
    return 1e9 * (time.perf_counter() - begun) / flipped


def cpu_cost(machine: Machine, report: Report) -> None:
    report.table(
        "CPU: cluster steps at T_c",
        f"One thread but for the last cost, with a step every {SWEEPS_BETWEEN} sweeps. Each cost "
        "is a rate that is timed now, times a recorded τ. Both Wolff codes start from our last "
        "lattice; mcising's is timed if `pip install mcising` has been run.",
        *("Work", "A step, in sweeps", "Target", "Cost", "Plain Wolff", "mcising's Wolff"),
        *("Target", f"Cost on {machine.cores} threads", CLOCKS),
    )
    for side, tau in TAU.items():
        work = Work("cpu", side, threads=1)
        with report.row(work.name) as cells:
            settled = machine.output.parent.with_name("settled.h5")
            machine.run(replace(work, threads=0).setting("run.cluster_every=1"), SETTLING_STEPS)
            machine.output.replace(settled)
            with h5py.File(settled) as file:
                spins = file["final_spins"][0].astype(np.int8)
            spins.tofile(settled.with_suffix(".raw"))

            stepped = work.setting(WITH_STEPS, f"lattice.start={settled}")
            sweeps = SWEEPS_BETWEEN * math.ceil(5e8 * machine.scale / work.sites)
            timing = machine.run(stepped, sweeps)
            step = SWEEPS_BETWEEN * (machine.time(work).rate / timing.rate - 1)
            seconds = 2 * machine.scale
            wolff = machine.tools / "textbook_wolff"
            plain = execute(wolff, str(side), settled.with_suffix(".raw"), str(seconds)).stdout
            cost, peer = tau / timing.rate, WOLFF_TAU * mcising_wolff(spins, seconds)
            cells += [f"{step:.0f}", report.at_most(step, 100), rate(cost)]
            cells.append(rate(WOLFF_TAU * float(plain)))
            cells += (
                ["", ""]
                if math.isnan(peer)
                else [rate(peer), report.at_most(cost, round(peer / 4))]
            )
            shared = machine.run(replace(stepped, threads=machine.cores), sweeps * machine.cores)
            cells += [rate(tau / shared.rate), clocks(timing)]
