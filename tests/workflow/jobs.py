"""A study's jobs as the real rules define them, planned and run in this process, which is far quicker."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from snakemake.api import SnakemakeApi
from snakemake.settings.enums import Quietness
from snakemake.settings.types import DAGSettings, OutputSettings, ResourceSettings

from gecflow.cli.stage import run_stage
from gecflow.study.plan.plan import Plan
from gecflow.study.receipts import present_facts

CONFIG = Path("config/config.yaml")


@dataclass
class Job:
    words: list[str]  # the stage and its arguments
    outputs: list[Path]
    follows: set[str]
    # All that makes it run again, other than a job before it: its parameters, its list of inputs and its receipt.
    cause: object


def jobs_of_study():
    """Those of the current folder, by the names of their logs, each after the jobs that it needs."""
    plan = Plan(CONFIG)
    with SnakemakeApi(OutputSettings(quiet={Quietness.ALL}, dryrun=True)) as api:
        workflow = api.workflow(ResourceSettings(cores=1), snakefile=Path("Snakefile"))
        workflow.dag(DAGSettings())
        workflow = workflow._workflow
        workflow._prepare_dag(forceall=True, ignore_incomplete=True, lock_warn_only=True, nolock=True)
        workflow._build_dag()
        dag, jobs = workflow.dag, {}
        for job in (job for level in dag.toposorted() for job in level if job.log):
            words = shlex.split(job.shellcmd.partition(" 2>&1")[0])[2:]
            cause = list(job.params), sorted(map(str, job.input)), present_facts(plan, *words)
            jobs[_name(job)] = Job(words, list(map(Path, job.output)), set(map(_name, dag.dependencies[job])), cause)
    return jobs


def replanned(before, after):
    """The jobs that a rerun would run."""
    names = set()
    for name, job in after.items():
        if name not in before or before[name].cause != job.cause or job.follows & names:
            names.add(name)
    return names


def run_jobs(jobs, leave_out=("page", "track"), plan=None):
    plan = plan or Plan(CONFIG)
    for job in jobs:
        if job.words[0] not in leave_out:
            run_stage(plan, *job.words)
    return plan


def run_study(leave_out=("page", "track")):
    return run_jobs(jobs_of_study().values(), leave_out)


def _name(job):
    return re.fullmatch(r"logs/[^/]+/(.+)\.log", job.log[0])[1]
