"""The disk and memory that a study needs, as far as can be told before it runs. Expect a factor of two or three."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from gecflow.models.loading.hub import cached_folder
from gecflow.results.layout import corpus_paths
from gecflow.results.materials.specs import Part
from gecflow.results.records import read_record
from gecflow.study.plan.job import JobName
from gecflow.study.plan.plan import OPEN_END, Plan

_BYTES_PER_SENTENCE = 200  # with its correction
_UNKNOWN_SENTENCES = 2000
_TAGS = 54
# For a model that is not on this machine, by a word in its name.
_WEIGHTS_BY_NAME = {"small": 70e6, "base": 200e6, "large": 600e6, "xl": 3e9, "xxl": 11e9}
_UNKNOWN_WEIGHTS = 200e6
# A pair has about 30 entries. Each has a key of about 768 halves, or 72 bytes in an index.
_KEY_BYTES, _INDEX_BYTES, _TEXT_BYTES = 30 * 768 * 2, 30 * 72, 250


def disk_needed(plan: Plan, jobs: Iterable[JobName]) -> float:
    """In bytes."""
    return sum(map(_Sizes(plan).bytes, jobs))


def most_gigabytes(plan: Plan) -> int:
    """More memory than any job of this study needs: AdamW's state, or all of a store's keys in float32."""
    sizes = _Sizes(plan)
    weights = max(map(sizes.weights, plan.used_models()), default=0)
    pairs = max(map(sizes.dataset_pairs, plan.used_datasets()), default=0)
    return 8 + int((32 * weights + 4 * _KEY_BYTES * pairs) / 1e9)


def rough_size(size: float) -> str:
    for unit, length in (("TB", 1e12), ("GB", 1e9)):
        if size >= length:
            return f"{size / length:.1f} {unit}"
    return f"{max(10, round(size / 1e6, -1)):.0f} MB"


class _Sizes:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._study = plan, plan.study
        self.dataset_pairs, self.weights = cache(self._dataset_pairs), cache(self._weights)

    def bytes(self, job: JobName) -> float:
        match job:
            case "dataset", name:
                return self.dataset_pairs(name) * _TEXT_BYTES
            case "train" | "fairseq-train", model:
                recipe = self._study.models[model].recipe
                return 4 * self.weights(model) * (0.02 if recipe and recipe.lora else 1)
            case "keys", _, dataset, span:
                is_kept = dataset not in self._plan.passing_datasets
                return self.span_pairs(dataset, span) * (_TEXT_BYTES + is_kept * _KEY_BYTES)
            case "datastore", _, store:
                return self.store_pairs(store) * (_KEY_BYTES if self._study.datastores[store].per_tag else _INDEX_BYTES)
        return 0

    def sentences(self, part: Part) -> int:
        corpus = self._study.corpora[part.corpus]
        on_disk = sum(path.stat().st_size for path in corpus_paths(corpus) if path.is_file())
        whole = corpus.size or on_disk // _BYTES_PER_SENTENCE or _UNKNOWN_SENTENCES
        return len(range(whole)[slice(*part.sentences)])

    def span_pairs(self, dataset: str, span: str) -> int:
        start, stop = span.split("-")
        return len(range(self.dataset_pairs(dataset))[int(start) : None if stop == OPEN_END else int(stop)])

    def store_pairs(self, store: str) -> int:
        spec = self._study.datastores[store]
        if spec.per_tag:
            return spec.per_tag * self.tags(store)
        if spec.data:
            return spec.pairs or self.dataset_pairs(spec.data)
        return sum(map(self.store_pairs, spec.members))

    def tags(self, store: str) -> int:
        return len(self._study.datastores[store].tags or range(_TAGS))

    def _dataset_pairs(self, name: str) -> int:
        spec, record = self._study.datasets[name], self._plan.layout.record("datasets", name)
        return spec.pairs or (
            read_record(record)["pairs"] if record.is_file() else sum(map(self.sentences, spec.corpora))
        )

    def _weights(self, model: str) -> float:
        spec = self._study.models[model]
        if spec.server:
            return 0
        if spec.continues:
            return self.weights(spec.continues)
        if shape := spec.scratch:
            layers = shape.layers + (shape.decoder_layers or shape.layers)
            return shape.width * (shape.vocabulary + layers * (6 * shape.width + 2 * shape.feed_forward))
        folder = cached_folder(spec.base, spec.revision) if spec.base else None
        if folder and (size := sum(path.stat().st_size for path in folder.glob("*.safetensors"))):
            return size / 4
        name = Path(spec.base or "").name.lower()
        if number := re.search(r"(\d+(?:\.\d+)?)([mb])\b", name):
            return float(number[1]) * (1e6 if number[2] == "m" else 1e9)
        return next(
            (_WEIGHTS_BY_NAME[word] for word in re.split(r"[\W_]", name) if word in _WEIGHTS_BY_NAME), _UNKNOWN_WEIGHTS
        )
