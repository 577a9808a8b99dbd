"""Loads and checks the study, and defines what all rules share."""

import os
import re
import shlex
import sys
from hashlib import sha256
from pathlib import Path

from filelock import FileLock, Timeout

# A checkout runs its own code, whichever gecflow is installed.
OWN_CODE = Path(workflow.basedir, "workflow")
sys.path.insert(0, str(OWN_CODE))

from gecflow.corpora.download import missing_restricted_files
from gecflow.datastore import KEYS_FILE
from gecflow.errors import GecflowError
from gecflow.manifest import MANIFEST
from gecflow.models.fairseq import environment as fairseq_environment
from gecflow.study.layout import DATA, FIGURE_SUFFIXES, MLFLOW_DATABASE, OVERVIEW_TABLES, TABLE_SUFFIXES, with_suffixes
from gecflow.study.plan import Plan
from gecflow.study.versions import signature


def stop(message):
    sys.exit(f"gecflow: error: {message}")


def one_of(names):
    """A wildcard constraint."""
    return "|".join(map(re.escape, names)) or "(?!)"


def log_of(*names):
    return f"logs/{study.name}/{'/'.join(names)}.log"


def needs(gigabytes, hours, gpu=False):
    """A job's resources at the papers' sizes, as docs/clusters.md estimates them. A retry asks for more."""
    return {
        "mem_mb": lambda wildcards, attempt: 1000 * gigabytes * attempt,
        "runtime": lambda wildcards, attempt: 60 * hours * attempt,
        "gpu": lambda wildcards: int(study.device != "cpu" and (gpu(wildcards) if callable(gpu) else gpu)),
    }


def hashed(text):
    """For a parameter that may hold a password, since DVC pushes Snakemake's metadata."""
    return sha256(text.encode()).hexdigest()


def decode_inputs(w):
    cell = w.experiment, w.model, w.set
    inputs = [*plan.decode_inputs(*cell), *filter(None, [plan.reused_shard(*cell, w.shard)])]
    if layout.decoded(*cell, w.shard).exists() or (layout.outputs(*cell) / MANIFEST).exists():
        return inputs
    # Never decoded here, so any statistics came from git, whose file times do not say which are newer.
    return [ancient(path) if path == plan.tuning_record(*cell) else path for path in inputs]


def stop_unless_ready():
    try:
        run_lock.acquire(blocking=False)
    except Timeout:
        stop(f"the study {study.name} is already running in this folder")
    if missing := missing_restricted_files(plan.used_corpora(), DATA):
        stop("\n".join(["these corpora need an agreement or a login:", *missing]))


# There is no `configfile:` line, because Snakemake would merge another study into the demo.
study_files = list(dict.fromkeys(workflow.overwrite_configfiles)) or [Path("config/config.yaml")]
if len(study_files) > 1 or workflow.config_settings.config:
    stop("a study is exactly one file: give one --configfile, and edit that instead of using --config")
try:
    plan = Plan(Path(study_files[0]))
except (GecflowError, OSError) as error:
    stop(error)
study, layout = plan.study, plan.layout

# In place of Snakemake's lock, which outlives a killed run and must then be removed by hand.
run_lock = FileLock(layout.lock("run"), thread_local=False)

ENVIRONMENT = "../envs/main.yaml" if study.device == "cpu" else "../envs/gpu.yaml"
python = "python" if workflow.deployment_settings.deployment_method else sys.executable
environment = {
    "PYTHONPATH": os.pathsep.join(filter(None, [str(OWN_CODE), os.environ.get("PYTHONPATH")])),
    "GECFLOW_STUDY": str(study_files[0]),
    "HF_HUB_DISABLE_TELEMETRY": "1",
    # Keeps glibc from handing large tensors back to the kernel only to fault them in again.
    "MALLOC_MMAP_THRESHOLD_": str(2**30),
    "MALLOC_TRIM_THRESHOLD_": str(2**31),
}
exports = " ".join(f"{name}={shlex.quote(value)}" for name, value in environment.items())
shell.prefix(f'set -euo pipefail; export {exports}; gecflow() ( exec {shlex.quote(python)} -m gecflow "$@" ); ')

# A database that was here and has been deleted is filled again.
if Path(log_of("track")).exists() and not (os.environ.get("MLFLOW_TRACKING_URI") or MLFLOW_DATABASE.exists()):
    layout.tracked.unlink(missing_ok=True)


wildcard_constraints:
    experiment=one_of(study.experiments),
    model=one_of(study.models),
    set=one_of(study.sets),
    dataset=one_of(study.datasets),
    store=one_of(study.datastores),
    span=r"\d+-\w+",
    shard=r"\d+",
