"""Searching a datastore, and finding the pair behind an entry."""

import logging
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gecflow.datastore import KEYS_FILE
from gecflow.datastore.entries import Actions, Entries
from gecflow.datastore.exact import ExactIndex, Index, RerankedIndex
from gecflow.datastore.formats import ENDS_FILE, PAIRS_FILE, VALUES_FILE, check_files, read_store_manifest
from gecflow.datastore.recomputing import Recomputation
from gecflow.datastore.shard import Shard
from gecflow.errors import GecflowError
from gecflow.models.model import Model
from gecflow.text.pair import Pair

log = logging.getLogger(__name__)


class Neighbours(NamedTuple):
    """Each [queries, k], nearest first. A missing hit has entry −1, value −1 and an infinite distance."""

    entries: NDArray[np.int64]
    values: NDArray[np.int64]
    distances: NDArray[np.float32]


class Datastore:
    """A store opened for the model that made it. Each file is checked before its first use."""

    def __init__(self, folder: str | Path, model: Model) -> None:
        self.folder = Path(folder)
        self.manifest = read_store_manifest(self.folder)
        if self.manifest["fingerprint"] != model.fingerprint:
            raise GecflowError(
                f"{folder}: built with other weights or another prefix ({self.manifest['model']}) "
                f"than {model.name}; build a datastore with this model"
            )
        shards = [self._open_shard(model, **listed) for listed in self.manifest["shards"]]
        self._entries = Entries(shards)
        if len(self) != self.manifest["entries"]:
            raise GecflowError(
                f"{folder}: its shards hold {len(self)} entries where {self.manifest['entries']} belong; "
                "build the datastore again"
            )
        self._check_shard_files(VALUES_FILE, ENDS_FILE, PAIRS_FILE)
        has_checksums = all(shard.manifest["checksums"] for shard in shards) and (
            self.manifest["index"] == "exact" or self.manifest["checksums"]
        )
        # Vectors that no network made, as in a benchmark, have a model with no vocabulary and cannot be recomputed.
        self._recomputation = None if has_checksums or not model.vocabulary else Recomputation(self._entries, model)
        if self._recomputation:
            self._recomputation.check_pairs_and_values()
        self._device = model.network.device
        self._index: Index | None = None
        self.actions = Actions(self._entries, model.vocabulary)
        self.queries, self.search_seconds = 0, 0.0

    def __len__(self) -> int:
        return len(self._entries)

    def load(self) -> Index:
        """Load the index now, and not at the first search. Looking up an entry's pair needs no index."""
        if self._index is None:
            self._index = self._exact_index() if self.manifest["index"] == "exact" else self._quantised_index()
        return self._index

    def search(self, queries: Tensor, k: int) -> Neighbours:
        index, started = self.load(), perf_counter()
        distances, found = index.search(queries, k)
        self.queries += len(queries)
        self.search_seconds += perf_counter() - started
        entries = np.full((len(queries), k), -1)
        entries[:, : found.shape[1]] = found
        padded = np.full(entries.shape, np.inf, np.float32)
        padded[entries >= 0] = distances[found >= 0]
        return Neighbours(entries, self.values(entries), padded)

    def values(self, entries: NDArray[np.int64]) -> NDArray[np.int64]:
        return self._entries.values(entries)

    def locate(self, entry: int) -> tuple[Pair, int]:
        """The pair that an entry came from, and its position among the target's subwords."""
        if not 0 <= entry < len(self):
            raise IndexError(f"{self.folder} has no entry {entry}")
        return self._entries.locate(int(entry))

    def _open_shard(self, model: Model, path: str, pairs: str) -> Shard:
        shard = Shard(self.folder / path)
        if (shard.manifest["fingerprint"], shard.manifest["inputs"]["pairs"]) != (self.manifest["fingerprint"], pairs):
            raise GecflowError(f"{shard.folder}: changed since {self.folder} was made; build the datastore again")
        if shard.manifest["tokenizer"] and shard.manifest["tokenizer"] != model.tokenizer_fingerprint:
            raise GecflowError(
                f"{self.folder}: built with the same weights as {model.name} but another tokenizer; "
                "build a datastore with this model"
            )
        return shard

    def _check_shard_files(self, *names: str) -> None:
        check_files({path: sums for shard in self._entries.shards for path, sums in shard.checksums(*names).items()})

    def _exact_index(self) -> Index:
        try:
            index = ExactIndex(self._entries.shards, self._device)  # reading the keys checks them
        except torch.OutOfMemoryError:
            log.warning("%s: searched on the CPU, as its keys do not fit on the GPU", self.folder)
            index = ExactIndex(self._entries.shards, torch.device("cpu"))
        if self._recomputation:
            self._recomputation.check_keys()
        return index

    def _quantised_index(self) -> Index:
        from gecflow.datastore.quantised import QuantisedIndex

        index = QuantisedIndex(self.folder, self.manifest, self._entries, str(self._device))
        if self._recomputation:
            self._recomputation.check_index(index, index.files)
        if not self.manifest["rerank"]:
            return index
        self._check_shard_files(KEYS_FILE)
        if self._recomputation:
            self._recomputation.check_keys()
        return RerankedIndex(index, self._entries, self.manifest["rerank"])
