"""scripts/regress.sh can fail."""

import os

import pytest

from support import ISING, ROOT, run, write_config


def regress(*arguments, expect=0):
    environment = {**os.environ, "ISING": str(ISING)}
    return run(ROOT / "scripts/regress.sh", *arguments, env=environment, expect=expect).stdout


@pytest.fixture
def golden(tmp_path):
    for name in ("first", "second"):
        write_config(tmp_path / f"{name}.ini", backend=None)
    regress("--rewrite", tmp_path)
    assert "2 golden files on cpu" in regress(tmp_path)
    return tmp_path


def test_other_bits_fail_by_name_until_rewritten(golden):
    untouched = (golden / "first.h5").read_bytes()
    write_config(golden / "second.ini", backend=None, seed=2)
    report = regress(golden, expect=1)
    assert "second.h5 on cpu" in report
    assert "first.h5 on" not in report
    regress("--rewrite", golden)
    regress(golden)
    assert (golden / "first.h5").read_bytes() == untouched


def test_a_missing_golden_file_fails(golden):
    (golden / "first.h5").unlink()
    assert "first.h5 on cpu" in regress(golden, expect=1)
