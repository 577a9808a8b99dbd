"""Loads and checks the study, and defines what all rules share."""

import os
import shlex
import sys
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

# A checkout runs its own code, whichever gecflow is installed.
OWN_CODE = Path(str(workflow.current_basedir)).parent / "workflow"
sys.path.insert(0, str(OWN_CODE))

from gecflow.errors import GecflowError
from gecflow.files import remove
from gecflow.report.closing import closing_lines, warning_lines
from gecflow.report.jobs import everything, tables
from gecflow.study.config.loading import file_for_module
from gecflow.study.plan.experiment_jobs import unit
from gecflow.study.plan.job import from_title, title
from gecflow.study.plan.plan import Plan
from gecflow.study.plan.schedule import NamedFiles
from gecflow.study.plan.sizes import most_gigabytes
from gecflow.study.plan.stamps import Stamps
from gecflow.study.running.gpus import gpus_needed, scores_with_model
from gecflow.study.running.request import Request, Tickets
from gecflow.study.upgrade import refuse_older_results


def stop(message):
    sys.exit(f"gecflow: error: {message}")


def study_file():
    """There is no `configfile:` line, because Snakemake would merge another study into the demo."""
    if config and not workflow.modifier.is_main_snakefile():
        return file_for_module(config)
    paths = list(dict.fromkeys(workflow.overwrite_configfiles)) or ["config/config.yaml"]
    if len(paths) > 1 or set(workflow.config_settings.config) - {"rerun"}:
        stop("a study is exactly one file: give one --configfile, and edit that instead of using --config")
    return Path(paths[0])


def is_forced(job):
    """Snakemake can force only the jobs in its graph, and a current job is not there unless we add it."""
    asked, rule = workflow.dag_settings, RULE_OF_STAGE[job[0]]
    if workflow.config_settings.config.get("rerun") and stamps.came_through_git(job):
        return True
    named = [*asked.forcerun, *(asked.targets if asked.forcetargets else ())]
    # A workflow that uses these rules as a module gives their names a prefix.
    return asked.forceall or any(one == rule or one.endswith(f"_{rule}") or files.writes(job, Path(one)) for one in named)


def tickets_for(wanted):
    """With the working folder, since Snakemake always runs a target that has no input."""
    try:
        return [".", *tickets.for_target(wanted)]
    except GecflowError as error:
        stop(error)


def whole_study(wildcards):
    return tickets_for(request.everything)


def needs(gigabytes, hours):
    """A job's resources at the papers' sizes, as docs/clusters.md estimates them.

    A small study asks for less memory, and a retry for more of both.
    """
    return {
        "mem_mb": lambda wildcards, attempt: 1000 * min(gigabytes, MOST_GIGABYTES) * attempt,
        "runtime": lambda wildcards, attempt: 60 * hours * attempt,
        "gpu": lambda wildcards: gpus_needed(plan, *from_title(wildcards.job)),
    }


def threads_of(wildcards):
    stage, name, *more = from_title(wildcards.job)
    if stage == "score" and not scores_with_model(plan, name, *more):
        return 1
    return 1 if stage == "dataset" and study.datasets[name].make != "corrupt" else study.threads


def take_lock():
    try:
        run_lock.acquire(blocking=False)
    except Timeout:
        stop(f"the study {study.name} is already running in this folder")
    for folder in set(request.folder.parent.iterdir()) - {request.folder}:
        remove(folder)


def show_results():
    """Snakemake runs no module's `onsuccess`, so a workflow that uses these rules as a module calls this in its own."""
    try:
        after = Plan(plan.file)
        if due := request.still_due(Stamps(after)):
            job, reason = next(iter(due.items()))
            stop(f"something changed during the run ({title(job)}: {reason}); give the same command again")
    except GecflowError as error:
        stop(error)
    print(*closing_lines(after), sep="\n", file=sys.stderr)


def show_warnings():
    print(*warning_lines(plan), sep="\n", file=sys.stderr)


# A cluster starts Snakemake anew for each job, and that must find the same tickets.
if workflow.is_main_process:
    os.environ["GECFLOW_RUN"] = uuid4().hex[:8]


envvars:
    "GECFLOW_RUN",


try:
    plan = Plan(study_file())
    refuse_older_results(plan)
    study, stamps = plan.study, Stamps(plan)
    request = Request(folder=plan.layout.runs / os.environ["GECFLOW_RUN"], everything=everything(stamps))
    tickets, files = Tickets(stamps, request, is_forced), NamedFiles(stamps, request.everything)
    MOST_GIGABYTES = most_gigabytes(plan)
except (GecflowError, OSError) as error:
    stop(error)

# In place of Snakemake's lock, which outlives a killed run and must then be removed by hand.
run_lock = FileLock(plan.layout.lock("run"), thread_local=False)

ENVIRONMENT = "../envs/main.yaml" if study.device == "cpu" else "../envs/gpu.yaml"
if "{" in str(OWN_CODE):  # Snakemake would take the file's whole path for a template
    if workflow.deployment_settings.deployment_method:
        stop("Snakemake cannot build environments in a folder whose path has braces; rename the folder")
    ENVIRONMENT = None
variables = {
    "PYTHONPATH": os.pathsep.join(filter(None, [str(OWN_CODE), os.environ.get("PYTHONPATH")])),
    "HF_HUB_DISABLE_TELEMETRY": "1",
    # Keeps glibc from handing large tensors back to the kernel only to fault them in again.
    "MALLOC_MMAP_THRESHOLD_": str(2**30),
    "MALLOC_TRIM_THRESHOLD_": str(2**31),
}
python = "python" if workflow.deployment_settings.deployment_method else sys.executable
GECFLOW_STAGE = shlex.join(
    ["env", *map("=".join, variables.items()), python, "-m", "gecflow", "stage"]
    + ["--config", str(plan.file), "--request", str(request.folder)]
)
