"""scripts/sweep.sh, on this machine and against a real Slurm."""

import os
import re
import signal
import subprocess
from pathlib import Path

import h5py
import pytest

from slurm import private_slurm
from support import ISING, ROOT, ising, run, simulate, summary, wait_until, write_config

SWEEP = ROOT / "scripts/sweep.sh"
TEMPERATURES = [4.0, 4.5, 5.0]
ENDLESS = {"T": TEMPERATURES, "thermalize": 10**12, "checkpoint_seconds": 0.05}
AWKWARD = 'my "run\'s" $(touch injected) `touch injected` 100%a *é'


@pytest.fixture
def environment():
    return {**os.environ, "ISING": str(ISING)}


@pytest.fixture
def sweep(environment):
    return lambda *arguments, expect=0: run(SWEEP, *arguments, env=environment, expect=expect)


def shards(pattern="*"):
    return sorted(Path("data").glob(f"{pattern}_shard*.h5"))


def stamps():
    return {path.name: path.stat().st_mtime_ns for path in shards()}


def assert_equal_to_whole_run(files, **settings):
    ising("collect", *files, "-o", "collected.h5", "--overwrite")
    ising("compare", "collected.h5", simulate("whole.h5", "--overwrite", **settings))


def is_under_way(shard):
    return any(path.is_file() for path in Path("data").glob(f"*_shard{shard}*/checkpoint*"))


def test_a_sweep_over_sizes_equals_the_whole_runs(sweep):
    write_config("c.ini", L=[6, 8], T=TEMPERATURES)
    done = sweep("c.ini", "--shards", 3, "--jobs", 2)
    assert done.stdout == ising("summary", *shards()).stdout
    for side in (6, 8):
        assert_equal_to_whole_run(shards(f"c_L{side}"), L=side, T=TEMPERATURES)


def test_there_are_no_more_shards_than_chains_unless_asked_for(sweep):
    write_config("c.ini", T=[4, 5])
    sweep("c.ini", "--jobs", 4)
    assert [path.name for path in shards()] == ["c_shard0of2.h5", "c_shard1of2.h5"]
    sweep("c.ini", "--shards=5", "-o", "data/five.h5")
    assert len(summary(*shards("five"))) == 2


def test_running_again_finishes_only_what_is_missing_with_the_drawn_seed(sweep):
    write_config("c.ini", T=TEMPERATURES, seed=None)
    sweep("c.ini", "--shards", 3)
    before = stamps()
    Path("data/c_shard1of3.h5").unlink()
    assert "running 1 of 3 shards" in sweep("c.ini").stderr
    assert [name for name, stamp in stamps().items() if stamp != before[name]] == ["c_shard1of3.h5"]
    seed = int(Path("data/c.sweep/seed").read_text())
    assert_equal_to_whole_run(shards(), T=TEMPERATURES, seed=seed)
    ising("collect", *shards(), "-o", "data/c.h5")
    assert "running" not in sweep("c.ini").stderr
    sweep("c.ini", "-o", "data/other.h5")
    with h5py.File(shards("other")[0]) as other:
        assert other.attrs["seed"] != seed


def test_more_sweeps_extend_and_other_physics_needs_overwrite(sweep):
    write_config("c.ini", T=TEMPERATURES)
    sweep("c.ini", "--shards", 2)
    write_config("c.ini", T=TEMPERATURES, sweeps=200)
    sweep("c.ini")
    assert_equal_to_whole_run(shards(), T=TEMPERATURES, sweeps=200)
    before = stamps()
    write_config("c.ini", T=TEMPERATURES, seed=2)
    assert "run.seed" in sweep("c.ini", expect=2).stderr
    assert stamps() == before
    sweep("c.ini", "--overwrite")
    assert_equal_to_whole_run(shards(), T=TEMPERATURES, seed=2)


def check_a_failed_shard_is_named(sweep, *options):
    write_config("c.ini", T=TEMPERATURES)
    Path("data").mkdir()
    Path("data/c_shard1of3.h5").write_text("some other file")
    failure = sweep("c.ini", "--shards", 3, *options, expect=2)
    assert "failed shards: 1/3\n" in failure.stderr
    assert "c_shard1of3.h5" in failure.stderr
    assert failure.stdout == ""
    Path("data/c_shard1of3.h5").unlink()
    retry = sweep("c.ini", *options).stderr
    assert "shard 1/3 failed last time" in retry
    assert " 1 of 3 shards" in retry
    assert_equal_to_whole_run(shards(), T=TEMPERATURES)


def check_names_stay_text(sweep, *options):
    write_config(f"{AWKWARD}.ini", T=9)
    sweep(f"{AWKWARD}.ini", "--set", "model.T=4 5", "-o", f"{AWKWARD}/a;b#c.h5", *options)
    assert [row["T"] for row in summary(*Path(AWKWARD).glob("a;b#c_shard*.h5"))] == [4, 5]
    assert sorted(os.listdir()) == [AWKWARD, f"{AWKWARD}.ini"]


def test_a_failed_shard_is_named(sweep):
    check_a_failed_shard_is_named(sweep)


def test_names_stay_text(sweep):
    check_names_stay_text(sweep)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "no config"),
        (["absent.ini"], "absent.ini"),
        (["c.ini", "--shards", "0"], "--shards"),
        (["c.ini", "--time=5"], "after --"),
        (["c.ini", "--", "--time=5"], "--slurm"),
        (["c.ini", "--set", "run.sweps=1"], "sweps"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(sweep, arguments, cause):
    write_config("c.ini")
    assert cause in sweep(*arguments, expect=2).stderr
    assert os.listdir() == ["c.ini"]


def test_another_number_of_shards_is_refused(sweep):
    write_config("c.ini", T=TEMPERATURES)
    sweep("c.ini", "--shards", 2)
    assert "begun with --shards 2" in sweep("c.ini", "--shards", 3, expect=2).stderr


def test_a_signal_saves_and_a_second_sweep_is_refused(sweep, environment):
    write_config("c.ini", **ENDLESS)
    command = [SWEEP, "c.ini", "--shards", "3", "--jobs", "2"]
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as first:
        try:
            wait_until(lambda: is_under_way(0) and is_under_way(1))
            assert "another sweep" in sweep("c.ini", expect=2).stderr
        finally:
            first.send_signal(signal.SIGTERM)
        assert "stopped and saved: 0/3 1/3 2/3" in first.communicate()[1]
    assert first.returncode == 75


def test_each_worker_gets_its_own_gpu(sweep, environment, tmp_path):
    """A wrapper makes the program claim the CUDA back end, and notes each shard's device."""
    wrapper = tmp_path / "wrapper"
    wrapper.write_text(
        '#!/bin/bash\n[[ $* != *--dry-run* ]] || echo "# back end: cuda"\n'
        '[[ $* != *--shard* ]] || echo "${*: -1} $CUDA_VISIBLE_DEVICES" >>devices\n'
        'exec "$REAL_ISING" "$@"\n'
    )
    wrapper.chmod(0o755)
    environment.update(ISING=str(wrapper), REAL_ISING=str(ISING), CUDA_VISIBLE_DEVICES="5,2,7")
    sweep(write_config("c.ini", T=TEMPERATURES, backend="cpu"))
    assert sorted(Path("devices").read_text().splitlines()) == ["0/3 5", "1/3 2", "2/3 7"]


@pytest.fixture(scope="module")
def slurm():
    with private_slurm() as slurm_environment:
        yield slurm_environment


@pytest.mark.slurm
class TestSlurm:
    @pytest.fixture
    def environment(self, slurm):
        return {**slurm, "ISING": str(ISING)}

    def test_a_failed_shard_is_named(self, sweep):
        check_a_failed_shard_is_named(sweep, "--slurm")

    def test_names_stay_text(self, sweep):
        check_names_stay_text(sweep, "--slurm")

    def test_a_task_saves_before_its_time_limit_and_requeues_itself(self, sweep, environment):
        write_config("c.ini", **ENDLESS, seed=None)
        submission = sweep("c.ini", "--slurm", "--no-wait", "--shards", 1, "--", "--time=2")
        job = re.search(r"Slurm job (\d+)", submission.stderr)[1]

        def state():
            return run("scontrol", "show", "job", job, env=environment).stdout

        wait_until(lambda: "Restarts=1" in state() and "JobState=RUNNING" in state(), timeout=240)
        log = Path("data/c.sweep/shard0.log")
        wait_until(lambda: "resum" in log.read_text().lower())
        assert "TIME LIMIT" not in log.read_text()
        assert "already working" in sweep("c.ini", "--slurm", "--no-wait").stderr
        assert "add --slurm" in sweep("c.ini", expect=2).stderr

        run("scancel", job, env=environment)
        wait_until(lambda: "JobState=CANCELLED" in state())
        assert Path("data/c.sweep/shard0.status").read_text().startswith("75 ")

    def test_requeued_tasks_end_with_the_whole_run(self, sweep, environment):
        """The first start of each task is cut short by run.time_limit, which also exits 75."""
        wrapper = Path("wrapper")
        wrapper.write_text(
            "#!/bin/bash\n"
            "[[ $SLURM_JOB_ID && ! $SLURM_RESTART_COUNT ]] && limit=--set=run.time_limit=0.01\n"
            'echo "$SLURM_RESTART_COUNT" >>restarts\nexec "$REAL_ISING" "$@" $limit\n'
        )
        wrapper.chmod(0o755)
        environment.update(ISING=str(wrapper.absolute()), REAL_ISING=str(ISING))
        settings = {"L": 32, "T": [4, 5], "sweeps": 20_000}
        sweep(write_config("c.ini", **settings), "--slurm")
        assert Path("restarts").read_text().split() == ["1", "1"]
        assert_equal_to_whole_run(shards(), **settings)
