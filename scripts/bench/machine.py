"""Runs the real program, and the baselines, and times them."""

import math
import os
import re
import shutil
import threading
import time
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from subprocess import PIPE, Popen

import h5py

CRITICAL_T = "4.511523"
RUN_SECONDS = 2.2
TIMEOUT_SECONDS = 60

# Rough flips/ns. They only set the length of a run.
EXPECTED_GPU_RATE = 4000
EXPECTED_SWEEP_NS = 2000  # of L = 128 alone; of a smaller lattice, in proportion to L
EXPECTED_CORE_RATES = {"": 7, "avx512": 7, "avx2": 3.5, "portable": 1.5}


class RunError(Exception):
    """A figure could not be measured."""


@dataclass(frozen=True)
class Work:
    """One run. Equal ones are timed once, however many rows use them."""

    backend: str
    side: int
    replicas: int = 1
    temperatures: int = 1
    samples: int = 1
    threads: int = 0  # 0 leaves them to the program
    simd: str = ""
    length: float = 1  # in units of the usual duration
    settings: tuple[str, ...] = ()  # as for --set

    @property
    def chains(self) -> int:
        return self.replicas * self.temperatures * self.samples

    @property
    def sites(self) -> int:
        return self.chains * self.side**3

    @property
    def name(self) -> str:
        return f"{self.chains:,} × {self.side}³" if self.chains > 1 else f"L = {self.side}"

    @property
    def expected_rate(self) -> float:
        filled = self.side / (32 * math.ceil(self.side / 32)) / (1 + self.side % 2 * 0.6)
        if self.backend == "cpu":
            return filled * EXPECTED_CORE_RATES[self.simd] * max(self.threads, 1)
        least_sweep_ns = EXPECTED_SWEEP_NS * min(max(self.side / 128, 0.3), 2.5)
        return min(filled * EXPECTED_GPU_RATE, self.sites / least_sweep_ns)

    def setting(self, *settings: str) -> "Work":
        return replace(self, settings=self.settings + settings)


@dataclass(frozen=True)
class Process:
    seconds: float
    stdout: str
    stderr: str

    @property
    def peak_megabytes(self) -> float:
        """Of a command that ran under peak_memory."""
        return int(self.stdout.split()[-1]) / 1e6


@dataclass(frozen=True)
class Timing:
    rate: float  # flips/ns, of the whole command
    seconds: float  # from its start to its exit, less the creation of a CUDA context
    sweep_seconds: float  # from the first sweep until the last data are on the disk
    process: Process
    hardware: str


def execute(*command: str | Path, simd: str = "", timeout: float = TIMEOUT_SECONDS) -> Process:
    name = Path(command[0]).name
    environment = {**os.environ, "ISING_SIMD": simd}
    begun = time.perf_counter()
    try:
        child = Popen(command, env=environment, stdout=PIPE, stderr=PIPE, text=True)
    except OSError as error:
        raise RunError(f"{command[0]}: {error.strerror}") from None
    # The time-out of communicate() polls, which would add up to 50 ms to the time.
    watchdog = threading.Timer(timeout, child.kill)
    watchdog.daemon = True
    watchdog.start()
    stdout, stderr = child.communicate()
    seconds = time.perf_counter() - begun
    watchdog.cancel()
    if child.returncode == 0:
        return Process(seconds, stdout, stderr)
    if seconds >= timeout:
        raise RunError(f"{name} was stopped after {timeout:g} s")
    if child.returncode < 0:
        raise RunError(f"{name} died of signal {-child.returncode}")
    raise RunError(stderr.strip().rpartition("\n")[2] or f"{name} exited {child.returncode}")


class Machine:
    def __init__(
        self, program: Path, tools: Path, folder: Path, scale: float, survey_seed: int
    ) -> None:
        self.program = program
        self.tools = tools
        self.scale = scale
        self.survey_seed = survey_seed
        self.timeout = TIMEOUT_SECONDS * max(scale, 1)
        self.cores = len(os.sched_getaffinity(0))
        self.output = folder / "run" / "bench.h5"
        self._config = folder / "bench.ini"
        self._config.write_text(
            f"[model]\nT = {CRITICAL_T}\n[run]\nthermalize = 0\nmeasure_every = 10\nseed = 1\n"
        )
        self._timings: dict[Work, Timing] = {}

    def time(self, work: Work) -> Timing:
        if work not in self._timings:
            self._timings[work] = self.run(work, self.sweeps(work))
        return self._timings[work]

    def sweeps(self, work: Work) -> int:
        sweeps = RUN_SECONDS * 1e9 * work.expected_rate / work.sites
        return 100 * max(1, round(sweeps * work.length * self.scale / 100))

    def run(
        self, work: Work, sweeps: int, *, watch_memory: bool = False, timeout: float = 0
    ) -> Timing:
        """Leaves its file at `output` until the next run."""
        self.discard_output()
        settings = [
            f"lattice.L={work.side}",
            f"run.backend={work.backend}",
            f"run.replicas={work.replicas}",
            f"model.samples={work.samples}",
            f"run.sweeps={sweeps}",
            *([f"run.threads={work.threads}"] if work.threads else []),
            *work.settings,
        ]
        process = execute(
            *([self.tools / "peak_memory"] if watch_memory else []),
            *(self.program, self._config, "-o", self.output),
            *(f"--set={setting}" for setting in settings),
            simd=work.simd,
            timeout=timeout or self.timeout,
        )
        with h5py.File(self.output) as file:
            rate, seconds = float(file.attrs["flips_per_ns"]), float(file.attrs["run_seconds"])
            hardware = file.attrs["hardware"]
        if seconds > process.seconds or abs(1e9 * rate * seconds / sweeps / work.sites - 1) > 1e-3:
            raise RunError(f"{rate} flips/ns for {seconds} s is not the work that was asked for")
        context = re.search(r"([\d.]+) s for the GPU to start", process.stderr)
        whole = process.seconds - (float(context[1]) if context else 0)
        return Timing(rate * seconds / whole, whole, seconds, process, hardware)

    def discard_output(self) -> None:
        shutil.rmtree(self.output.parent, ignore_errors=True)

    def tiny_job(self, backend: str, simd: str = "") -> Timing:
        return self.run(Work(backend, 8, simd=simd), 100)

    @cached_property
    def cpu_baseline(self) -> float:
        return self.textbook_rate("textbook_cpu")

    def textbook_rate(self, tool: str) -> float:
        sweeps = max(1, round(50 * self.scale))
        done = execute(self.tools / tool, str(sweeps), timeout=self.timeout)
        return float(done.stdout.split()[0])

    def gpu_baselines(self, works: list[Work]) -> dict[Work, float]:
        shapes = [f"{work.chains}x{work.side}" for work in works]
        done = execute(
            self.tools / "textbook_gpu", str(0.1 * self.scale), *shapes, timeout=self.timeout
        )
        return dict(zip(works, map(float, done.stdout.split()), strict=True))
