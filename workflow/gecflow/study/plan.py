"""What each job reads, and the part of the config that decides what it writes."""

from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

from gecflow import corpora
from gecflow.corpora.catalogue import Corpus, CorpusFile
from gecflow.datastore import KEYS_FILE
from gecflow.files import sha256_of
from gecflow.manifest import MANIFEST
from gecflow.study.config import load_study
from gecflow.study.experiments import Diversity, Examples, Findings, Targeted
from gecflow.study.layout import (
    DATA,
    FIGURE_SUFFIXES,
    OVERVIEW_TABLES,
    TABLE_SUFFIXES,
    Layout,
    corpus_paths,
    with_suffixes,
)
from gecflow.study.versions import signature

OPEN_END = "end"


class Plan:
    def __init__(self, file: Path) -> None:
        self.file, self.study = file, load_study(file)
        self.layout = Layout(self.study.name)

    def used_corpora(self) -> dict[str, Corpus]:
        names = [name for set_name in self.study.sets for name in self.set_corpora(set_name)]
        names += [part.corpus for dataset in self.used_datasets() for part in self.study.datasets[dataset].corpora]
        names += filter(None, (self.study.models[name].download for name in self.used_models()))
        return {name: self.study.corpora[name] for name in names}

    def used_models(self) -> list[str]:
        """Those in experiments, and those that they continue."""
        used = [model for experiment in self.study.experiments.values() for model in experiment.models]
        for name in used:
            used += filter(None, [self.study.models[name].continues])
        return [name for name in self.study.models if name in used]

    def used_datastores(self) -> list[tuple[str, str]]:
        used = {
            (model, store)
            for experiment in self.study.experiments.values()
            for model in experiment.models
            for store in experiment.datastores_for(model)
        }
        return [
            (model, store) for model in self.study.models for store in self.study.datastores if (model, store) in used
        ]

    def used_datasets(self) -> list[str]:
        used = [self.study.models[name].data for name in self.used_models()]
        used += [dataset for _, store in self.used_datastores() for dataset in self.store_datasets(store)]
        for name in used:
            used += filter(None, [name and self.study.datasets[name].like])
        return [name for name in self.study.datasets if name in used]

    def downloads(self) -> dict[str, CorpusFile]:
        """By path under data/. A restricted file that the user has put there is no job's output, so none deletes it."""
        return {
            file.path: file
            for corpus in self.used_corpora().values()
            for file in corpus.files
            if file.is_fetchable or (corpus.ask_at and not (DATA / file.path).exists())
        }

    def download_checksum(self, path: str) -> str | None:
        file = self.downloads()[path]
        if file.packaged:
            return sha256_of(Path(corpora.__file__).parent / path)
        return file.sha256 or file.archive_sha256

    def set_corpora(self, name: str) -> list[str]:
        return [self.study.sets[name].corpus, *(self.study.sets[name].more_references or [])]

    def corpus_files(self, names: list[str]) -> list[Path]:
        return list(dict.fromkeys(path for name in names for path in corpus_paths(self.study.corpora[name])))

    def corpus_forms(self, names: list[str]) -> list[Any]:
        return [self.study.corpora[name].model_dump(include={"format", "tokenized", "annotators"}) for name in names]

    def dataset_inputs(self, name: str) -> list[Path]:
        spec = self.study.datasets[name]
        profile = [self.layout.profile(spec.like)] if spec.like else []
        return [*self.corpus_files([part.corpus for part in spec.corpora]), *profile]

    def dataset_signature(self, name: str) -> str:
        spec = self.study.datasets[name]
        forms = self.corpus_forms([part.corpus for part in spec.corpora])
        return signature("dataset", spec, forms, None if spec.make == "read" else self.study.seed)

    def model_source(self, name: str) -> str:
        """The folder, file or Hugging Face name to load."""
        spec = self.study.models[name]
        return str(self.layout.model(name) if spec.data else spec.base or self.base_files(name)[0])

    def model_files(self, name: str) -> list[Path]:
        return [self.layout.model(name) / MANIFEST] if self.study.models[name].data else self.base_files(name)

    def base_files(self, name: str) -> list[Path]:
        spec = self.study.models[name]
        if spec.continues:
            return self.model_files(spec.continues)
        if spec.download:
            return self.corpus_files([spec.download])
        if spec.base is None:
            return []
        base = Path(spec.base)
        return sorted(path for path in (base.iterdir() if base.is_dir() else [base]) if path.is_file())

    def models_trained_by(self, trainer: Literal["recipe", "fairseq"]) -> list[str]:
        return [name for name, spec in self.study.models.items() if getattr(spec, trainer)]

    def prefix(self, name: str) -> str | None:
        spec = self.study.models[name]
        return self.prefix(spec.continues) if spec.prefix is None and spec.continues else spec.prefix

    def model_identity(self, name: str) -> list[Any]:
        return [self.model_source(name), self.prefix(name), self.study.precision]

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

    def passing_datasets(self) -> list[str]:
        """Those whose raw keys no store keeps, so that Snakemake can delete each shard's once it is quantised."""
        keeping = {
            dataset
            for name, spec in self.study.datastores.items()
            if spec.join or (spec.index.keep_keys and not spec.per_tag)
            for dataset in self._shard_datasets(name)
        }
        return [name for name in self.study.datasets if name not in keeping]

    def key_inputs(self, model: str, store: str, span: str | None = None) -> list[Path]:
        """The shard of that span or, with none, those that the index is trained on."""
        spec, shards = self.study.datastores[store], self.key_shards(model, store)
        chosen = [shard for shard in shards if shard.name == span] if span else shards[: spec.index.training_shards]
        names = [MANIFEST, KEYS_FILE] if spec.data in self.passing_datasets() else [MANIFEST]
        return [shard / name for shard in chosen for name in names]

    def index_parts(self, model: str, store: str) -> list[Path]:
        """For a store on disk whose shards are known beforehand. Any other is indexed in one job."""
        spec = self.study.datastores[store]
        is_parallel = spec.index.on_disk and spec.data and not spec.per_tag
        return [self.layout.index_part(model, store, span) for span in self.key_spans(store)] if is_parallel else []

    def _shard_datasets(self, store: str) -> list[str]:
        spec = self.study.datastores[store]
        own = [spec.data] if spec.data and not spec.per_tag else []
        return own + [name for member in spec.join or [] for name in self._shard_datasets(member)]

    def store_datasets(self, store: str) -> list[str]:
        spec = self.study.datastores[store]
        return (
            [spec.data] if spec.data else [name for member in spec.join or [] for name in self.store_datasets(member)]
        )

    def store_inputs(self, model: str, store: str) -> list[Path]:
        spec = self.study.datastores[store]
        if spec.per_tag:
            return [self.layout.targeted_pairs(store) / MANIFEST, *self.model_files(model)]
        if spec.data:
            parts = self.index_parts(model, store)
            trained = [self.layout.trained_index(model, store)] if parts else []
            return [*(shard / MANIFEST for shard in self.key_shards(model, store)), *trained, *parts]
        return [self.layout.datastore(model, member) / MANIFEST for member in spec.join or []]

    def tuning_record(self, experiment: str, model: str, set_name: str) -> Path | None:
        tuner = self.study.experiments[experiment].tuner
        if tuner is None or model not in self.study.experiments[tuner].models:
            return None
        return self.layout.record("decoded", tuner, model, str(self.study.dev_of(set_name)))

    def reused_shard(self, experiment: str, model: str, set_name: str, shard: str) -> Path | None:
        other = self.study.experiments[experiment].reuses
        is_shared = other and (model, set_name) in self.cells(other)
        return self.layout.decoded(str(other), model, set_name, shard) if is_shared else None

    def decode_inputs(self, experiment: str, model: str, set_name: str) -> list[Path]:
        stores = self.study.experiments[experiment].datastores_for(model)
        return [
            self.layout.set(set_name) / MANIFEST,
            *self.model_files(model),
            *(self.layout.datastore(model, store) / MANIFEST for store in stores),
            *filter(None, [self.tuning_record(experiment, model, set_name)]),
        ]

    def decode_signature(self, experiment: str, model: str, set_name: str) -> str:
        spec = self.study.experiments[experiment]
        systems = [
            (system.name, system.baseline, system.baseline_model, system.setting.model_dump(exclude_defaults=True))
            for system in spec.systems(model, Findings())
        ]
        shared = spec.decoding.model_dump(exclude_defaults=True)
        return signature("decode", systems, shared, self.model_identity(model), self.study.sets[set_name].shards)

    def metrics(self, experiment: str, set_name: str) -> list[str]:
        spec = self.study.experiments[experiment]
        is_scored = self.study.has_gold(set_name) or isinstance(spec, Examples)
        return spec.metrics(self.study.sets[set_name].metrics) if is_scored else []

    def gold_file(self, metric: str, set_name: str) -> Path | None:
        """M2 keeps a corpus's own spans. ERRANT, and M2 on plain references, take ERRANT's."""
        has_spans = self.study.corpora[self.study.sets[set_name].corpus].format == "m2"
        if metric == "m2" and has_spans:
            return self.layout.set(set_name) / "gold.m2"
        return self.layout.errant_gold(set_name) if metric in ("m2", "errant") else None

    def score_inputs(self, experiment: str, model: str, set_name: str) -> list[Path]:
        shards = range(self.study.sets[set_name].shards)
        golds = [self.gold_file(metric, set_name) for metric in self.metrics(experiment, set_name)]
        extracted = [self.layout.errant_gold(set_name)] if self.layout.errant_gold(set_name) in golds else []
        return [*(self.layout.decoded(experiment, model, set_name, shard) for shard in shards), *extracted]

    def cells(self, experiment: str) -> list[tuple[str, str]]:
        spec = self.study.experiments[experiment]
        return [(model, set_name) for model in spec.models for set_name in spec.sets]

    def experiment_records(self, experiment: str, only_model: str | None = None) -> list[Path]:
        """Everything that its tables and figures are made from."""
        spec, paths = self.study.experiments[experiment], []
        for model, set_name in self.cells(experiment):
            if only_model in (None, model):
                paths.append(self.layout.record("decoded", experiment, model, set_name))
                paths.append(self.layout.statistics(experiment, model, set_name))
                if isinstance(spec, Diversity) and (dev := self.study.dev_of(set_name)):
                    paths.append(self.layout.record("gates", model, dev))
                if isinstance(spec, Targeted):
                    paths.append(self.layout.record("targeted", spec.datastore))
        if spec.tuner and only_model is None:
            paths += self.experiment_records(spec.tuner)
        return list(dict.fromkeys(paths))

    def compare_signature(self, experiment: str) -> str:
        entered = [self.study.sets[name].scores for name in self.study.experiments[experiment].sets]
        return signature("compare", self.cells(experiment), entered, self.study.resamples, self.study.seed)

    def model_records(self, model: str) -> list[Path]:
        """All that the report needs of one model."""
        trained = [self.layout.record("models", model)] if self.study.models[model].data else []
        return trained + [path for name in self.study.experiments for path in self.experiment_records(name, model)]

    def overview_records(self) -> list[Path]:
        """What the tables of the whole study are made from."""
        return [
            *(self.layout.record("datasets", name) for name in self.used_datasets()),
            *(self.layout.record("models", name) for name in self.used_models() if self.study.models[name].data),
            *(self.layout.record("datastores", *names) for names in self.used_datastores()),
            *(path for name in self.study.experiments for path in self.experiment_records(name)),
        ]

    def figures(self) -> dict[str, str]:
        """Each figure's experiment."""
        figures = {}
        for name, spec in self.study.experiments.items():
            if isinstance(spec, Diversity):
                figures["word-types" if name == spec.kind else f"{name}-word-types"] = name
            elif spec.kind in ("lambda", "targeted", "precision-recall"):
                figures[name] = name
        return figures

    def table_files(self) -> list[Path]:
        names = [*OVERVIEW_TABLES, *self.study.experiments]
        return [path for name in names for path in with_suffixes(self.layout.table(name), TABLE_SUFFIXES)]

    def figure_files(self) -> list[Path]:
        return [path for name in self.figures() for path in with_suffixes(self.layout.figure(name), FIGURE_SUFFIXES)]

    def quoting_files(self) -> list[Path]:
        names = [name for name, spec in self.study.experiments.items() if isinstance(spec, Diversity | Examples)]
        return [path for name in names for path in with_suffixes(self.layout.quotations(name), TABLE_SUFFIXES)]

    def browsed_experiments(self) -> list[str]:
        """Those whose sentences the report page shows. The large grids would swamp it."""
        grids = "tune", "lambda", "targeted", "precision-recall"
        return [name for name, spec in self.study.experiments.items() if spec.kind not in grids]

    def output_manifests(self, experiment: str) -> list[Path]:
        return [self.layout.outputs(experiment, *cell) / MANIFEST for cell in self.cells(experiment)]
