import os

import pytest

pytest.register_assert_rewrite("support")

# Parallel tests already fill the cores, and OpenMP teams that share cores spin on each other.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    """Every test runs in its tmp_path, so that relative paths and default outputs land there."""
    monkeypatch.chdir(tmp_path)
