"""A one-node Slurm on loopback, with all its state in one folder."""

import getpass
import os
import shutil
import subprocess
import time
from contextlib import ExitStack, contextmanager

from tests.workflow.servers import free_port
from tests.workflow.studies import ENVIRONMENT

PROGRAMS = ("munged", "slurmctld", "slurmd", "sbatch", "srun")


@contextmanager
def one_node_slurm(folder):
    """Yields the variables that lead Slurm's commands to it. The node claims much memory and two GPUs."""
    user = getpass.getuser()
    settings = {
        "ClusterName": "test",
        "SlurmctldHost": "localhost(127.0.0.1)",
        "SlurmctldPort": free_port(),
        "SlurmdPort": free_port(),
        "CommunicationParameters": "NoInAddrAny,NoCtldInAddrAny",
        "SlurmUser": user,
        "SlurmdUser": user,
        "AuthInfo": f"socket={folder}/munge",
        "StateSaveLocation": folder,
        "SlurmdSpoolDir": folder / "spool",
        "SlurmctldPidFile": folder / "slurmctld.pid",
        "SlurmdPidFile": folder / "slurmd.pid",
        "SlurmctldLogFile": folder / "slurmctld.log",
        "SlurmdLogFile": folder / "slurmd.log",
        "JobCompType": "jobcomp/filetxt",
        "JobCompLoc": folder / "completed",
        "ProctrackType": "proctrack/linuxproc",
        "MpiDefault": "none",
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_Core_Memory",
        "SchedulerParameters": "batch_sched_delay=0,sched_interval=1",
        "SlurmdParameters": "config_overrides",
        "MinJobAge": 43200,  # with no accounting database, squeue must remember finished jobs
        "NodeName": "node NodeAddr=127.0.0.1 NodeHostname=localhost CPUs=2 RealMemory=1000000 Gres=gpu:2",
        "GresTypes": "gpu",
    }
    partitions = "PartitionName=cpu Nodes=node Default=YES State=UP\nPartitionName=gpu Nodes=node State=UP\n"
    (folder / "slurm.conf").write_text("".join(f"{name}={value}\n" for name, value in settings.items()) + partitions)
    # Slurm takes any two device files for GPUs.
    (folder / "gres.conf").write_text("Name=gpu File=/dev/zero\nName=gpu File=/dev/full\n")
    (folder / "key").write_bytes(os.urandom(128))
    (folder / "key").chmod(0o600)
    variables = {"SLURM_CONF": str(folder / "slurm.conf"), "PATH": f"{folder}{os.pathsep}{ENVIRONMENT['PATH']}"}
    # Inside a job Snakemake drops SLURM_CONF, and srun would then look for another cluster.
    (folder / "srun").write_text(f'#!/bin/sh\nSLURM_CONF={folder}/slurm.conf exec {shutil.which("srun")} "$@"\n')
    (folder / "srun").chmod(0o700)
    munge_files = [f"--{name}-file={folder / name}" for name in ("key", "pid", "seed")]
    with ExitStack() as stack:

        def start(*command, ready):
            log = stack.enter_context(open(folder / f"{command[0]}.out", "w"))
            daemon = stack.enter_context(subprocess.Popen(command, env=os.environ | variables, stdout=log, stderr=log))
            stack.callback(daemon.terminate)
            deadline = time.monotonic() + 60
            while not ready():
                assert daemon.poll() is None and time.monotonic() < deadline, (folder / f"{command[0]}.out").read_text()
                time.sleep(0.2)

        def says(word, *command):
            return lambda: (
                word in subprocess.run(command, env=os.environ | variables, capture_output=True, text=True).stdout
            )

        start(
            "munged",
            "--foreground",
            "--force",
            f"--socket={folder}/munge",
            *munge_files,
            ready=(folder / "munge").exists,
        )
        start("slurmctld", "-D", ready=says("UP", "scontrol", "ping"))
        start("slurmd", "-D", "-N", "node", ready=says("idle\n", "sinfo", "--noheader", "--format=%T"))
        yield variables
