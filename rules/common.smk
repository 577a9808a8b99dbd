"""Loads and checks the study, and defines what all rules share."""

import os
import re
import shlex
import sys
from hashlib import sha256
from pathlib import Path

from filelock import FileLock, Timeout

# A checkout runs its own code, whichever gecflow is installed.
OWN_CODE = Path(str(workflow.current_basedir)).parent / "workflow"
sys.path.insert(0, str(OWN_CODE))

from gecflow.corpora.download import missing_restricted_files
from gecflow.datastore import KEYS_FILE
from gecflow.errors import GecflowError
from gecflow.manifest import MANIFEST
from gecflow.models.fairseq import environment as fairseq_environment
from gecflow.study.config.loading import file_for_module
from gecflow.study.estimates import Estimates
from gecflow.study.gpus import uses_gpu
from gecflow.results.layout import DATA, FIGURE_SUFFIXES, MLFLOW_DATABASE, OVERVIEW_TABLES, TABLE_SUFFIXES, with_suffixes
from gecflow.study.plan.plan import Plan
from gecflow.results.materials.seeds import seed_of
from gecflow.study.units import datasets_to_make, finished_elsewhere
from gecflow.study.versions import signature


def stop(message):
    sys.exit(f"gecflow: error: {message}")


def one_of(names):
    """A wildcard constraint."""
    return "|".join(map(re.escape, names)) or "(?!)"


def without_braces(paths):
    """Snakemake would take braces in a user's file name for a wildcard. The job's receipt watches such a file alone."""
    return [path for path in paths if "{" not in str(path)]


def log_of(*names):
    return f"logs/{study.name}/{'/'.join(names)}.log"


def needs(gigabytes, hours, gpu=False, stage=None):
    """A job's resources at the papers' sizes, as docs/clusters.md estimates them. A retry asks for more.

    A small study asks for less memory. gecflow's rules give their `stage`, and a rule of your own may give `gpu`.
    """

    def gpus(wildcards):
        if stage:
            return int(uses_gpu(plan, stage, *wildcards))
        return int(study.device != "cpu" and (gpu(wildcards) if callable(gpu) else gpu))

    return {
        "mem_mb": lambda wildcards, attempt: 1000 * min(gigabytes, most_gigabytes) * attempt,
        "runtime": lambda wildcards, attempt: 60 * hours * attempt,
        "gpu": gpus,
    }


def hashed(text):
    """For a parameter that may hold a password, since DVC pushes Snakemake's metadata."""
    return sha256(text.encode()).hexdigest()


def stop_unless_ready():
    try:
        run_lock.acquire(blocking=False)
    except Timeout:
        stop(f"the study {study.name} is already running in this folder")
    if missing := missing_restricted_files(plan.used_corpora(), DATA):
        stop("\n".join(["these corpora need an agreement or a login:", *missing]))


def study_file():
    """There is no `configfile:` line, because Snakemake would merge another study into the demo."""
    if config and not workflow.modifier.is_main_snakefile():
        return file_for_module(config)
    files = list(dict.fromkeys(workflow.overwrite_configfiles)) or ["config/config.yaml"]
    if len(files) > 1 or set(workflow.config_settings.config) - {"rerun"}:
        stop("a study is exactly one file: give one --configfile, and edit that instead of using --config")
    return Path(files[0])


def to_make(runs):
    """A wildcard constraint. No rule makes a unit that was finished elsewhere, so its statistics are plain inputs."""
    return one_of(run for run in runs if run not in kept_units)


try:
    plan = Plan(study_file())
    committed_units = finished_elsewhere(plan)
    kept_units = [] if workflow.config_settings.config.get("rerun") else committed_units
    estimates = Estimates(plan, cores=workflow.resource_settings.cores or 1)
    most_gigabytes = estimates.most_gigabytes()
except (GecflowError, OSError) as error:
    stop(error)
study, layout = plan.study, plan.layout
# Jobs find their study through the shell's prefix, which all of a workflow's modules share.
if vars(workflow).setdefault("gecflow_study", study) != study:
    stop("a workflow can use gecflow's rules for one study only")

# In place of Snakemake's lock, which outlives a killed run and must then be removed by hand.
run_lock = FileLock(layout.lock("run"), thread_local=False)

ENVIRONMENT = "../envs/main.yaml" if study.device == "cpu" else "../envs/gpu.yaml"
if "{" in str(OWN_CODE):  # Snakemake would take the file's whole path for a template
    if workflow.deployment_settings.deployment_method:
        stop("Snakemake cannot build environments in a folder whose path has braces; rename the folder")
    ENVIRONMENT = None
python = "python" if workflow.deployment_settings.deployment_method else sys.executable
environment = {
    "PYTHONPATH": os.pathsep.join(filter(None, [str(OWN_CODE), os.environ.get("PYTHONPATH")])),
    "GECFLOW_STUDY": str(plan.file),
    "HF_HUB_DISABLE_TELEMETRY": "1",
    # Keeps glibc from handing large tensors back to the kernel only to fault them in again.
    "MALLOC_MMAP_THRESHOLD_": str(2**30),
    "MALLOC_TRIM_THRESHOLD_": str(2**31),
}
exports = " ".join(f"{name}={shlex.quote(value)}" for name, value in environment.items())
prefix = f'set -euo pipefail; export {exports}; gecflow() ( exec {shlex.quote(python)} -m gecflow "$@" ); '
# Snakemake takes the prefix for a template, and a path may have braces.
shell.prefix("{prefix}")

# A database that was here and has been deleted is filled again.
if Path(log_of("track")).exists() and not (os.environ.get("MLFLOW_TRACKING_URI") or MLFLOW_DATABASE.exists()):
    layout.tracked.unlink(missing_ok=True)


wildcard_constraints:
    experiment=one_of(study.experiments),
    model=to_make(plan.all_runs()),
    set=one_of(study.sets),
    dataset=one_of(datasets_to_make(plan, kept_units)),
    store=one_of(study.datastores),
    span=r"\d+-\w+",
    shard=r"\d+",
