"""Mistakes that span a study's sections: unknown names, circles, and combinations that cannot run."""

from collections.abc import Collection, Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import ValidationError

from gecflow.corpora.catalogue import CLEAN_TEXT_FORMATS
from gecflow.decoding.setting import KNN_KEYS, Setting
from gecflow.models.fairseq.flags import unsupported
from gecflow.study.experiments import (
    Examples,
    Experiment,
    Findings,
    Main,
    NewMethods,
    PrecisionRecall,
    StoreExperiment,
    Targeted,
    Tune,
)
from gecflow.study.layout import OVERVIEW_TABLES
from gecflow.study.section import nearest

if TYPE_CHECKING:
    from gecflow.study.config import Study

_TUNABLE = [field.alias or name for name, field in Setting.model_fields.items() if name != "datastore"]


def faults_of(study: "Study") -> Iterator[str]:
    """Each check may assume that those before it found nothing, so take only the first fault."""
    yield from _unknown_names(study)
    yield from _circles(study)
    yield from _data_faults(study)
    yield from _model_faults(study)
    for name, experiment in study.experiments.items():
        if name in OVERVIEW_TABLES:
            yield f"experiments.{name}: that is the name of one of the study's own tables; choose another"
        yield from (f"experiments.{name}.{fault}" for fault in _experiment_faults(study, experiment))


def _unknown(key: str, names: Iterable[str | None], known: Collection[str], what: str) -> Iterator[str]:
    for name in names:
        if name is not None and name not in known:
            yield f"{key}: unknown {what} {name!r}; {nearest(name, known)}"


def _unknown_names(study: "Study") -> Iterator[str]:
    dev_sets = [name for name, spec in study.sets.items() if spec.role == "dev"]
    checkpoints = [name for name, corpus in study.corpora.items() if corpus.format == "fairseq_model"]
    texts = [name for name in study.corpora if name not in checkpoints]
    for name, spec in study.sets.items():
        yield from _unknown(f"sets.{name}", [spec.corpus, *(spec.more_references or [])], texts, "corpus")
        yield from _unknown(f"sets.{name}.dev", [spec.dev], dev_sets, "dev set")
        yield from _unknown(f"sets.{name}.scores", spec.scores, study.models, "model")
    for name, dataset in study.datasets.items():
        corpora = [part.corpus for part in dataset.corpora]
        yield from _unknown(f"datasets.{name}.corpora", corpora, texts, "corpus")
        yield from _unknown(f"datasets.{name}.like", [dataset.like], study.datasets, "dataset")
    for name, model in study.models.items():
        yield from _unknown(f"models.{name}.continues", [model.continues], study.models, "model")
        yield from _unknown(f"models.{name}.download", [model.download], checkpoints, "checkpoint")
        yield from _unknown(f"models.{name}.data", [model.data], study.datasets, "dataset")
    for name, store in study.datastores.items():
        yield from _unknown(f"datastores.{name}.data", [store.data], study.datasets, "dataset")
        yield from _unknown(f"datastores.{name}.join", store.join or [], study.datastores, "datastore")
    for name, experiment in study.experiments.items():
        key = f"experiments.{name}"
        yield from _unknown(f"{key}.models", experiment.models, study.models, "model")
        yield from _unknown(f"{key}.sets", experiment.sets, study.sets, "set")
        yield from _unknown(f"{key}.reuses", [experiment.reuses], study.experiments, "experiment")
        kind = "precision-recall" if isinstance(experiment, NewMethods) else "tune"
        tuners = [other for other, spec in study.experiments.items() if spec.kind == kind]
        yield from _unknown(f"{key}.tuned_by", [experiment.tuner], tuners, f"{kind} experiment")
        if isinstance(experiment, StoreExperiment) and isinstance(experiment.datastores, dict):
            yield from _unknown(f"{key}.datastores", experiment.datastores, experiment.models, "model")
        if isinstance(experiment, Tune):
            yield from _unknown(f"{key}.grid", experiment.grid, _TUNABLE, "setting")
        for method, grid in experiment.methods.items() if isinstance(experiment, PrecisionRecall | Examples) else []:
            yield from _unknown(f"{key}.methods.{method}", grid, _TUNABLE, "setting")
        for model_name in experiment.models:
            yield from _unknown(key, experiment.datastores_for(model_name), study.datastores, "datastore")


def _circles(study: "Study") -> Iterator[str]:
    graphs = {
        "datasets": {name: [spec.like] if spec.like else [] for name, spec in study.datasets.items()},
        "models": {name: [spec.continues] if spec.continues else [] for name, spec in study.models.items()},
        "datastores": {name: spec.join or [] for name, spec in study.datastores.items()},
        "experiments": {name: [*filter(None, [spec.reuses, spec.tuner])] for name, spec in study.experiments.items()},
    }
    for key, graph in graphs.items():
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            yield f"{key}: {' → '.join(error.args[1])} are made from one another"


def _data_faults(study: "Study") -> Iterator[str]:
    for name, spec in study.sets.items():
        if study.corpora[spec.corpus].format in CLEAN_TEXT_FORMATS:
            yield f"sets.{name}.corpus: {spec.corpus} is clean text; for sentences without gold use format source_only"
        if spec.scores and study.has_gold(name):
            yield f"sets.{name}.scores: this set has gold, so its scores are computed"
    for name, dataset in study.datasets.items():
        for part in dataset.corpora:
            corpus = study.corpora[part.corpus]
            if dataset.make == "read" and not corpus.has_references:
                yield f"datasets.{name}.corpora: {part.corpus} has no corrections; use `make: corrupt` or `denoise`"
    for name, store in study.datastores.items():
        for member in store.join or []:
            extracted = study.datastores[member].tags
            if study.datastores[member].per_tag and extracted:
                yield from _unknown(f"datastores.{name}.tags", store.tags or [], extracted, f"tag of {member}")


def _model_faults(study: "Study") -> Iterator[str]:
    for name, model in study.models.items():
        base = study.models[model.continues] if model.continues else None
        if model.fairseq and base and not base.fairseq:
            yield f"models.{name}.continues: fairseq can continue only a model that it trained in this study"
        if model.recipe and (model.download or (base and (base.fairseq or base.download))):
            yield f"models.{name}.recipe: a `recipe` cannot train a fairseq model"
        flags = {option.replace("-", "_"): value for option, value in study.fairseq_options(name).items()}
        sides = {f"{side}_normalize_before": False for side in ("encoder", "decoder")}
        yield from (f"models.{name}.fairseq.options: not supported: {flag}" for flag in unsupported(sides | flags))


def _experiment_faults(study: "Study", experiment: Experiment) -> Iterator[str]:
    given = experiment.decoding.model_fields_set
    if "datastore" in given or ("lambda_" in given and hasattr(experiment, "lambdas")):
        yield "decoding: the experiment's own `datastores` and `lambdas` set the datastore and λ"
    if isinstance(experiment, PrecisionRecall) and not experiment.datastore:
        for method, grid in experiment.methods.items():
            yield from (f"methods.{method}.{key}: needs `datastore`" for key in grid if key in KNN_KEYS)
    if isinstance(experiment, NewMethods):
        tuner = study.experiments[experiment.tuned_by]
        for model in experiment.models:
            if model not in tuner.models or tuner.datastores_for(model) not in ([], [experiment.datastore]):
                own = f"{experiment.datastore} or " if experiment.datastore else ""
                yield f"tuned_by: {experiment.tuned_by} must tune {model}, with {own}no datastore"
    for name in experiment.sets:
        if isinstance(experiment, Tune) and study.sets[name].role != "dev":
            yield f"sets: {name} is a test set, and settings are chosen only on sets with `role: dev`"
        if not study.has_gold(name) and experiment.kind not in (
            "main",
            "finetune-vs-knn",
            "example-match",
            "new-methods",
        ):
            yield f"sets: {name} has no gold, which a {experiment.kind} experiment needs"
        if experiment.tuner and study.dev_of(name) not in study.experiments[experiment.tuner].sets:
            yield f"tuned_by: {name} needs `dev:` to name one of the sets of {experiment.tuner}"
    for model in experiment.models:
        stores = experiment.datastores_for(model)
        if isinstance(experiment, StoreExperiment) and not isinstance(experiment, Main | Tune) and not stores:
            yield f"datastores: none is given for {model}"
        for store in stores:
            if bool(study.datastores[store].per_tag) != isinstance(experiment, Targeted):
                yield f"datastores: {store} does not fit; targeted experiments, and only they, take a `per_tag` store"
        try:
            searches = {system.setting.search for system in experiment.systems(model, Findings())}
        except ValidationError as error:
            fault = error.errors()[0]
            key = "methods" if isinstance(experiment, PrecisionRecall | Examples) else "grid"
            yield f"{'.'.join(map(str, [key, *fault['loc']]))}: {fault['msg'].removeprefix('Value error, ')}"
        if "local" in searches and not _may_have_copy_head(study, model):
            yield f"models: local search needs a copy head; give {model} `copy_head: true` in its recipe"


def _may_have_copy_head(study: "Study", name: str) -> bool:
    model = study.models[name]
    if model.recipe and model.recipe.copy_head:
        return True
    if model.continues:
        return _may_have_copy_head(study, model.continues)
    return model.base is not None and Path(model.base).is_dir()
