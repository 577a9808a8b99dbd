"""The units of a `portable` study, and which of them another machine has finished.

A unit is one run of a model, with all that is decoded from it. Snakemake's record of what made a file stays on its
machine, so each cell's committed record carries a digest of all that decided it.
"""

import hashlib
from collections.abc import Collection, Iterator
from typing import Any

from gecflow.hashes import content_hash
from gecflow.results.layout import corpus_paths
from gecflow.results.materials.seeds import owner_of
from gecflow.results.records import read_record
from gecflow.study.plan.plan import Plan
from gecflow.study.versions import STAGE_VERSIONS, signature


def cell_digest(plan: Plan, experiment: str, run: str, set_name: str) -> str | None:
    """None unless it is a model's cell in a portable study."""
    if not (plan.study.portable and run in plan.study.models):
        return None
    decisive = signature("score", *_decisive(plan, experiment, run, set_name))
    # Paths name the study's folder, and a study keeps its units when it is renamed.
    return hashlib.sha256(decisive.replace(f"{plan.layout.root}/", "").encode()).hexdigest()


def must_score_again(plan: Plan, *cell: str) -> bool:
    """Whether a portable study's cell has statistics, but from another config or without its edits."""
    path = plan.layout.record("decoded", *cell)
    if not (plan.study.portable and path.is_file()):
        return False
    return not plan.layout.edits(*cell).is_file() or read_record(path).get("decided_by") != cell_digest(plan, *cell)


def finished_elsewhere(plan: Plan) -> list[str]:
    """The runs whose statistics are whole and current, and of which nothing was made on this machine."""
    if not plan.study.portable:
        return []
    runs = plan.used_models()
    to_make = [run for run in runs if not _is_finished_elsewhere(plan, run)]
    # Weights are not committed, so a run needs those that it continues to be trained again.
    needed = {ancestor for run in to_make for ancestor in plan.study.lineage(run)}
    return [run for run in runs if run not in needed]


def datasets_to_make(plan: Plan, finished: Collection[str]) -> list[str]:
    """All but those that only finished units use, since synthesis takes long and the report reads only its record."""
    needed = plan.used_datasets([run for run in plan.used_models() if run not in finished])
    return [name for name in plan.study.datasets if name in needed or name not in plan.used_datasets(finished)]


def _is_finished_elsewhere(plan: Plan, run: str) -> bool:
    layout, study = plan.layout, plan.study
    cells = [(name, *cell) for name in study.experiments for cell in plan.runs_and_sets(name) if cell[0] == run]
    stores = [layout.record("datastores", *names) for names in plan.used_datastores() if names[0] == run]
    datasets = [layout.record("datasets", name) for name in plan.used_datasets([run])]
    committed = [*plan.model_records(run), *stores, *datasets]
    made_here = [layout.model(run), *(layout.decoded(*cell, 0).parent for cell in cells)]
    return (
        all(path.is_file() for path in committed)
        and not any(path.exists() for path in made_here)
        and not any(must_score_again(plan, *cell) for cell in cells)
        and len({read_record(layout.record("decoded", *cell))["inputs"]["model"] for cell in cells}) <= 1
    )


def _decisive(plan: Plan, experiment: str, run: str, set_name: str) -> Iterator[Any]:
    study, spec = plan.study, plan.study.experiments[experiment]
    yield {stage: version for stage, version in STAGE_VERSIONS.items() if stage not in ("compare", "report")}
    yield plan.decode_signature(experiment, run, set_name), plan.score_signature(experiment, run, set_name)
    for name, one in study.sets.items():  # the sentences of all sets are kept out of the datasets
        yield name, one.sentences, _corpora(plan, plan.set_corpora(name))
    for name in study.lineage(run):
        model = study.models[name]
        yield plan.train_signature(name), _corpora(plan, [model.download] if model.download else [])
        yield [content_hash(path) for path in plan.base_files(name)] if model.base else []
        yield from _dataset(plan, model.data)
    for store in spec.datastores_for(owner_of(run)):
        yield from _datastore(plan, store)
    if study.tuner_of(experiment, owner_of(run)):
        yield from _decisive(plan, str(spec.tuner), run, str(study.dev_of(set_name)))


def _datastore(plan: Plan, name: str) -> Iterator[Any]:
    spec = plan.study.datastores[name]
    yield from (name, spec, plan.study.seed, *_dataset(plan, spec.data))
    for member in spec.join or []:
        yield from _datastore(plan, member)


def _dataset(plan: Plan, name: str | None) -> Iterator[Any]:
    if name:
        spec = plan.study.datasets[name]
        yield plan.dataset_signature(name), _corpora(plan, [part.corpus for part in spec.corpora])
        yield from _dataset(plan, spec.like)


def _corpora(plan: Plan, names: list[str]) -> list[Any]:
    """A catalogued file is known by its checksum, so that it need not be here. A user's own is read."""
    files = []
    for corpus in (plan.study.corpora[name] for name in names):
        for file, path in zip(corpus.files, corpus_paths(corpus), strict=True):
            files.append((file.path, plan.download_checksum(file.path) if file.is_fetchable else content_hash(path)))
    return [plan.corpus_forms(names), files]
