"""Configs and command lines as people type them: the same data, or a refusal with its cause."""

import configparser
import re
from pathlib import Path

import h5py
import pytest

from support import BACKEND, DEFAULTS, ISING, ROOT, ising, run, write_config

CLEAN = f"""[lattice]
L = 12
[model]
T = 4.0
[run]
backend = {BACKEND}
thermalize = 10
sweeps = 100
seed = 7
"""

SAME = {
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR alone": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "letter case": CLEAN.swapcase(),
    "indents and tabs": CLEAN.replace("\n", " \t\n\n  ").replace(" = ", "\t=\t"),
    "no-break spaces": CLEAN.replace(" ", "\u00a0"),
    "comments": CLEAN.replace("\n", '  ; "β = 1/T", [roughly]\n# T = 9\n'),
    "touching comments": CLEAN.replace("\n", "#note\n"),
    "backslash in a comment": CLEAN.replace("\n", "\n; copied from D:\\runs\\\n"),
    "very long comment": CLEAN.replace("T = 4.0", "T = 4.0 ; " + "x" * 5000),
    "quotes": re.sub(r"= (.*)", r'= "\1" ; quoted', CLEAN),
    "single quotes": re.sub(r"= (.*)", r"= '\1'", CLEAN),
    "exponents": CLEAN.replace("= 100", "= 1E+2").replace("4.0", "40e-1"),
    "leading zeros": CLEAN.replace("= 1", "= 01"),
    "beta": CLEAN.replace("T = 4.0", "beta = 0.25"),
    "defaults spelled out": CLEAN + "measure_every = 10\n[model]\nh = -0.0\nsamples = 1\n",
    "a section for the size": CLEAN.replace("T = 4.0", "T = 9") + "[L=12]\nT = 4\n",
}

REFUSED = [
    ("T = 4.0", "T = 4,5", "model.T", "ambiguous"),
    ("T = 4.0", "T = 4.0 K", "model.T", '"K" is not'),
    ("T = 4.0", "T = nan", "model.T", "not a finite"),
    ("T = 4.0", "T = -1", "model.T", "out of range"),
    ("T = 4.0", "T = 4 4.0", "model.T", "repeated"),
    ("T = 4.0", "beta = 0", "model.beta", "heatbath"),
    ("L = 12", "L = 12.5", "lattice.L", "not a whole number"),
    ("L = 12", "L = 4294967308", "lattice.L", "out of range"),
    ("sweeps = 100", "sweeps = 10,000", "run.sweeps", "thousands"),
    ("sweeps = 100", "sweps = 100", "run.sweps", "nearest known key is run.sweeps"),
    ("seed = 7", "seed = -7", "run.seed", "out of range"),
    ("sweeps = 100", "sweeps = 9", "run.sweeps", "measure nothing"),
    ("seed = 7", "exchange_every = 5", "run.exchange_every", "no effect"),
]


def assert_refused(arguments, *phrases):
    before = sorted(Path().iterdir())
    done = ising(*arguments, expect=2)
    assert [phrase for phrase in phrases if phrase not in done.stderr] == [], done.stderr
    assert done.stdout == ""
    assert sorted(Path().iterdir()) == before


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    config = tmp_path_factory.mktemp("clean") / "clean.ini"
    config.write_text(CLEAN)
    ising(config, "-o", config.with_suffix(".h5"))
    return config


@pytest.mark.parametrize("kind", SAME)
def test_other_spellings_give_the_same_data(clean, kind):
    Path("c.ini").write_bytes(SAME[kind].encode())
    ising("c.ini")
    ising("compare", "data/c.h5", clean.with_suffix(".h5"))


def test_set_takes_the_same_spellings(clean):
    write_config("c.ini", L=8, T=9, sweeps=1, seed=1)
    settings = ["LATTICE.l = 012", "model.Beta='0.25'", "run.sweeps=1e2 # short", "run.seed=7\r"]
    ising("c.ini", *(f"--set={setting}" for setting in settings))
    ising("compare", "data/c_beta0.25_seed7_L12.h5", clean.with_suffix(".h5"))


@pytest.mark.parametrize(("line", "typed", "key", "cause"), REFUSED)
def test_bad_values_are_refused_in_a_file_and_in_set(clean, line, typed, key, cause):
    Path("c.ini").write_text(CLEAN.replace(line, typed))
    assert_refused(["c.ini"], f"c.ini:{CLEAN.splitlines().index(line) + 1}:", key, cause)
    assert_refused([clean, "--set", f"{key.split('.')[0]}.{typed}"], "--set", key, cause)


@pytest.mark.parametrize(
    ("content", "phrases"),
    [
        ((CLEAN + "seed = 8\n").encode(), ["run.seed", "repeated"]),
        ((CLEAN + "[model]\nbeta = 0.25\n").encode(), ["model.T", "model.beta", "exactly one"]),
        (CLEAN.replace("T = 4.0\n", "").encode(), ["model.T", "missing"]),
        (CLEAN.replace("[model]\n", "").encode(), ["lattice.T", "[model]"]),
        (b"", ["lattice.L", "missing"]),
        (CLEAN.encode("utf-16"), ["UTF-8"]),
        (b"#" * (2**20 + 1), ["at most"]),
    ],
    ids=["repeated", "T and beta", "no T", "wrong section", "empty", "UTF-16", "too large"],
)
def test_bad_files_are_refused(content, phrases):
    Path("c.ini").write_bytes(content)
    assert_refused(["c.ini"], "c.ini", *phrases)


def test_keys_that_do_nothing_yet_are_named():
    idle = {"L": [4, 6], "T": [4, 5], "snapshot_every": 101, "exchange_every": 111}
    config = write_config("c.ini", "[L=4]\nbeta = 1 2\n[L=6]\nT = 2 3\n", **idle)
    done = ising(config, "--dry-run")
    named = re.findall(r"warning: c.ini:\d+: ([\w.]+):", done.stderr)
    assert named == ["model.T", "output.snapshot_every", "run.exchange_every"]
    assert "T = 4" not in done.stdout
    assert not ising(config, "--dry-run", "--set=run.sweeps=101", "--set=lattice.L=4").stderr


def test_what_is_no_config_is_named_as_such(clean):
    assert_refused([clean.parent], "directory")
    assert_refused([clean.with_suffix(".h5")], "ising summary")
    assert_refused(["absent.ini"], "absent.ini", "No such file")
    assert_refused(["sumary", "a.h5"], "neither a command nor a config")


def test_paths_and_long_lists_survive_in_the_stored_config():
    temperatures = [round(4 + k / 997, 12) for k in range(150)]
    config = write_config('Ann\'s "实验" #1; $(x).ini', L=4, T=temperatures, sweeps=10)
    ising(config)
    output = Path("data", config.with_suffix(".h5"))
    with h5py.File(output) as file:
        assert list(file["T"]) == temperatures
        Path("stored.ini").write_text(file.attrs["config"], encoding="utf-8")
    assert "already finished" in ising("stored.ini").stderr


def manual_defaults():
    """The first word of each key's default in the manual's table."""
    manual = (ROOT / "docs/config.md").read_text()
    return dict(re.findall(r"^\| `([a-z]+\.\w+)` \| `?([\w.]*)", manual, re.MULTILINE))


def test_help_and_manual_list_the_same_keys_and_defaults():
    lines = dict(re.findall(r"^  ([a-z]+\.\w+) +(.*)", ising("--help").stdout, re.MULTILINE))
    manual = manual_defaults()
    assert list(lines) == list(manual)
    for key, line in lines.items():
        if key not in ("model.T", "model.beta", "output.file"):
            stated = re.search(r"\(([\w.]+)[^(]*\)$|; (required)", line)
            assert (stated[1] or stated[2]) == manual[key], key


def test_a_config_gets_the_defaults_of_the_manual():
    """With these fields, no one interval of flips can stand for `auto`."""
    shown = configparser.ConfigParser()
    shown.read_string(ising(write_config("c.ini", h=[0, 1], backend=None), "--dry-run").stdout)
    typed = {"h", *DEFAULTS} - {"backend"}
    dependent = {"start", "beta", "disorder_seed", "observables", "file", "checkpoint_seconds"}
    for label, default in manual_defaults().items():
        section, key = label.split(".")
        if key not in typed | dependent:
            assert shown[section][key] == default, label


def test_help_and_version():
    assert "--statistical" in ising("compare", "--help").stdout
    assert re.match(r"ising \d+\.\d+\.\d+ \(build [0-9a-f]{12}", ising("--version").stdout)
    assert_refused([], "Usage")


def test_output_that_cannot_be_written_fails():
    done = run("sh", "-c", '"$0" --version >/dev/full', ISING, expect=2)
    assert "standard output" in done.stderr
