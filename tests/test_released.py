"""Files of release 1.0.0 open, summarise, resume and extend, to the bits that it gives."""

import csv
import json
import shutil
from pathlib import Path

import pytest

from released import (
    DISORDER,
    FINISHED,
    FOLDER,
    LONGER,
    UNFINISHED,
    arguments_of,
    digests,
    disorder_digests,
    paths_of,
    shard,
)
from runs import parts_of
from support import ising, summary

RELEASED = json.loads((FOLDER / "digests.json").read_text())


@pytest.fixture(autouse=True)
def own_copy(tmp_path):
    shutil.copytree(FOLDER, tmp_path, dirs_exist_ok=True)


def assert_as_released(path, released):
    """Later builds may store more datasets than the release did."""
    assert digests(path, RELEASED[released]) == RELEASED[released]


@pytest.mark.parametrize("name", FINISHED)
def test_a_finished_file_is_read_whole(name):
    ising("collect", f"{name}.h5", "-o", "copy.h5")
    assert_as_released("copy.h5", f"finished/{name}.h5")
    ising("compare", f"{name}.h5", "copy.h5")


@pytest.mark.parametrize("name", [*FINISHED, *UNFINISHED, "sweep"])
def test_the_summary_has_the_released_values(name):
    """Errors and verdicts are left out: better ones may replace them."""
    released = csv.DictReader(Path(f"{name}.csv").read_text().splitlines())
    for ours, theirs in zip(summary(*paths_of(name)), released, strict=True):
        values = {
            column: float(text)
            for column, text in theirs.items()
            if text and column not in ("tau", "status") and not column.endswith("_err")
        }
        assert {column: ours[column] for column in values} == pytest.approx(values, nan_ok=True)


@pytest.mark.parametrize("name", UNFINISHED)
def test_an_unfinished_run_resumes(name):
    assert "resuming from sweep" in ising(*arguments_of(name)).stderr
    assert_as_released(f"{name}.h5", f"finished/{name.split('-')[0]}.h5")
    assert not parts_of(f"{name}.h5").exists()


@pytest.mark.parametrize("name", [*FINISHED, *UNFINISHED])
def test_a_run_extends(name):
    assert "resuming from sweep" in ising(*arguments_of(name), *LONGER).stderr
    assert_as_released(f"{name}.h5", f"extended/{name.split('-')[0]}.h5")


def test_an_unfinished_shard_resumes_and_joins_the_others():
    ising(*shard(3))
    ising("collect", *Path().glob("sweep_L5_*"), "-o", "joined.h5")
    assert_as_released("joined.h5", "finished/sweep_L5.h5")


@pytest.mark.parametrize("index", range(len(DISORDER)))
def test_the_disorder_generator_has_its_released_bits(index):
    assert disorder_digests(DISORDER[index]) == RELEASED["disorder"][index]
