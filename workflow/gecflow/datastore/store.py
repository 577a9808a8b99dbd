"""Searching a datastore, and finding the pair behind an entry."""

from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from gecflow.corpora.pair import Pair
from gecflow.datastore.actions import Actions
from gecflow.datastore.exact import ExactIndex
from gecflow.datastore.layout import INDEX_FILE, STORE_FORMAT, STORE_KIND
from gecflow.datastore.shard import Shard
from gecflow.errors import GecflowError
from gecflow.manifest import MANIFEST, read_manifest
from gecflow.models.model import Model

if TYPE_CHECKING:
    from gecflow.datastore.quantised import QuantisedIndex


class Neighbours(NamedTuple):
    """Each [queries, k], nearest first. A missing hit has entry −1, value −1 and an infinite distance."""

    entries: NDArray[np.int64]
    values: NDArray[np.int64]
    distances: NDArray[np.float32]


class Datastore:
    """A store opened for the model that made it."""

    def __init__(self, folder: str | Path, model: Model) -> None:
        self.folder = Path(folder)
        self.manifest = read_manifest(self.folder / MANIFEST, STORE_KIND, STORE_FORMAT)
        if self.manifest["fingerprint"] != model.fingerprint:
            raise GecflowError(
                f"{folder}: built with other weights or another prefix ({self.manifest['model']}) "
                f"than {model.name}; build a datastore with this model"
            )
        self._shards = [self._open_shard(**listed) for listed in self.manifest["shards"]]
        self._starts = np.cumsum([0, *(shard.entries for shard in self._shards)])
        self._device = model.network.device
        self._index: ExactIndex | QuantisedIndex | None = None
        self.actions = Actions(self.locate, model.vocabulary)
        self.queries, self.search_seconds = 0, 0.0

    def __len__(self) -> int:
        return int(self._starts[-1])

    def load(self) -> "ExactIndex | QuantisedIndex":
        """The index, which the first search loads at the latest. Looking up examples needs none."""
        if self._index is None:
            if self.manifest["index"] == "exact":
                self._index = ExactIndex(self._shards, self._device)
            else:
                from gecflow.datastore.quantised import QuantisedIndex

                path, starts = self.folder / INDEX_FILE, self._starts if self.manifest["on_disk"] else None
                self._index = QuantisedIndex(path, self.manifest["nprobe"], str(self._device), starts)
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
        values = np.full(entries.shape, -1)
        owners = np.searchsorted(self._starts, entries, side="right") - 1
        for owner in np.unique(owners[entries >= 0]):
            owned = owners == owner
            values[owned] = self._shards[owner].values[entries[owned] - self._starts[owner]]
        return values

    def locate(self, entry: int) -> tuple[Pair, int]:
        """The pair that an entry came from, and its position among the target's subwords."""
        if not 0 <= entry < len(self):
            raise IndexError(f"{self.folder} has no entry {entry}")
        owner = int(np.searchsorted(self._starts, entry, side="right")) - 1
        return self._shards[owner].locate(entry - int(self._starts[owner]))

    def _open_shard(self, path: str, pairs: str) -> Shard:
        shard = Shard(self.folder / path)
        if (shard.manifest["fingerprint"], shard.manifest["inputs"]["pairs"]) != (self.manifest["fingerprint"], pairs):
            raise GecflowError(f"{shard.folder}: changed since {self.folder} was made; build the datastore again")
        return shard
