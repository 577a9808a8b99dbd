"""Keeping a study's MLflow experiment equal to its results. A run whose content is unchanged is left alone."""

import getpass
import json
import logging
import time
import uuid
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from gecflow.files import sole_writer, write_text
from gecflow.hashes import content_hash, digest
from gecflow.report.mlflow.moving import follow_moved_folder, other_folder_of
from gecflow.report.mlflow.runs import Run, study_runs
from gecflow.report.mlflow.store import DIGEST_TAG, RUN_FILES, UNFINISHED, is_own_store, is_server, mlflow_client
from gecflow.results.materials.seeds import owner_of
from gecflow.study.plan.plan import Plan

log = logging.getLogger(__name__)

_ORIGIN_TAG = "gecflow.origin"
# It lists the tags that gecflow set on a run. Any other is the user's, as is the run's note, which is a tag too.
_OWN_TAGS_TAG = "gecflow.tags"
# Neither git nor DVC carries this file, so each clone has its own.
_FOLDER_ID = RUN_FILES / "gecflow-origin"


def track_study(plan: Plan) -> None:
    runs = list(study_runs(plan))
    advice = f"The results are safe in {plan.layout.root}; run the same command again to log them"
    with mlflow_client("log to", advice) as client:
        experiment = _open_experiment(client, plan.study.name)
        if not is_own_store():
            runs = [_without_paths(_without_private_text(run, plan)) for run in runs]
            if not is_server() and other_folder_of(experiment):
                runs = list(map(_without_files, runs))
        added = _synchronise(client, experiment.experiment_id, runs)
    log.info("MLflow experiment %s has %d runs, %d of them new", plan.study.name, len(runs), added)


def _open_experiment(client: Any, name: str) -> Any:
    found = client.get_experiment_by_name(name)
    if found and found.lifecycle_stage == "deleted":
        client.restore_experiment(found.experiment_id)
    follow_moved_folder(client)
    return client.get_experiment_by_name(name) or client.get_experiment(client.create_experiment(name))


# What stays out of a store that is not this folder's own


def _without_private_text(run: Run, plan: Plan) -> Run:
    """A study keeps every file that quotes a sentence under artifacts/, and the other files hold none."""
    private = plan.private_corpora()
    quoting = [path for paths in run.artifacts.values() for path in paths if path.is_relative_to(plan.layout.artifacts)]
    if not (private and quoting):
        return run
    reason = (
        f"Not uploaded, since they may hold text of {', '.join(private)}: {', '.join(path.name for path in quoting)}. "
        "If everyone who can read this store may see that text, add `shareable: true` to each of those corpora."
    )
    allowed = {folder: [path for path in paths if path not in quoting] for folder, paths in run.artifacts.items()}
    return replace(run, artifacts=allowed, tags=run.tags | {"withheld": reason})


def _without_paths(run: Run) -> Run:
    return replace(run, params=_last_names(run.params), tags=_last_names(run.tags))


def _last_names(value: Any) -> Any:
    """The value with each absolute path in it cut down to its last name."""
    if isinstance(value, dict):
        return {key: _last_names(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_last_names, value))
    return Path(value).name if isinstance(value, str | Path) and Path(value).is_absolute() else value


def _without_files(run: Run) -> Run:
    """A bare database has each client write a run's files itself, into the folder that first logged the study."""
    reason = (
        "No files were logged, since this experiment keeps its files in another study folder. "
        "To share files, log to a tracking server."
    )
    return replace(run, artifacts={}, tags=run.tags | {"withheld": reason}) if run.artifacts else run


# Replacing runs


def _synchronise(client: Any, experiment: str, runs: list[Run]) -> int:
    """Return how many runs were added. In a store that others use, only runs from this folder are ever deleted."""
    from mlflow.entities import ViewType

    origin = None if is_own_store() else _origin()
    logged = [
        run
        for run in client.search_runs([experiment], run_view_type=ViewType.ALL, max_results=50_000)
        if DIGEST_TAG in run.data.tags and origin in (None, run.data.tags.get(_ORIGIN_TAG))
    ]
    logged.sort(key=lambda run: (run.info.lifecycle_stage == "active", run.info.start_time))
    # Deleted runs count too, so that a note comes back with a system that was left out for a while.
    users_tags = {_subject(run.data.tags, run.data.params): _users_tags(run.data.tags) for run in logged}

    missing = {_digest_of(run): run for run in runs}
    for run in reversed(logged):
        if run.info.lifecycle_stage == "active" and missing.pop(run.data.tags[DIGEST_TAG], None) is None:
            client.delete_run(run.info.run_id)
    for run in missing.values():
        _log_run(client, experiment, run, origin, users_tags.get(_subject(run.tags, run.params), {}))
    return len(missing)


def _origin() -> str:
    """Tells this user's study folder from any other that logs a study of the same name, even from a copy of it."""
    with sole_writer(_FOLDER_ID, wait=True):
        if not _FOLDER_ID.is_file():
            former = Path(".snakemake", _FOLDER_ID.name)  # where version 0.1.0 kept it
            write_text(_FOLDER_ID, former.read_text(encoding="ascii") if former.is_file() else uuid.uuid4().hex)
    return digest([_FOLDER_ID.read_text(encoding="ascii"), getpass.getuser(), Path.cwd()])


def _subject(tags: Mapping[str, Any], params: Mapping[str, Any]) -> tuple[Any, ...]:
    """What a run is about. It stays the same when the run's numbers or its name change."""
    model = owner_of(params.get("model", ""))  # earlier versions had a training's seed in this name
    if tags.get("kind") == "training":
        return model, str(params.get("seed"))
    return tags.get("kind"), params.get("experiment"), model, params.get("system")


def _users_tags(tags: dict[str, str]) -> dict[str, str]:
    # Runs that version 0.1.0 logged have no list of their tags.
    unlisted = [key for key in tags if key == "baseline" or key.endswith(" signature")]
    own = json.loads(tags[_OWN_TAGS_TAG]) if _OWN_TAGS_TAG in tags else unlisted
    return {key: value for key, value in tags.items() if key not in own}


def _log_run(client: Any, experiment: str, run: Run, origin: str | None, users_tags: dict[str, str]) -> None:
    from mlflow.entities import Metric, Param

    own = run.tags | {"mlflow.runName": run.name, "mlflow.user": getpass.getuser(), _ORIGIN_TAG: origin}
    own = {key: value for key, value in own.items() if value is not None}
    tags = users_tags | own | {_OWN_TAGS_TAG: json.dumps(list(own)), DIGEST_TAG: UNFINISHED}
    identifier = client.create_run(experiment, tags=tags, run_name=run.name).info.run_id
    now = int(time.time() * 1000)
    metrics = [Metric(name, value, now, 0) for name, value in run.metrics.items()]
    metrics += [Metric(name, value, now, step) for name, curve in run.curves.items() for step, value in curve]
    client.log_batch(identifier, metrics, [Param(name, str(value)) for name, value in run.params.items()])
    for folder, paths in run.artifacts.items():
        for path in paths:
            client.log_artifact(identifier, str(path), folder)
    client.set_terminated(identifier)
    client.set_tag(identifier, DIGEST_TAG, _digest_of(run))


def _digest_of(run: Run) -> str:
    files = {folder: [(path.name, content_hash(path)) for path in paths] for folder, paths in run.artifacts.items()}
    return digest(asdict(run) | {"artifacts": files})
