"""What follows from a study's config: the models, stores and files that it uses, and where they come from.

A run is one seed of a model, or one file of a system that is given as files.
"""

from collections.abc import Collection
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

from gecflow.corpora.catalogue import Corpus, CorpusFile
from gecflow.decoding.method import Fit
from gecflow.decoding.text_form import TextForm
from gecflow.metrics.scorer import METRICS
from gecflow.results.kind import Kind
from gecflow.results.layout import (
    DATA,
    FIGURE_SUFFIXES,
    OVERVIEW_TABLES,
    TABLE_SUFFIXES,
    Layout,
    corpus_paths,
    with_suffixes,
)
from gecflow.results.materials.seeds import owner_of, seed_of
from gecflow.study.config.loading import load_study
from gecflow.text.language import ENGLISH, Language

OPEN_END = "end"


class Plan:
    def __init__(self, file: Path) -> None:
        self.file, self.study = file, load_study(file)
        self.layout = Layout(self.study.name)
        # Many jobs ask for these, and a grid's settings take long to make.
        self.foreseen_systems, self._settings = cache(self.study.foreseen_systems), cache(self.study.possible_settings)
        self.needs_copy_head = cache(self._needs_copy_head)

    # Corpora and datasets

    def used_corpora(self) -> dict[str, Corpus]:
        names = [name for set_name in self.study.sets for name in self.set_corpora(set_name)]
        names += [part.corpus for dataset in self.used_datasets() for part in self.study.datasets[dataset].corpora]
        names += filter(None, (self.study.models[name].download for name in self.used_models()))
        return {name: self.study.corpora[name] for name in names}

    def used_datasets(self, runs: Collection[str] | None = None) -> list[str]:
        """By those runs, or by all."""
        runs = self.used_models() if runs is None else runs
        used = [self.study.models[name].data for name in runs]
        stores = (store for run, store in self.used_datastores() if run in runs)
        used += [dataset for store in stores for dataset in self.study.store_datasets(store)]
        for experiment, spec in self.study.experiments.items():
            models = [model for model in spec.models if set(spec.runs(self.study, model)) & set(runs)]
            used += [dataset for model in models for dataset in self.datasets_read(experiment, model)]
            used += [fit.method.fit_on for model in models for fit in self.fits(experiment, model)]
        for name in used:
            used += filter(None, [name and self.study.datasets[name].like])
        return [name for name in self.study.datasets if name in used]

    @cached_property
    def downloads(self) -> dict[str, CorpusFile]:
        """By path under data/. A restricted file that the user has put there is no job's output, so none deletes it."""
        return {
            file.path: file
            for corpus in self.used_corpora().values()
            for file in corpus.files
            if file.is_fetchable or (corpus.ask_at and not (DATA / file.path).exists())
        }

    def private_corpora(self) -> list[str]:
        """Those that may not be passed on, and that the report can quote: as a set, or as a store's examples."""
        study = self.study
        datasets = [dataset for _, store in self.used_datastores() for dataset in study.store_datasets(store)]
        names = {name for set_name in study.sets for name in self.set_corpora(set_name)}
        names |= set(study.corpora_behind(datasets))
        return sorted(name for name in names if not study.corpora[name].may_be_shared)

    def set_corpora(self, name: str) -> list[str]:
        return [self.study.sets[name].corpus, *(self.study.sets[name].more_references or [])]

    def corpus_files(self, names: list[str]) -> list[Path]:
        return list(dict.fromkeys(path for name in names for path in corpus_paths(self.study.corpora[name])))

    # Models

    def used_models(self) -> list[str]:
        """The runs of the models in experiments, and the runs that they continue."""
        experiments = self.study.experiments.values()
        used = [run for spec in experiments for model in spec.models for run in spec.runs(self.study, model)]
        for name in used:
            used += filter(None, [self.study.models[name].continues])
        return [name for name in self.study.models if name in used]

    def models_trained_by(self, trainer: Literal["recipe", "fairseq"]) -> list[str]:
        return [name for name, spec in self.study.models.items() if getattr(spec, trainer)]

    def model_source(self, name: str) -> str:
        """The folder, file or Hugging Face name to load."""
        spec = self.study.models[name]
        return str(self.layout.model(name) if spec.data else spec.base or self.corpus_files([str(spec.download)])[0])

    def loading_options(self, name: str) -> dict[str, Any]:
        """What else says how to load the model's source."""
        spec = self.study.models[name]
        return self.study.wording(name) | ({} if spec.data else spec.base_options())

    def inference_options(self, model: str) -> dict[str, Any]:
        """The arguments of `load_model`."""
        machine = {"device": self.study.device, "precision": self.study.precision}
        return {"name": self.model_source(model), **machine, **self.loading_options(model)}

    def text_form(self, model: str, language: Language = ENGLISH) -> TextForm:
        return TextForm(*self.prose_sides(model), language)

    def prose_sides(self, model: str) -> tuple[bool, bool]:
        """Whether it reads prose, and whether it writes prose."""
        return self.study.reads_prose(model), self.study.writes_prose(model)

    def is_from_elsewhere(self, run: str) -> bool:
        """Whether it is a unit of a portable study of which this machine has made nothing."""
        layout, study = self.layout, self.study
        decoded = (layout.decoded(name, run, "", 0).parent for name in study.experiments)
        return study.portable and run in study.models and not any(map(Path.exists, [layout.model(run), *decoded]))

    # Datastores

    def used_datastores(self) -> list[tuple[str, str]]:
        used = {
            (run, store)
            for experiment in self.study.experiments.values()
            for model in experiment.models
            for run in experiment.runs(self.study, model)
            for store in experiment.datastores_for(model)
        }
        return [
            (model, store) for model in self.study.models for store in self.study.datastores if (model, store) in used
        ]

    def key_spans(self, store: str) -> list[str]:
        """Cut at the size of every store of the same dataset, so that nested stores share their shards."""
        spec, step = self.study.datastores[store], self.study.pairs_per_key_shard
        sizes = [other.pairs for other in self.study.datastores.values() if other.data == spec.data and other.pairs]
        cuts = sorted({0, *sizes, *range(0, max(sizes, default=0), step)})
        if spec.pairs:
            return [f"{start}-{stop}" for start, stop in pairwise(cuts) if stop <= spec.pairs]
        return [f"{start}-{stop}" for start, stop in pairwise([*cuts, OPEN_END])]

    def key_shards(self, model: str, store: str) -> list[Path]:
        return [self.layout.keys(model, str(self.study.datastores[store].data), span) for span in self.key_spans(store)]

    @cached_property
    def passing_datasets(self) -> list[str]:
        """Those whose raw keys no store keeps, so that each shard's can be deleted once it is quantised."""
        keeping = {
            dataset
            for name, spec in self.study.datastores.items()
            if spec.members or (spec.index.keep_keys and not spec.per_tag)
            for dataset in self._shard_datasets(name)
        }
        return [name for name in self.study.datasets if name not in keeping]

    def _shard_datasets(self, store: str) -> list[str]:
        spec = self.study.datastores[store]
        own = [spec.data] if spec.data and not spec.per_tag else []
        return own + [name for member in spec.members for name in self._shard_datasets(member)]

    def index_parts(self, model: str, store: str) -> list[Path]:
        """For a store on disk whose shards are known beforehand. Any other is indexed in one job."""
        spec = self.study.datastores[store]
        is_parallel = spec.index.on_disk and spec.data and not spec.per_tag
        return [self.layout.index_part(model, store, span) for span in self.key_spans(store)] if is_parallel else []

    # Experiments

    def runs_and_sets(self, experiment: str) -> list[tuple[str, str]]:
        spec = self.study.experiments[experiment]
        return [
            (run, set_name)
            for name in [*spec.models, *spec.outside]
            for set_name in spec.sets
            for run in spec.runs(self.study, name, set_name)
        ]

    def methods(self, experiment: str, model: str) -> set[str]:
        """The names of those that its systems may turn on."""
        return {name for setting in self._settings(experiment, model) for name in setting.methods}

    def datasets_read(self, experiment: str, model: str) -> list[str]:
        """By the methods that its systems may turn on."""
        return sorted({dataset for setting in self._settings(experiment, model) for dataset in setting.datasets})

    def fits(self, experiment: str, model: str) -> list[Fit]:
        """What must be learned for any system that it may decode."""
        return list(dict.fromkeys(fit for setting in self._settings(experiment, model) for fit in setting.fits))

    def fits_of_run(self, run: str) -> dict[str, Fit]:
        """By their titles."""
        experiments = [name for name, spec in self.study.experiments.items() if owner_of(run) in spec.models]
        return {fit.title: fit for name in experiments for fit in self.fits(name, owner_of(run))}

    def _needs_copy_head(self, experiment: str, model: str) -> bool:
        return any(system.setting.needs_copy_head for system in self.foreseen_systems(experiment, model))

    def reused_shard(self, experiment: str, model: str, set_name: str, shard: str) -> Path | None:
        other = self.study.experiments[experiment].reuses
        is_shared = other and (model, set_name) in self.runs_and_sets(other)
        return self.layout.decoded(str(other), model, set_name, shard) if is_shared else None

    def decoded_shards(self, experiment: str, model: str, set_name: str) -> list[Path]:
        shards = range(self.study.sets[set_name].shards)
        return [self.layout.decoded(experiment, model, set_name, shard) for shard in shards]

    def metrics(self, experiment: str, set_name: str) -> list[str]:
        spec = self.study.experiments[experiment]
        metrics = spec.metrics(self.study.sets[set_name].metrics)
        if self.study.has_gold(set_name):
            return list(metrics)
        return [name for name in metrics if name in spec.analysed_metrics or METRICS[name].needs == "source"]

    def scoring_models(self, metrics: Collection[str]) -> list[str]:
        """The names of the models that these metrics load."""
        return [model.name for name in metrics if name in METRICS and (model := METRICS[name].pretrained)]

    def gold_file(self, metric: str, set_name: str) -> Path | None:
        """The corpus's own edits, unless it has none, or the metric needs ERRANT's and the corpus asks for those."""
        needs = METRICS[metric].needs if metric in METRICS else None
        if needs not in ("gold edits", "errant edits"):
            return None
        corpus = self.study.corpora[self.study.sets[set_name].corpus]
        is_own = corpus.has_own_edits and (needs == "gold edits" or not corpus.needs_reextraction)
        return self.layout.set(set_name) / "gold.m2" if is_own else self.layout.errant_gold(set_name)

    def output_file(self, run: str, set_name: str) -> Path:
        return self.study.outputs[owner_of(run)][set_name][seed_of(self.study, run)]

    def figures(self) -> dict[str, str]:
        """Each figure's experiment."""
        return {figure: name for name, spec in self.study.experiments.items() if (figure := spec.figure_name(name))}

    def table_files(self) -> list[Path]:
        names = [*OVERVIEW_TABLES, *self.study.experiments]
        return [path for name in names for path in with_suffixes(self.layout.table(name), TABLE_SUFFIXES)]

    def figure_files(self) -> list[Path]:
        return [path for name in self.figures() for path in with_suffixes(self.layout.figure(name), FIGURE_SUFFIXES)]

    def quoting_experiments(self) -> list[str]:
        return [name for name, spec in self.study.experiments.items() if type(spec).quotations is not Kind.quotations]

    def quoting_files(self) -> list[Path]:
        stems = map(self.layout.quotations, self.quoting_experiments())
        return [path for stem in stems for path in with_suffixes(stem, TABLE_SUFFIXES)]

    def browsed_experiments(self) -> list[str]:
        """Those whose sentences the report page shows."""
        return [name for name, spec in self.study.experiments.items() if not spec.is_sweep]
