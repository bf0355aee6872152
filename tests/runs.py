"""What the tests of runs and of their files share."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np

from support import ISING, ising, run, wait_until, write_config

STOPPED = 75
# The first stretch is at most 64 sweeps, and the time limit counts from its end.
STOP_AT_ONCE = ("--set", "run.time_limit=1e-6")
ENDLESS = {"sweeps": 10**9, "measure_every": 1000}

# Each has more sweeps than a few first stretches, and every kind of stored data between them.
MODELS = {
    "plain": {"L": 6, "T": [3, 4.5], "replicas": 3, "measure_every": 3, "snapshot_every": 32},
    "odd": {"L": 5, "T": [4, 5, 6], "replicas": 3, "start": "hot", "snapshot_every": 50},
    "tempering": {
        "L": 4,
        "T": [1.5, 1.6, 1.7],
        "negative_bonds": 0.5,
        "random_field": 0.5,
        "samples": 3,
        "replicas": 2,
        "exchange_every": 4,
        "observables": "xi overlap link_overlap staggered",
        "measure_every": 2,
    },
    "clusters": {
        "L": 17,
        "T": [4.4, 4.42],
        "h": 0.001,
        "negative_bonds": 0.02,
        "samples": 5,
        "exchange_every": 5,
        "cluster_every": 8,
    },
    "quench": {
        "L": 7,
        "T": 3,
        "replicas": 5,
        "log_times": 6,
        "thermalize": None,
        "snapshot_every": 2,
    },
}


def model(name, **changes):
    return {"thermalize": 96, "sweeps": 300, **MODELS[name], **changes}


def datasets(path):
    with h5py.File(path) as file:
        return {name: dataset[...] for name, dataset in file.items()}


def attributes(path):
    with h5py.File(path) as file:
        return dict(file.attrs)


def assert_same_data(path, other):
    ours, theirs = datasets(path), datasets(other)
    assert ours.keys() == theirs.keys()
    for name, values in ours.items():
        np.testing.assert_array_equal(values, theirs[name], err_msg=name, strict=True)


def assert_lattices_give_the_series(data, spins, measurement):
    """Series and lattices take different ways into a file, so each checks the other."""
    rows = np.searchsorted(data.get("disorder_sample", [0]), data["sample"])
    rows = data.get("disorder_index", rows)
    energy = 0
    for axis in range(3):
        bonds = data["bonds"][rows, axis] if "bonds" in data else 1
        energy -= (bonds * spins * np.roll(spins, -1, 3 - axis)).sum((1, 2, 3), np.int64)
    np.testing.assert_array_equal(data["bond_energy"][:, measurement], energy)
    np.testing.assert_array_equal(data["magnetization"][:, measurement], spins.sum((1, 2, 3)))
    if "field_signs" in data:
        alignment = (data["field_signs"][rows] * spins).sum((1, 2, 3))
        np.testing.assert_array_equal(data["field_alignment"][:, measurement], alignment)


def overwrite_bytes(path, offset, content):
    with Path(path).open("r+b") as file:
        file.seek(offset)
        file.write(content)


def chunk_middle(path, name):
    with h5py.File(path) as file:
        chunk = file[name].id.get_chunk_info(0)
    return chunk.byte_offset + chunk.size // 4 * 2


def resumed_from(done):
    """The sweep from which a command says that it goes on."""
    return int(re.search(r"resuming from sweep (\d+)", done.stderr)[1])


def limit_for_waves(arguments):
    """An environment whose memory limit just holds the smallest wave."""
    limited = {**os.environ, "ISING_MEMORY_LIMIT": "1"}
    # With a GPU, the host's need is named only once the device's is met.
    while (done := ising(*arguments, "--dry-run", env=limited, expect=None)).returncode:
        limited["ISING_MEMORY_LIMIT"] = re.search(r"needs (\d+) bytes", done.stderr)[1]
    return limited


def parts_of(output):
    return Path(f"{output}.parts")


def command(output, *arguments, **settings):
    """The arguments that run these settings into `output`."""
    return (write_config(Path(output).with_suffix(".ini"), **settings), "-o", output, *arguments)


def finish_in_steps(*arguments, **options):
    """Repeats a command that stops after every stretch, and returns how often it stopped."""
    for stops in range(1000):
        done = ising(*arguments, *STOP_AT_ONCE, expect=None, **options)
        if done.returncode == 0:
            return stops
        assert done.returncode == STOPPED, done.stderr
    raise AssertionError("the run makes no progress")


@contextmanager
def running(*arguments, until=None, **options):
    """The program in the background, once the path `until` exists. It is killed afterwards."""
    with subprocess.Popen(
        [ISING, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    ) as process:
        try:
            if until:
                wait_until(lambda: until.exists() or process.poll() is not None)
            yield process
        finally:
            process.kill()


def peak_kilobytes(*arguments, **options):
    """A child's peak starts from its parent's size, so the parent is a fresh, small interpreter."""
    launcher = (
        "import os, sys; _, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], "
        "sys.argv[1:]), 0); print(usage.ru_maxrss); sys.exit(status != 0)"
    )
    done = run(sys.executable, "-S", "-c", launcher, ISING, *arguments, **options)
    return int(done.stdout.split()[-1])
