"""Bringing a folder's own database up to date after the folder was moved or copied.

MLflow stores the absolute path of each experiment's files, and has no call that changes it. So such an experiment is
made anew, and its runs are copied into it.
"""

from pathlib import Path
from typing import Any

from gecflow.report.mlflow.store import DIGEST_TAG, RUN_FILES, UNFINISHED, is_own_store

# An experiment has to give up its name before its runs are copied. With this tag, a move that was cut short goes on.
_NAME_TAG = "gecflow.name"


def other_folder_of(experiment: Any) -> Path | None:
    """The folder in which MLflow keeps this experiment's files by default, unless that is the present folder."""
    place = Path(experiment.artifact_location)
    is_default = place.is_absolute() and place.parts[-2:] == (RUN_FILES.name, experiment.experiment_id)
    return place.parents[1] if is_default and place.parents[1] != Path.cwd() else None


def follow_moved_folder(client: Any) -> None:
    """Move every study's experiment, so that no study has to run again for its files to be found."""
    if not is_own_store():
        return
    for experiment in filter(other_folder_of, client.search_experiments()):
        is_study = client.search_runs([experiment.experiment_id], f"tags.`{DIGEST_TAG}` != ''", max_results=1)
        if is_study or _NAME_TAG in experiment.tags:
            _move_experiment(client, experiment)


def _move_experiment(client: Any, old: Any) -> None:
    tags = dict(old.tags)
    name = tags.pop(_NAME_TAG, old.name)
    client.set_experiment_tag(old.experiment_id, _NAME_TAG, name)
    client.rename_experiment(old.experiment_id, f"{name} (experiment {old.experiment_id}, before the folder moved)")
    begun = client.get_experiment_by_name(name)
    new = begun.experiment_id if begun else client.create_experiment(name, tags=tags)
    for run in client.search_runs([old.experiment_id], max_results=50_000):
        _copy_run(client, run, new)
        client.delete_run(run.info.run_id)
    client.delete_experiment(old.experiment_id)


def _copy_run(client: Any, run: Any, experiment: str) -> None:
    from mlflow.entities import Param

    info, tags = run.info, run.data.tags
    copy = client.create_run(experiment, info.start_time, tags | {DIGEST_TAG: UNFINISHED}).info.run_id
    metrics = [point for name in run.data.metrics for point in client.get_metric_history(info.run_id, name)]
    client.log_batch(copy, metrics, [Param(*item) for item in run.data.params.items()])
    files = RUN_FILES / info.experiment_id / info.run_id / "artifacts"  # they came along with the folder
    if files.is_dir():
        client.log_artifacts(copy, str(files))
    client.set_terminated(copy, info.status, info.end_time)
    if DIGEST_TAG in tags:
        client.set_tag(copy, DIGEST_TAG, tags[DIGEST_TAG])
    else:  # the user logged this run
        client.delete_tag(copy, DIGEST_TAG)
