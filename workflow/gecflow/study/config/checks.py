"""Mistakes that span a study's sections: unknown names, circles, and combinations that cannot run."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from gecflow.corpora.catalogue import CLEAN_TEXT_FORMATS
from gecflow.errors import GecflowError
from gecflow.metrics.scorer import METRICS
from gecflow.models.fairseq.flags import unsupported
from gecflow.results.materials.section import unknown_names
from gecflow.study.config.ensembles import choosing_set, voters_of
from gecflow.study.config.experiment_checks import experiment_faults, label_faults, unknown_names_in
from gecflow.study.config.schema import Study


def faults_of(study: Study) -> Iterator[str]:
    """Each check may assume that those before it found nothing, so take only the first fault."""
    yield from _unknown_names(study)
    for name in study.experiments:
        yield from unknown_names_in(study, name)
    yield from _circles(study)
    yield from _data_faults(study)
    yield from _model_faults(study)
    # An experiment's systems follow from its tuner's, so a fault of the tuner is found there first.
    for name in sorted(study.experiments, key=lambda name: study.experiments[name].tuner is not None):
        yield from experiment_faults(study, name)
    yield from _ensemble_faults(study)
    yield from label_faults(study)


def _unknown_names(study: Study) -> Iterator[str]:
    dev_sets = [name for name, spec in study.sets.items() if spec.role == "dev"]
    checkpoints = [name for name, corpus in study.corpora.items() if corpus.format == "fairseq_model"]
    texts = [name for name in study.corpora if name not in checkpoints]
    systems = [*study.models, *study.outputs, *study.ensembles]
    for name in systems:
        if systems.count(name) > 1:
            yield f"{name!r} stands under more than one of `models`, `outputs` and `ensembles`; rename one"
    for name, spec in study.sets.items():
        yield from unknown_names(f"sets.{name}", [spec.corpus, *(spec.more_references or [])], texts, "corpus")
        yield from unknown_names(f"sets.{name}.metrics", spec.metrics, METRICS, "metric")
        yield from unknown_names(f"sets.{name}.dev", [spec.dev], dev_sets, "dev set")
        yield from unknown_names(f"sets.{name}.scores", spec.scores, systems, "model")
    for name, dataset in study.datasets.items():
        corpora = [part.corpus for part in dataset.corpora]
        yield from unknown_names(f"datasets.{name}.corpora", corpora, texts, "corpus")
        yield from unknown_names(f"datasets.{name}.like", [dataset.like], study.datasets, "dataset")
    for name, model in study.models.items():
        yield from unknown_names(f"models.{name}.continues", [model.continues], study.models, "model")
        yield from unknown_names(f"models.{name}.download", [model.download], checkpoints, "checkpoint")
        yield from unknown_names(f"models.{name}.data", [model.data], study.datasets, "dataset")
    for name, store in study.datastores.items():
        yield from unknown_names(f"datastores.{name}.data", [store.data], study.datasets, "dataset")
        yield from unknown_names(f"datastores.{name}.join", store.join or [], study.datastores, "datastore")
        yield from unknown_names(f"datastores.{name}.prunes", [store.prunes], study.datastores, "datastore")
    for name, files in study.outputs.items():
        yield from unknown_names(f"outputs.{name}", files, study.sets, "set")
    yield from unknown_names("retokenize", study.retokenize or [], study.outputs, "output")
    yield from unknown_names("unwrap", study.unwrap or [], study.outputs, "output")
    yield from unknown_names("as_is", study.as_is or [], study.outputs, "output")


def _circles(study: Study) -> Iterator[str]:
    graphs = {
        "datasets": {name: [spec.like] if spec.like else [] for name, spec in study.datasets.items()},
        "models": {name: [spec.continues] if spec.continues else [] for name, spec in study.models.items()},
        "datastores": {name: spec.members for name, spec in study.datastores.items()},
        "experiments": {name: [*filter(None, [spec.reuses, spec.tuner])] for name, spec in study.experiments.items()},
    }
    for key, graph in graphs.items():
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            yield f"{key}: {' → '.join(error.args[1])} are made from one another"


def _data_faults(study: Study) -> Iterator[str]:
    for name, spec in study.sets.items():
        if study.corpora[spec.corpus].format in CLEAN_TEXT_FORMATS:
            yield f"sets.{name}.corpus: {spec.corpus} is clean text; for sentences without gold use format source_only"
        if spec.scores and study.has_gold(name):
            yield f"sets.{name}.scores: this set has gold, so its scores are computed"
        if spec.scores and any(METRICS[metric].needs == "source" for metric in spec.metrics):
            yield f"sets.{name}.scores: this set has a metric that is computed; give its corpus a second set for these"
        metrics = [
            metric for one in study.experiments.values() if name in one.sets for metric in one.metrics(spec.metrics)
        ]
        if (
            spec.more_references
            and metrics
            and not any(one in METRICS and METRICS[one].needs == "n-best lists" for one in metrics)
        ):
            yield (
                f"sets.{name}.more_references: only the n-best metrics read these, and this set has none; to score "
                "against more annotators, use a corpus that has them all: conll14-10, or one of format m2_annotators"
            )
    for name, dataset in study.datasets.items():
        for part in dataset.corpora:
            corpus = study.corpora[part.corpus]
            if dataset.make == "read" and not corpus.has_references:
                yield f"datasets.{name}.corpora: {part.corpus} has no corrections; use `make: corrupt` or `denoise`"
        if dataset.like and not all(study.language_of_pairs(one).is_english for one in (name, dataset.like)):
            yield f"datasets.{name}.make: `corrupt` makes and imitates errors in English words alone"
    for name, store in study.datastores.items():
        if store.per_tag and not study.language_of_pairs(str(store.data)).is_english:
            yield f"datastores.{name}.per_tag: ERRANT's tags are for English words alone"
        if store.prunes and ((source := study.datastores[store.prunes]).per_tag or not source.index.keep_keys):
            yield f"datastores.{name}.prunes: {store.prunes} must be one store that keeps its raw keys"
        for member in store.join or []:
            extracted = study.datastores[member].tags
            if study.datastores[member].per_tag and extracted:
                yield from unknown_names(f"datastores.{name}.tags", store.tags or [], extracted, f"tag of {member}")


def _model_faults(study: Study) -> Iterator[str]:
    for name, model in study.models.items():
        base = study.models[model.continues] if model.continues else None
        if base and base.server:
            yield f"models.{name}.continues: {model.continues} is served, so its weights are not at hand"
        if model.revision and not model.server and Path(str(model.base)).exists():
            yield f"models.{name}.revision: {model.base} is on this disk, and only Hugging Face has revisions"
        if model.fairseq and base and not base.fairseq:
            yield f"models.{name}.continues: fairseq can continue only a model that it trained in this study"
        if model.recipe and (model.download or (base and (base.fairseq or base.download))):
            yield f"models.{name}.recipe: a `recipe` cannot train a fairseq model"
        flags = {option.replace("-", "_"): value for option, value in study.fairseq_options(name).items()}
        sides = {f"{side}_normalize_before": False for side in ("encoder", "decoder")}
        yield from (f"models.{name}.fairseq.options: not supported: {flag}" for flag in unsupported(sides | flags))


def _ensemble_faults(study: Study) -> Iterator[str]:
    for name, ensemble in study.ensembles.items():
        for set_name in (one for spec in study.experiments.values() if name in spec.outside for one in spec.sets):
            dev = choosing_set(study, name, set_name)
            if len(ensemble.min_votes) > 1 and not (dev and study.has_gold(dev)):
                yield f"ensembles.{name}.min_votes: to choose among several, {set_name} needs a `dev:` set with gold"
            try:
                counts = {len(voters_of(study, name, one)) for one in (set_name, dev or set_name)}
            except GecflowError as error:
                yield f"ensembles.{name}.of: {error}"
            if len(counts) > 1:
                yield f"ensembles.{name}.of: {set_name} and {dev} have different numbers of voters"
            if max(ensemble.min_votes) > min(counts):
                yield f"ensembles.{name}.min_votes: {max(ensemble.min_votes)} is more than its {min(counts)} voters"
