"""Searching a datastore, and finding the pair behind an entry."""

import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from gecflow.datastore import KEYS_FILE
from gecflow.datastore.entries import Actions, Entries
from gecflow.datastore.exact import ExactIndex, Index, RerankedIndex
from gecflow.datastore.formats import PAIRS_FILE, check_files, read_store_manifest
from gecflow.datastore.recomputing import Recomputation
from gecflow.datastore.shard import Shard
from gecflow.errors import GecflowError
from gecflow.models.model import Model
from gecflow.text.pair import Pair, read_pairs
from gecflow.transfers import Stopwatch, to_device, to_host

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
        self.entries = Entries(shards)
        if len(self) != self.manifest["entries"]:
            raise GecflowError(
                f"{folder}: its shards hold {len(self)} entries where {self.manifest['entries']} belong; "
                "build the datastore again"
            )
        check_files({path: sums for one in shards for path, sums in one.checksums(*one.files_beside_keys).items()})
        has_checksums = all(shard.manifest["checksums"] for shard in shards) and (
            self.manifest["index"] == "exact" or self.manifest["checksums"]
        )
        # Vectors that no network made, as in a benchmark, have a model with no vocabulary and cannot be recomputed.
        self._recomputation = None if has_checksums or not model.vocabulary else Recomputation(self.entries, model)
        if self._recomputation:
            self._recomputation.check_pairs_and_values()
        self._device = model.network.device
        self._index: Index | None = None
        self._values_on_gpu: Tensor | None = None  # beside an exact index there
        self.actions = Actions(self.entries, model.vocabulary)
        self.queries, self._stopwatch = 0, Stopwatch()

    def __len__(self) -> int:
        return len(self.entries)

    def load(self) -> Index:
        """Load the index now, and not at the first search. Looking up an entry's pair needs no index."""
        if self._index is None:
            self._index = self._exact_index() if self.manifest["index"] == "exact" else self._quantised_index()
        return self._index

    @property
    def search_seconds(self) -> float:
        return self._stopwatch.seconds

    @property
    def is_on_host(self) -> bool:
        """Whether the index takes its queries from the host, as FAISS does even on a GPU."""
        self.load()
        return self._values_on_gpu is None

    def search(self, queries: Tensor, k: int) -> Neighbours:
        return Neighbours(*to_host(*self.find(queries.to("cpu" if self.is_on_host else self._device), k)))

    def find(self, queries: Tensor, k: int) -> tuple[Tensor, Tensor, Tensor]:
        """The columns of `Neighbours` as tensors. Queries and results are on the host only if the store is."""
        index = self.load()
        with self._stopwatch.timing(queries.device):
            if isinstance(index, ExactIndex) and self._values_on_gpu is not None:
                distances, entries = index.nearest(queries, k)
                values = self._values_on_gpu[entries]
            else:
                distances, entries = map(torch.from_numpy, index.search(queries, k))
                distances = distances.masked_fill(entries < 0, torch.inf)
                values = torch.from_numpy(self.values(entries.numpy()))
        self.queries += len(queries)
        missing = partial(functional.pad, pad=(0, k - entries.shape[1]))  # in a store of fewer than k
        return missing(entries, value=-1), missing(values, value=-1), missing(distances, value=torch.inf)

    def values(self, entries: NDArray[np.int64]) -> NDArray[np.int64]:
        return self.entries.values(entries)

    def locate(self, entry: int) -> tuple[Pair, int]:
        """The pair that an entry came from, and its position among the target's subwords."""
        if not 0 <= entry < len(self):
            raise IndexError(f"{self.folder} has no entry {entry}")
        return self.entries.locate(int(entry))

    def pairs(self) -> Iterator[Pair]:
        return (pair for shard in self.entries.shards for pair in read_pairs(shard.folder / PAIRS_FILE))

    def lists(self) -> Iterator[NDArray[np.int64]]:
        """The entries of each inverted list. A store that is searched exactly has one."""
        if self.manifest["index"] == "exact":
            return iter([np.arange(len(self))])
        from gecflow.datastore.quantised import QuantisedIndex

        return QuantisedIndex(self.folder, self.manifest, self.entries, "cpu").lists()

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

    def _exact_index(self) -> Index:
        try:
            index = ExactIndex(self.entries.shards, self._device)  # reading the keys checks them
            if self._device.type != "cpu":
                self._values_on_gpu = to_device(self.values(np.arange(len(self))), self._device)
        except torch.OutOfMemoryError:
            log.warning("%s: searched on the CPU, as its keys do not fit on the GPU", self.folder)
            index = ExactIndex(self.entries.shards, torch.device("cpu"))
        if self._recomputation:
            self._recomputation.check_keys()
        return index

    def _quantised_index(self) -> Index:
        from gecflow.datastore.quantised import QuantisedIndex

        index = QuantisedIndex(self.folder, self.manifest, self.entries, str(self._device))
        if self._recomputation:
            self._recomputation.check_index(index, index.files)
        if not self.manifest["rerank"]:
            return index
        check_files({path: sums for one in self.entries.shards for path, sums in one.checksums(KEYS_FILE).items()})
        if self._recomputation:
            self._recomputation.check_keys()
        return RerankedIndex(index, self.entries, self.manifest["rerank"])
