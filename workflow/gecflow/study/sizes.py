"""How large a study's sets, datasets and models are, as far as that can be told before any job has run."""

import re
from functools import cache
from pathlib import Path

from gecflow.models.loading.hub import cached_folder
from gecflow.results.layout import corpus_paths
from gecflow.results.materials.specs import Part
from gecflow.results.records import read_record
from gecflow.study.plan.artifact_plan import OPEN_END
from gecflow.study.plan.plan import Plan

_BYTES_PER_SENTENCE = 200  # with its correction
_UNKNOWN_SENTENCES = 2000
_TAGS = 54
# For a model that is not on this machine, by a word in its name.
_WEIGHTS_BY_NAME = {"small": 70e6, "base": 200e6, "large": 600e6, "xl": 3e9, "xxl": 11e9}
_UNKNOWN_WEIGHTS = 200e6


class Sizes:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._study = plan, plan.study
        self.dataset_pairs, self.weights = cache(self._dataset_pairs), cache(self._weights)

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
        return sum(map(self.store_pairs, spec.join or []))

    def tags(self, store: str) -> int:
        return len(self._study.datastores[store].tags or range(_TAGS))

    def _dataset_pairs(self, name: str) -> int:
        spec, record = self._study.datasets[name], self._plan.layout.record("datasets", name)
        return spec.pairs or (
            read_record(record)["pairs"] if record.is_file() else sum(map(self.sentences, spec.corpora))
        )

    def _weights(self, model: str) -> float:
        spec = self._study.models[model]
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
