"""Putting an IVF-PQ index's hits in order by their true distances, which the stored keys give."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gecflow.datastore.entries import Entries
from gecflow.datastore.hits import Hits, Index

_NUMBERS_PER_BLOCK = 1 << 19  # of gathered keys, so that they stay in the processor's cache


class RerankedIndex:
    """Only the first `candidates` hits are re-ranked, whatever k is, so that a smaller k gives a prefix of a larger."""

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
