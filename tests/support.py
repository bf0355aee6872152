"""What tests of the built program share.

$ISING names the program (default ./ising), and $ISING_TEST_BACKEND its back end (default cpu).
"""

import csv
import io
import os
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ISING = Path(os.environ.get("ISING") or ROOT / "ising").absolute()
BACKEND = os.environ.get("ISING_TEST_BACKEND", "cpu")

SECTION_KEYS = {
    "lattice": ("L", "start"),
    "model": ("T", "beta", "h", "random_field", "negative_bonds", "samples", "disorder_seed"),
    "output": ("file", "snapshot_every", "checkpoint_seconds"),
}
DEFAULTS = {"L": 8, "T": 4.5, "thermalize": 10, "sweeps": 100, "seed": 1, "backend": BACKEND}


def run(*command, expect=0, timeout=600, **options):
    """Runs a command and returns its CompletedProcess. `expect=None` takes any exit status."""
    words = [str(word) for word in command]
    done = subprocess.run(
        words, capture_output=True, text=True, timeout=timeout, check=False, **options
    )
    assert expect in (None, done.returncode), (
        f"{' '.join(words)} exited {done.returncode}, not {expect}\n{done.stdout}{done.stderr}"
    )
    return done


def ising(*arguments, **options):
    """Runs the program, as run() does."""
    return run(ISING, *arguments, **options)


def wait_until(condition, timeout=120):
    """Polls until `condition()` holds. The timeout only keeps a broken test from hanging."""
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"still waiting after {timeout} s"
        time.sleep(0.01)


def write_config(path, extra="", **settings):
    """Writes DEFAULTS, overlaid with bare keys such as `T=[4, 5]`; None leaves a key out.

    `beta` displaces the default T, and `extra` is appended as it is.
    """
    displaced = {"T": None} if "beta" in settings else {}
    sections = {}
    for key, value in {**DEFAULTS, **displaced, **settings}.items():
        if value is None:
            continue
        section = next((name for name, keys in SECTION_KEYS.items() if key in keys), "run")
        text = " ".join(map(str, value)) if isinstance(value, (list, tuple)) else value
        sections.setdefault(section, []).append(f"{key} = {text}\n")
    path = Path(path)
    path.write_text(
        "".join(f"[{name}]\n{''.join(rows)}" for name, rows in sections.items()) + extra
    )
    return path


def simulate(output, *arguments, **settings):
    """Runs a config of one size, written beside `output`, into `output`, which it returns."""
    output = Path(output)
    config = write_config(output.with_suffix(".ini"), **settings)
    ising(config, "-o", output, "--quiet", *arguments)
    return output


def number_or_text(text):
    try:
        return float(text or "nan")
    except ValueError:
        return text


def summary(*arguments):
    """The rows of `summary --csv` as dicts, with numbers as floats and empty cells as NaN."""
    rows = csv.DictReader(io.StringIO(ising("summary", "--csv", *arguments).stdout))
    return [{name: number_or_text(text) for name, text in row.items()} for row in rows]
