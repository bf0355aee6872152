"""scripts/sweep.sh, on this machine and against a real Slurm."""

import os
import re
import signal
import subprocess
from pathlib import Path

import h5py
import pytest

from slurm import cancel_all, private_slurm
from support import ISING, ROOT, ising, run, simulate, summary, wait_until, write_config

SWEEP = ROOT / "scripts/sweep.sh"
TEMPERATURES = [4.0, 4.5, 5.0]
ENDLESS = {"T": TEMPERATURES, "thermalize": 10**12, "checkpoint_seconds": 0.05}
AWKWARD = 'my "run\'s" $(touch injected) `touch injected` 100%a *é \\n'
CORES = os.sched_getaffinity(0)
needs_two_cores = pytest.mark.skipif(len(CORES) < 2, reason="there is only one core")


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


def write_script(path, text):
    path = Path(path).absolute()
    path.write_text(f"#!/bin/bash\n{text}\n")
    path.chmod(0o755)
    return str(path)


IS_SHARD = "$* == *--shard* && $* != *--dry-run*"


def wrap_program(environment, prelude):
    environment["REAL_ISING"] = str(ISING)
    environment["ISING"] = write_script("wrapper", f'{prelude}\nexec "$REAL_ISING" "$@"')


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


def test_each_worker_gets_its_own_gpu(sweep, environment):
    """A wrapper makes the program claim the CUDA back end, and notes each shard's device."""
    wrap_program(
        environment,
        '[[ $* != *--dry-run* ]] || { "$REAL_ISING" "$@" | sed s/\\"cpu\\"/\\"cuda\\"/; exit; }\n'
        'echo "${*: -1} $CUDA_VISIBLE_DEVICES" | grep ^./3 >>devices',
    )
    environment["CUDA_VISIBLE_DEVICES"] = "5,2,7"
    sweep(write_config("c.ini", T=TEMPERATURES, backend="cpu"))
    assert sorted(Path("devices").read_text().splitlines()) == ["0/3 5", "1/3 2", "2/3 7"]


def test_the_program_says_how_many_cores_there_are(sweep, environment):
    """Only it knows of a CPU quota."""
    environment["OMP_NUM_THREADS"] = "3"
    assert (
        "# usable cores: 3\n" in ising(write_config("c.ini"), "--dry-run", env=environment).stdout
    )
    del environment["OMP_NUM_THREADS"]
    wrap_program(environment, "[[ $* != *--dry-run* ]] || export OMP_NUM_THREADS=5")
    assert "5 of 5 shards, 5 at a time" in sweep(write_config("c.ini", replicas=9)).stderr


def cores_of_threads(process):
    return [os.sched_getaffinity(int(task)) for task in os.listdir(f"/proc/{process}/task")]


@needs_two_cores
def test_threads_that_write_are_not_bound_to_the_main_thread_s_core(environment):
    environment.update(OMP_PROC_BIND="true", OMP_NUM_THREADS="1")
    command = [ISING, write_config("c.ini", **ENDLESS), "--shard", "0/1", "--quiet"]
    with subprocess.Popen(command, env=environment) as process:
        try:
            wait_until(lambda: is_under_way(0) and len(cores_of_threads(process.pid)) > 1)
            assert len(os.sched_getaffinity(process.pid)) == 1
            assert CORES in cores_of_threads(process.pid)
        finally:
            process.kill()


def check_shards_are_not_bound_to_one_core(environment, binding, *options):
    wrap_program(environment, f"[[ {IS_SHARD} ]] && echo $$ >>processes")
    write_config("c.ini", **ENDLESS)
    command = [SWEEP, "c.ini", "--shards", "2", "--jobs", "2", *options]
    with subprocess.Popen(command, env={**environment, **binding}) as process:
        try:
            wait_until(lambda: is_under_way(0) and is_under_way(1))
            running = map(int, Path("processes").read_text().split())
            assert [os.sched_getaffinity(shard) for shard in running] == [CORES, CORES]
        finally:
            process.terminate()


@needs_two_cores
@pytest.mark.parametrize(
    "binding",
    [{"OMP_PROC_BIND": "true"}, {"OMP_PLACES": "threads"}, {"GOMP_CPU_AFFINITY": "0-1023"}],
)
def test_shards_are_not_bound_to_one_core(environment, binding):
    check_shards_are_not_bound_to_one_core(environment, binding)


def check_a_live_array_is_submitted_once(sweep, *options):
    write_config("c.ini", T=TEMPERATURES)
    submission = sweep("c.ini", "--slurm", "--no-wait", "--", "--hold", *options).stderr
    job = re.search(r"submitted .* as Slurm job (\d+);", submission)[1]
    assert f"job {job} is already working" in sweep("c.ini", "--slurm", "--no-wait").stderr
    assert "add --slurm" in sweep("c.ini", expect=2).stderr


class TestMockSlurm:
    """Job 42 is alive while the file `cluster` names where."""

    SBATCH = """echo >>submissions
        cluster=$(sed -n 's/.*--clusters=\\(\\w*\\).*/\\1/p' <<<"$*")
        echo "${cluster:-home}" >cluster
        [[ $* == *" --quiet "* || $* == *" -Q"* ]] || echo "42${cluster:+;$cluster}"
    """
    SQUEUE = """cluster=$(sed -n 's/.*--clusters=\\(\\w*\\).*/\\1/p' <<<"$*")
        cluster=${cluster:-$SLURM_CLUSTERS}
        [[ -z $cluster ]] || echo "CLUSTER: $cluster"
        [[ $* == *--jobs=42* && -e cluster ]] || exit 0
        [[ ${cluster:-home} == "$(<cluster)" ]] ||
            { echo "slurm_load_jobs error: Invalid job id specified" >&2; exit 1; }
        [[ -n ${!SQUEUE_*} ]] || echo "42_[0-2]"
    """

    @pytest.fixture(autouse=True)
    def commands(self, in_own_folder, environment):
        write_script("sbatch", self.SBATCH)
        write_script("squeue", self.SQUEUE)
        environment["PATH"] = f"{Path.cwd()}:{environment['PATH']}"
        write_config("c.ini", T=TEMPERATURES)

    @pytest.mark.parametrize("options", [[], ["--quiet"], ["--clusters=far", "-Q"]])
    def test_a_live_array_is_submitted_once_and_an_ended_one_again(
        self, sweep, environment, options
    ):
        environment.update(SQUEUE_PARTITION="other", SLURM_CLUSTERS="elsewhere")
        check_a_live_array_is_submitted_once(sweep, *options)
        assert Path("submissions").read_text() == "\n"
        Path("cluster").unlink()
        assert "submitted 3 of 3" in sweep("c.ini", "--slurm", "--no-wait").stderr

    @pytest.mark.parametrize(
        "reply", ["true", "echo 'Socket timed out on send/recv' >&2; exit 1", "kill $$"]
    )
    def test_a_job_of_unknown_number_is_not_taken_for_ended(self, sweep, reply):
        write_script("sbatch", f"echo >>submissions; {reply}")
        for _ in range(2):
            assert "remove data/c.sweep/job" in sweep("c.ini", "--slurm", expect=2).stderr
        assert Path("submissions").read_text() == "\n"

    def test_a_refused_job_can_be_submitted_again(self, sweep):
        write_script("sbatch", "echo 'Welcome'; echo 'invalid partition' >&2; exit 1")
        assert "invalid partition" in sweep("c.ini", "--slurm", expect=2).stderr
        write_script("sbatch", f"echo 'Welcome'; {self.SBATCH}")
        check_a_live_array_is_submitted_once(sweep)


@pytest.fixture(scope="module")
def slurm():
    with private_slurm() as slurm_environment:
        yield slurm_environment


@pytest.mark.slurm
class TestSlurm:
    @pytest.fixture
    def environment(self, slurm):
        yield {**slurm, "ISING": str(ISING)}
        cancel_all(slurm)

    @pytest.mark.parametrize(
        ("variable", "options"),
        [(f"SQUEUE_{name}", []) for name in ("PARTITION", "NAMES", "ACCOUNT", "STATES")]
        + [(None, ["--quiet"]), (None, ["-Q"])],
    )
    def test_a_live_array_is_submitted_once(self, sweep, environment, slurm, variable, options):
        if variable:
            environment[variable] = "running"
        check_a_live_array_is_submitted_once(sweep, *options)
        assert len(run("squeue", "--noheader", env=slurm).stdout.splitlines()) == 1

    def test_a_trial_submits_nothing_and_sbatch_may_wait(self, sweep):
        write_config("c.ini")
        assert "to start at" in sweep("c.ini", "--slurm", "--", "--test-only").stderr
        assert "all 1 shards are finished" in sweep("c.ini", "--slurm", "--", "--wait").stderr

    @needs_two_cores
    def test_shards_are_not_bound_to_one_core(self, environment):
        check_shards_are_not_bound_to_one_core(environment, {"OMP_PROC_BIND": "true"}, "--slurm")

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
        wrap_program(
            environment,
            "[[ $SLURM_JOB_ID && ! $SLURM_RESTART_COUNT ]] &&\n"
            '    set -- "$@" --set=run.time_limit=0.01\n'
            f'[[ {IS_SHARD} ]] && echo "$SLURM_RESTART_COUNT" >>restarts',
        )
        settings = {"L": 32, "T": [4, 5], "sweeps": 20_000}
        sweep(write_config("c.ini", **settings), "--slurm")
        assert Path("restarts").read_text().split() == ["1", "1"]
        assert_equal_to_whole_run(shards(), **settings)
