"""What a job depends on that Snakemake cannot see, and whether that has changed since the job ran.

Snakemake looks at a file's content only if its date is newer, and not at all at the order of inputs, the versions of
libraries, a model's revision on Hugging Face, or the weights beside a manifest. A job leaves those in a receipt.
"""

import logging
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path

from gecflow.hashes import content_hash
from gecflow.manifest import MANIFEST
from gecflow.metrics.scorer import METRICS
from gecflow.models.loading.dependencies import adapted_model
from gecflow.models.loading.hub import cached_revision
from gecflow.results.records import read_record, write_record
from gecflow.study.config.ensembles import choosing_set
from gecflow.study.plan.artifact_plan import files_at
from gecflow.study.plan.plan import Plan
from gecflow.study.units import must_score_again

log = logging.getLogger(__name__)

# None stands for what is not on this machine, such as a model that was never downloaded here. It counts as unchanged.
Facts = dict[str, str | None]

_TRAINING_STAGES = ("train", "fairseq-train")


def is_outdated(plan: Plan, stage: str, *names: str) -> bool:
    """Whether a job that has run must run again, for a reason that Snakemake cannot see."""
    path = plan.layout.receipt(stage, *names)
    if stage == "score" and must_score_again(plan, *names):
        return True
    if not path.is_file():
        return False
    receipt, present = read_record(path), present_facts(plan, stage, *names)
    has_changed = any(present.get(key) not in (None, value) for key, value in receipt["used"].items() if value)
    return has_changed or bool(_changed_files(receipt["made"]))


def adopt(plan: Plan, stage: str, *names: str) -> None:
    """Give a receipt to a finished job that has none, as those of the first release do, to catch later changes."""
    has_run_here = plan.layout.artifacts.is_dir()  # a clone has the statistics alone
    if has_run_here and not plan.layout.receipt(stage, *names).is_file():
        _write(plan, stage, names, present_facts(plan, stage, *names))


@contextmanager
def leaving_receipt(plan: Plan, stage: str, *names: str) -> Iterator[None]:
    if stage not in _USES:
        yield
        return
    if stage in _TRAINING_STAGES:
        _set_aside_foreign_weights(plan, stage, *names)
    # Taken first, so that a file that changes while the job runs is found changed afterwards.
    used = present_facts(plan, stage, *names)
    yield
    if None in used.values():  # the job may have downloaded it
        used = present_facts(plan, stage, *names) | {key: value for key, value in used.items() if value}
    _write(plan, stage, names, used)


def present_facts(plan: Plan, stage: str, *names: str) -> Facts:
    """What the job's receipt would say if it ran now."""
    return _USES[stage](plan, *names) if stage in _USES else {}


def edit_libraries() -> Facts:
    """The versions that decide which edits are found, and how they are tagged."""
    return _libraries(METRICS["errant"].libraries)


def _write(plan: Plan, stage: str, names: tuple[str, ...], used: Facts) -> None:
    folder = plan.layout.model(*names) if stage in _TRAINING_STAGES else None
    files = [path for path in sorted(folder.iterdir()) if path.is_file() and path.name != MANIFEST] if folder else []
    write_record(plan.layout.receipt(stage, *names), used=used, made={str(path): content_hash(path) for path in files})


def _changed_files(hashes: Facts) -> list[Path]:
    return [Path(path) for path, digest in hashes.items() if content_hash(Path(path)) != digest]


def _set_aside_foreign_weights(plan: Plan, stage: str, model: str) -> None:
    """Training is about to replace the model's folder, and what someone put there may be their only copy."""
    receipt = plan.layout.receipt(stage, model)
    for path in _changed_files(read_record(receipt)["made"]) if receipt.is_file() else []:
        if path.is_file():
            kept = plan.layout.displaced(model) / str(content_hash(path))[:12] / path.name
            kept.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(path, kept)
            log.warning("%s was not what training wrote, so the model is trained again; the file is now %s", path, kept)


def _libraries(names: Iterable[str]) -> Facts:
    installed: Facts = {}
    for name in names:
        try:
            installed[name] = metadata.version(name)
        except metadata.PackageNotFoundError:
            installed[name] = None
    return installed


def _files(paths: Iterable[Path]) -> Facts:
    return {str(path): content_hash(path) for path in paths}


def _corpora(plan: Plan, names: list[str]) -> Facts:
    is_prose = any(not plan.study.corpora[name].tokenized for name in names)
    order = repr([[file.path for file in plan.study.corpora[name].files] for name in names])
    return _files(plan.corpus_files(names)) | {"order of files": order} | _libraries(["spacy"] if is_prose else [])


def _dataset(plan: Plan, name: str) -> Facts:
    spec = plan.study.datasets[name]
    tagging = edit_libraries() | _libraries(["lemminflect"]) if spec.make == "corrupt" else {}
    # A pair that stands in several sets is counted for the first.
    return _corpora(plan, [part.corpus for part in spec.corpora]) | tagging | {"sets": " ".join(plan.study.sets)}


def _origin(plan: Plan, model: str) -> Facts:
    """What a model starts from, unless a job of the study makes it."""
    spec = plan.study.models[model]
    if spec.continues:
        return _model(plan, spec.continues)
    if spec.base is None:
        return _files(plan.base_files(model))
    adapted = adapted_model(spec.base, spec.revision)
    return _weights(spec.base, spec.revision) | (_weights(*adapted) if adapted else {})


def _weights(name: str, revision: str | None) -> Facts:
    if Path(name).exists():
        return _files(files_at(Path(name)))
    return {f"revision of {name}": cached_revision(name, revision)}


def _model(plan: Plan, model: str) -> Facts:
    return ({} if plan.study.models[model].data else _origin(plan, model)) | plan.family_digests(model)


def _score(plan: Plan, experiment: str, run: str, set_name: str) -> Facts:
    metrics, study = plan.metrics(experiment, set_name), plan.study
    if run in study.models:
        used = _model(plan, run) | edit_libraries() if study.experiments[experiment].analysed_metrics else {}
    else:
        given = {path for by_set in study.outputs.values() for paths in by_set.values() for path in paths}
        used = _files(path for path in plan.score_inputs(experiment, run, set_name) if path in given)
        used["order of files"] = repr(list(used))
    if run in study.ensembles and (dev := choosing_set(study, run, set_name)):
        metrics = [*metrics, study.sets[dev].metrics[0]]
    return used | _libraries(library for name in metrics if name in METRICS for library in METRICS[name].libraries)


# For each stage that leaves a receipt: what a job uses, from the job's names.
_USES: dict[str, Callable[..., Facts]] = {
    "set": lambda plan, name: _corpora(plan, plan.set_corpora(name)),
    "errant-gold": lambda plan, name: edit_libraries(),
    "dataset": _dataset,
    "profile": lambda plan, dataset: edit_libraries(),
    "extract-targeted": lambda plan, store: edit_libraries(),
    "train": lambda plan, model: _origin(plan, model) | _model(plan, model),
    "fairseq-train": lambda plan, model: {},
    "gate": lambda plan, model, set_name: _model(plan, model),
    "keys": lambda plan, model, dataset, span: _model(plan, model),
    "datastore": lambda plan, model, store: _model(plan, model),
    "decode": lambda plan, experiment, model, set_name, shard: _model(plan, model) | edit_libraries(),
    "score": _score,
}
