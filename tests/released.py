"""Writes data/released/ anew: `ISING=path/to/release/ising python tests/released.py`."""

import hashlib
import json
import os
import shutil
import tempfile
from pathlib import Path

from runs import STOP_AT_ONCE, STOPPED, datasets
from support import ROOT, ising, simulate, write_config

FOLDER = ROOT / "data" / "released"
LONGER = ("--set", "run.sweeps=500")
SHARDS = 4

MODELS = {
    "plain": {"L": 6, "T": [3, 4.5], "replicas": 2, "observables": "xi", "snapshot_every": 32},
    "field": {"L": 5, "T": [3, 5], "h": [-0.02, 0.01], "update": "heatbath"},
    "random_field": {"L": 4, "T": 3, "random_field": 0.2, "samples": 3},
    "tempered_glass": {
        "L": 4,
        "T": [1.5, 1.6, 1.7],
        "negative_bonds": 0.5,
        "samples": 2,
        "replicas": 2,
        "exchange_every": 4,
    },
    "quench": {"L": 7, "T": 3, "replicas": 2, "log_times": 3, "thermalize": None},
    "annealed": {"L": 4, "T": 2.5, "start": "random_field.h5", "seed": 2},
    "sweep": {"L": [4, 5], "T": "4:5:7", "h": 0.01, "extra": "[L=5]\nsweeps = 600\n"},
}
# Each output has the config of its name, less the suffix.
FINISHED = [name for name in MODELS if name != "sweep"]
UNFINISHED = ["plain-stopped", "field-stopped", "random_field-stopped", "tempered_glass-extending"]

# Sides that end inside a word and that take several, and odds with few binary digits and with many.
DISORDER = [
    {"L": 4, "negative_bonds": 0.5, "samples": 3, "disorder_seed": 0},
    {"L": 7, "negative_bonds": 0.1, "samples": 3, "disorder_seed": 2**64 - 1},
    {"L": 33, "negative_bonds": 0.999, "samples": 2, "disorder_seed": 7},
    {"L": 130, "negative_bonds": 1e-4, "samples": 1, "disorder_seed": 7},
]


def digests(path, names=None):
    """For each dataset: its type, its shape, and a hash of its values."""
    return {
        name: f"{values.dtype} {values.shape} {hashlib.sha256(values.tobytes()).hexdigest()[:16]}"
        for name, values in datasets(path).items()
        if not names or name in names
    }


def disorder_digests(settings):
    path = simulate("disorder.h5", "--overwrite", random_field=1, sweeps=10, **settings)
    return digests(path, ("bonds", "field_signs"))


def arguments_of(name):
    return (f"{name.split('-')[0]}.ini", "-o", f"{name}.h5")


def paths_of(name):
    """The outputs of a run, or of all shards of the sweep, be they finished or not."""
    if name != "sweep":
        return [f"{name}.h5"]
    folders = [path.parent for path in Path().glob("sweep_*.parts/checkpoint.h5")]
    return sorted({*map(str, Path().glob("sweep_*.h5")), *(path.stem for path in folders)})


def shard(index):
    return (*arguments_of("sweep"), "--shard", f"{index}/{SHARDS}")


def write_runs():
    for name, settings in MODELS.items():
        write_config(
            f"{name}.ini", **{"thermalize": 20, "sweeps": 200, "backend": None, **settings}
        )
    for name in FINISHED:
        ising(*arguments_of(name))
    for name in UNFINISHED:
        if name.endswith("extending"):
            ising(*arguments_of(name), "--set", "run.sweeps=50")
        for _ in range(2):
            ising(*arguments_of(name), *STOP_AT_ONCE, expect=STOPPED)
    for index in range(SHARDS - 1):
        ising(*shard(index))
    ising(*shard(SHARDS - 1), *STOP_AT_ONCE, expect=STOPPED)
    ising(*shard(0), *LONGER)
    for index in range(1, SHARDS):
        assert "another share" in ising(*shard(index), *LONGER, expect=2).stderr
    for name in (*FINISHED, *UNFINISHED, "sweep"):
        Path(f"{name}.csv").write_text(ising("summary", "--csv", *paths_of(name)).stdout)


def unbroken_digests():
    found = {"disorder": [disorder_digests(settings) for settings in DISORDER]}
    for name in MODELS:
        for length, arguments in (("finished", ()), ("extended", LONGER)):
            ising(f"{name}.ini", "-o", f"{length}/{name}.h5", *arguments)
    return found | {str(path): digests(path) for path in sorted(Path().glob("*ed/*.h5"))}


if __name__ == "__main__":
    os.chdir(FOLDER)
    for old in set(Path().iterdir()) - {Path("README.md")}:
        shutil.rmtree(old) if old.is_dir() else old.unlink()
    write_runs()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(shutil.copytree(FOLDER, scratch, dirs_exist_ok=True))
        (FOLDER / "digests.json").write_text(json.dumps(unbroken_digests(), indent=1) + "\n")
