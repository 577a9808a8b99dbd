"""The first half of a study's plan: what the jobs that make its datasets, models and datastores read."""

from collections.abc import Collection
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

from gecflow import corpora
from gecflow.corpora.catalogue import Corpus, CorpusFile
from gecflow.datastore import KEYS_FILE
from gecflow.files import sha256_of
from gecflow.manifest import MANIFEST
from gecflow.models.loading.dependencies import plugin_digests
from gecflow.results.layout import DATA, Layout, corpus_paths
from gecflow.results.materials.seeds import seed_of
from gecflow.study.config.loading import load_study
from gecflow.study.versions import signature

OPEN_END = "end"


def files_at(place: Path) -> list[Path]:
    """A folder's files, or the file itself, or none for a name on Hugging Face."""
    return sorted(path for path in (place.iterdir() if place.is_dir() else [place]) if path.is_file())


class ArtifactPlan:
    def __init__(self, file: Path) -> None:
        self.file, self.study = file, load_study(file)
        self.layout = Layout(self.study.name)

    def used_corpora(self) -> dict[str, Corpus]:
        names = [name for set_name in self.study.sets for name in self.set_corpora(set_name)]
        names += [part.corpus for dataset in self.used_datasets() for part in self.study.datasets[dataset].corpora]
        names += filter(None, (self.study.models[name].download for name in self.used_models()))
        return {name: self.study.corpora[name] for name in names}

    def used_models(self) -> list[str]:
        """The runs of the models in experiments, and the runs that they continue."""
        experiments = self.study.experiments.values()
        used = [run for spec in experiments for model in spec.models for run in spec.runs(self.study, model)]
        for name in used:
            used += filter(None, [self.study.models[name].continues])
        return [name for name in self.study.models if name in used]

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

    def used_datasets(self, runs: Collection[str] | None = None) -> list[str]:
        """By those runs, or by all."""
        runs = self.used_models() if runs is None else runs
        used = [self.study.models[name].data for name in runs]
        stores = (store for run, store in self.used_datastores() if run in runs)
        used += [dataset for store in stores for dataset in self.study.store_datasets(store)]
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
        return [self.study.corpora[name].reading_options() for name in names]

    def dataset_inputs(self, name: str) -> list[Path]:
        spec = self.study.datasets[name]
        profile = [self.layout.profile(spec.like)] if spec.like else []
        return [*self.corpus_files([part.corpus for part in spec.corpora]), *profile]

    def dataset_signature(self, name: str) -> str:
        spec = self.study.datasets[name]
        forms = self.corpus_forms([part.corpus for part in spec.corpora])
        return signature("dataset", spec, forms, None if spec.make == "read" else self.study.seed)

    def train_signature(self, name: str) -> str:
        spec = self.study.models[name]
        own = spec.model_dump(exclude_defaults=True, exclude={"seeds"})
        # A model that is not trained is no job's output, so nothing else would say that it has changed.
        is_on_given = spec.continues and not self.study.models[spec.continues].data
        given = [self.study.models[str(spec.continues)]] if is_on_given else []
        return signature("train", own, self.prefix(name), seed_of(self.study, name), *given)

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
        return files_at(Path(spec.base)) if spec.base else []

    def family_digests(self, name: str) -> dict[str, str]:
        """The hash of the plug-in that defines the model's family, if one does. Training keeps the family."""
        spec = self.study.models[name]
        if spec.continues:
            return self.family_digests(spec.continues)
        return plugin_digests(spec.base, spec.revision) if spec.base else {}

    def models_trained_by(self, trainer: Literal["recipe", "fairseq"]) -> list[str]:
        return [name for name, spec in self.study.models.items() if getattr(spec, trainer)]

    def prefix(self, name: str) -> str | None:
        return self.study.wording(name)["prefix"]

    def loading_options(self, name: str) -> dict[str, Any]:
        """What else says how to load the model's source."""
        spec = self.study.models[name]
        return self.study.wording(name) | {"revision": None if spec.data else spec.revision}

    def model_identity(self, name: str) -> list[Any]:
        """Options that are not set are left out, so that a release with a new one reruns nothing."""
        options = self.loading_options(name)
        options |= {"reads prose": self.study.reads_prose(name), "writes prose": self.study.writes_prose(name)}
        further = [[key, value] for key, value in options.items() if value and key != "prefix"]
        return [self.model_source(name), self.prefix(name), self.study.precision, *further]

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

    def store_inputs(self, model: str, store: str) -> list[Path]:
        spec = self.study.datastores[store]
        if spec.per_tag:
            return [self.layout.targeted_pairs(store) / MANIFEST, *self.model_files(model)]
        if spec.data:
            parts = self.index_parts(model, store)
            trained = [self.layout.trained_index(model, store)] if parts else []
            return [*(shard / MANIFEST for shard in self.key_shards(model, store)), *trained, *parts]
        return [self.layout.datastore(model, member) / MANIFEST for member in spec.join or []]
