"""Times the program on this machine and prints Markdown tables, each figure beside its target.

Run it as `make bench`. Outputs go to a folder under TMPDIR, so that disk is part of the figures.
It exits 1 if a row could not be measured; a missed target is only marked.
"""

import argparse
import math
import sys
import tempfile
import time
from pathlib import Path

import clusters
import cpu
import gpu
import overheads
import survey
from machine import Machine, RunError, execute
from report import Report

SECTIONS = {
    "gpu": gpu.main_table,
    "gpu-padding": gpu.padding,
    "gpu-cliffs": gpu.cliffs,
    "gpu-costs": gpu.costs,
    "gpu-models": gpu.other_models,
    "gpu-small": gpu.small_lattices,
    "gpu-ladders": gpu.glass_ladders,
    "gpu-survey": survey.survey,
    "gpu-flips": overheads.gpu_flips,
    "gpu-clusters": clusters.gpu_steps,
    "gpu-cluster-cost": clusters.gpu_cost,
    "gpu-start": overheads.gpu_start,
    "cpu": cpu.main_table,
    "cpu-models": cpu.other_models,
    "cpu-sizes": cpu.other_sizes,
    "cpu-flips": overheads.cpu_flips,
    "cpu-clusters": clusters.cpu_cost,
    "cpu-start": overheads.cpu_start,
    "memory": overheads.memory,
    "summary": overheads.summary,
}

METHOD = (
    "Rates are attempted flips per nanosecond in single runs of the program, at T_c and measuring "
    "every 10 sweeps unless a row says otherwise. A command is timed from its start "
    "to its exit, less the creation of a CUDA context. "
    "GPU targets are for an H100."
)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument(
        "sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)} (default: all)"
    )
    parser.add_argument("--scale", type=float, default=1, help="multiplies the length of the runs")
    parser.add_argument("--seed", type=int, default=1, help="draws the configs of the survey")
    parser.add_argument("--program", type=Path, required=True, help="the ising to time")
    parser.add_argument("--tools", type=Path, required=True, help="the folder of the baselines")
    arguments = parser.parse_intermixed_args()
    for name in arguments.sections:
        if name not in SECTIONS:
            parser.error(f"there is no section {name}; choose from {', '.join(SECTIONS)}")
    if not 0 < arguments.scale < math.inf:
        parser.error("--scale must be a positive number")
    return arguments


def run_sections(machine: Machine, report: Report, names: list[str]) -> None:
    print(f"# Speed of {execute(machine.program, '--version').stdout.splitlines()[0]}")
    report.paragraph(METHOD)
    report.paragraph(f"CPU: {machine.tiny_job('cpu').hardware}; usable cores: {machine.cores}.")
    on_gpu = [name for name in names if name.startswith("gpu")]
    if on_gpu:
        try:
            report.paragraph(f"GPU: {machine.tiny_job('cuda').hardware}.")
        except RunError as error:
            report.paragraph(f"Skipped {', '.join(on_gpu)}: {error}")
            names = [name for name in names if name not in on_gpu]
    for name in names:
        SECTIONS[name](machine, report)


def main() -> int:
    arguments = parse_arguments()
    report = Report()
    begun = time.perf_counter()
    with tempfile.TemporaryDirectory(prefix="ising-bench-") as folder:
        program, tools = arguments.program.absolute(), arguments.tools.absolute()
        machine = Machine(program, tools, Path(folder), arguments.scale, arguments.seed)
        try:
            run_sections(machine, report, arguments.sections or list(SECTIONS))
        except RunError as error:
            sys.exit(f"bench: {error}")
    report.paragraph(
        f"Targets met: {report.tally['met']}; missed: {report.tally['missed']}. "
        f"Rows that failed: {report.tally['failed']}. "
        f"This took {time.perf_counter() - begun:.0f} s, at scale {arguments.scale:g}."
    )
    return 1 if report.tally["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
