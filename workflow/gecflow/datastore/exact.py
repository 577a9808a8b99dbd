"""Searching by true distances, without FAISS: among all of a store's keys, or among an approximate index's hits."""

import mmap
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from gecflow.datastore.entries import Entries
from gecflow.datastore.shard import Keys
from gecflow.models.network.kernels import top_k
from gecflow.onednn import can_pack, pack, packed_linear
from gecflow.transfers import to_host

# On a GPU, the products of a block of keys with a block of queries take 2 GiB.
_KEYS_PER_BLOCK, _QUERIES_PER_BLOCK = {"cpu": 32_768, "cuda": 131_072}, 4096
_NUMBERS_PER_BLOCK = 1 << 19  # of the keys gathered for re-ranking, so that they stay in the processor's cache


class Hits(NamedTuple):
    """Each [queries, at most k], nearest first. An entry is −1 where the index found too few."""

    distances: NDArray[np.float32]  # squared
    entries: NDArray[np.int64]


class Index(Protocol):
    def search(self, queries: Tensor, k: int) -> Hits: ...


class ExactIndex:
    """Holds all keys on the model's device, and searches them by matrix products."""

    def __init__(self, shards: Sequence[Keys], device: torch.device) -> None:
        self.device = device
        self._blocks: list[tuple[int, Tensor, Tensor]] = []
        first = 0
        for shard in shards:
            for block in shard.iter_half_keys(_KEYS_PER_BLOCK[device.type]):
                self._blocks.append((first, *_for_products(torch.from_numpy(block).to(device))))
                first += len(block)

    def search(self, queries: Tensor, k: int) -> Hits:
        """The queries may be on any device. A store with fewer than k entries gives fewer columns."""
        return Hits(*to_host(*self.nearest(queries.to(self.device), k)))

    def nearest(self, queries: Tensor, k: int) -> tuple[Tensor, Tensor]:
        """The same distances and entries, left on the index's device."""
        parts = [self._nearest(part.float(), k) for part in queries.split(_QUERIES_PER_BLOCK)]
        return torch.cat([distances for distances, _ in parts]), torch.cat([entries for _, entries in parts])

    def _nearest(self, queries: Tensor, k: int) -> tuple[Tensor, Tensor]:
        found, entries = [], []
        for first, keys, offsets in self._blocks:
            # The nearest key has the largest q·k − |k|²/2.
            product = packed_linear if keys.is_mkldnn else functional.linear
            closeness, rows = top_k(product(queries, keys, offsets), k)
            found.append(closeness)
            entries.append(rows + first)
        closeness, picked = top_k(torch.cat(found, 1), k)
        distances = (queries.square().sum(1, keepdim=True) - 2 * closeness).clamp(min=0)
        return distances, torch.cat(entries, 1).gather(1, picked)


def _for_products(half_keys: Tensor) -> tuple[Tensor, Tensor]:
    """The keys in float32, packed where oneDNN can, and each one's −|k|²/2."""
    if not can_pack(half_keys.new_empty(0, dtype=torch.float32)):
        keys = half_keys.float()
        return keys, -0.5 * keys.square().sum(1)
    # The unpacked copy is needed only briefly. It is mapped outside the heap, since there it would leave a hole as
    # large as the packed block, and double the memory that a store takes.
    pages = mmap.mmap(-1, 4 * half_keys.numel())
    keys = torch.frombuffer(pages, dtype=torch.float32).view(half_keys.shape).copy_(half_keys)
    return pack(keys), -0.5 * keys.square_().sum(1)


class RerankedIndex:
    """Puts an approximate index's first hits in order by their true distances, which the stored keys give.

    Their number does not depend on k, so a setting gets the same neighbours when one with a larger k shares its pass.
    """

    def __init__(self, index: Index, entries: Entries, candidates: int) -> None:
        self._index, self._entries, self._candidates = index, entries, candidates

    def search(self, queries: Tensor, k: int) -> Hits:
        queries, count = queries.float().cpu(), self._candidates
        distances, entries = self._index.search(queries, max(k, count))
        true = self._true_distances(queries, entries[:, :count])
        order = np.argsort(true, axis=1, kind="stable")
        distances[:, :count] = np.take_along_axis(true, order, 1)
        entries[:, :count] = np.take_along_axis(entries, order, 1)
        # Later hits keep their estimates, raised where needed to stay in order.
        return Hits(np.maximum.accumulate(distances[:, :k], axis=1), entries[:, :k])

    def _true_distances(self, queries: Tensor, entries: NDArray[np.int64]) -> NDArray[np.float32]:
        """[queries, candidates], infinite for a missing hit."""
        distances = np.empty(entries.shape, np.float32)
        step = max(1, _NUMBERS_PER_BLOCK // (self._candidates * self._entries.width))
        for first in range(0, len(queries), step):
            rows = slice(first, first + step)
            keys = torch.from_numpy(self._entries.keys(entries[rows])).float()  # [step, candidates, width]
            distances[rows] = keys.sub_(queries[rows, None]).square_().sum(2).numpy()
        distances[entries < 0] = np.inf
        return distances
