"""A private one-node Slurm on loopback, from Debian's packages, without cgroups or systemd."""

import contextlib
import getpass
import os
import socket
import subprocess
import tempfile
from pathlib import Path

from support import run, wait_until

SETTINGS = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={controller_port}
SlurmdPort={node_port}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket,cred_expire=10
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
ReturnToService=2
NodeName={host} NodeAddr=127.0.0.1 CPUs=2
PartitionName=test Nodes={host} Default=YES State=UP
"""


def free_ports(count):
    with contextlib.ExitStack() as stack:
        servers = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
        return [stack.enter_context(server).getsockname()[1] for server in servers]


@contextlib.contextmanager
def daemon(environment, *command):
    with subprocess.Popen(command, env=environment) as process:
        try:
            yield
        finally:
            process.terminate()


def cancel_all(environment):
    run("scancel", "--partition=test", env=environment)
    wait_until(lambda: not run("squeue", "--noheader", env=environment).stdout)


@contextlib.contextmanager
def private_slurm():
    """Yields the environment in which Slurm's commands reach this Slurm and no other."""
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm")))
        folder.chmod(0o755)
        (folder / "spool").mkdir()
        (folder / "munge.key").write_bytes(os.urandom(128))
        (folder / "munge.key").chmod(0o600)
        controller_port, node_port = free_ports(2)
        (folder / "slurm.conf").write_text(
            SETTINGS.format(
                host=socket.gethostname().split(".")[0],
                user=getpass.getuser(),
                folder=folder,
                controller_port=controller_port,
                node_port=node_port,
            )
        )
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("SLURM_", "SBATCH_", "SQUEUE_", "SCANCEL_", "SINFO_"))
        }
        environment["SLURM_CONF"] = str(folder / "slurm.conf")
        environment["PATH"] += ":/usr/sbin"

        def ask(*command):
            return run(*command, env=environment, expect=None).stdout.strip()

        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed", "log")]
        socket_option = f"--socket={folder}/munge.socket"
        stack.enter_context(daemon(environment, "munged", "--foreground", socket_option, *files))
        wait_until((folder / "munge.socket").exists)
        stack.enter_context(daemon(environment, "slurmctld", "-D"))
        stack.enter_context(daemon(environment, "slurmd", "-D"))
        wait_until(lambda: ask("sinfo", "--noheader", "--format=%T") == "idle")
        try:
            yield environment
        finally:
            cancel_all(environment)
