"""Keeping MLflow equal to results/. A run whose content is unchanged is left alone, so reruns add nothing."""

import getpass
import json
import logging
import time
import uuid
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path
from typing import Any

from filelock import FileLock

from gecflow.files import sha256_of, write_text
from gecflow.report.mlflow.runs import Run, study_runs
from gecflow.report.mlflow.store import LOCAL_URI, mlflow_client, tracking_uri
from gecflow.results.layout import MLFLOW_DATABASE
from gecflow.results.records import write_record
from gecflow.study.plan.plan import Plan

log = logging.getLogger(__name__)

_DIGEST = "gecflow.digest"
_ORIGIN = "gecflow.origin"
_UNFINISHED = "unfinished"
# Neither git nor DVC carries this file, so each clone has its own.
_FOLDER_ID = Path(".snakemake", "gecflow-origin")


def track_study(plan: Plan) -> None:
    runs = {_digest(run): run for run in study_runs(plan)}
    advice = f"The results are safe in {plan.layout.root}; run the same command again to log them"
    # The lock is for two studies that finish at once.
    with FileLock(f".{MLFLOW_DATABASE}.lock"), mlflow_client("log to", advice) as client:
        added = _synchronise(client, plan.study.name, runs, _origin(), is_shared=tracking_uri() != LOCAL_URI)
    log.info("MLflow experiment %s has %d runs, %d of them new", plan.study.name, len(runs), added)
    write_record(plan.layout.tracked, ["mlflow"], runs=sorted(runs))


def _origin() -> str:
    """Tells this user's study folder from any other that logs a study of the same name, even from a copy of it."""
    if not _FOLDER_ID.is_file():
        write_text(_FOLDER_ID, uuid.uuid4().hex)
    place = [_FOLDER_ID.read_text(encoding="ascii"), getpass.getuser(), str(Path.cwd().resolve())]
    return sha256(json.dumps(place).encode()).hexdigest()[:16]


def _synchronise(client: Any, study: str, runs: dict[str, Run], origin: str, is_shared: bool) -> int:
    """In a store that others may use, only the runs that this folder logged are ever deleted."""
    experiment = client.get_experiment_by_name(study)
    identifier = experiment.experiment_id if experiment else client.create_experiment(study)
    if experiment and experiment.lifecycle_stage == "deleted":
        client.restore_experiment(identifier)
    missing = dict(runs)
    for logged in client.search_runs([identifier], max_results=50_000):
        digest = logged.data.tags.get(_DIGEST)
        is_ours = digest is not None and (not is_shared or logged.data.tags.get(_ORIGIN) == origin)
        if is_ours and missing.pop(digest, None) is None:
            client.delete_run(logged.info.run_id)
    for digest, run in missing.items():
        _log_run(client, identifier, run, digest, origin)
    return len(missing)


def _log_run(client: Any, experiment: str, run: Run, digest: str, origin: str) -> None:
    from mlflow.entities import Metric, Param

    tags = {key: value for key, value in run.tags.items() if value is not None}
    tags |= {_DIGEST: _UNFINISHED, _ORIGIN: origin, "mlflow.user": getpass.getuser()}
    identifier = client.create_run(experiment, tags=tags, run_name=run.name).info.run_id
    now = int(time.time() * 1000)
    metrics = [Metric(name, value, now, 0) for name, value in run.metrics.items()]
    metrics += [Metric(name, value, now, step) for name, curve in run.curves.items() for step, value in curve]
    client.log_batch(identifier, metrics, [Param(name, str(value)) for name, value in run.params.items()])
    for folder, paths in run.artifacts.items():
        for path in paths:
            client.log_artifact(identifier, str(path), folder)
    client.set_terminated(identifier)
    client.set_tag(identifier, _DIGEST, digest)  # last, so that a run cut short is replaced


def _digest(run: Run) -> str:
    content = json.dumps(asdict(run), sort_keys=True, default=lambda path: [path.name, sha256_of(path)])
    return sha256(content.encode()).hexdigest()
