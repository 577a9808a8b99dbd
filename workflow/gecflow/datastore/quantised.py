"""Approximate nearest neighbours in an IVF-PQ index."""

from pathlib import Path

import faiss
import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from gecflow.datastore.faiss_gpu import gpu_for
from gecflow.datastore.indexing import load_index, widen_graph_search
from gecflow.datastore.on_disk import entries_of, open_merged


class QuantisedIndex:
    """With `shard_starts`, each shard's first entry, its lists are on disk. Those are searched on the CPU."""

    def __init__(self, path: Path, nprobe: int, device: str, shard_starts: NDArray[np.int64] | None = None) -> None:
        self._shard_starts = shard_starts
        self._gpu = gpu_for(device) if shard_starts is None else None
        index = load_index(path) if shard_starts is None else open_merged(path)
        faiss.extract_index_ivf(index).nprobe = nprobe
        widen_graph_search(index, 2 * nprobe)
        self.index = self._gpu.copy_of(index) if self._gpu else index

    def search(self, queries: Tensor, k: int) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        """Squared distances and entries, nearest first, with −1 where the probed lists held too few keys."""
        distances, labels = self.index.search(queries.float().cpu().numpy(), k)
        return distances, labels if self._shard_starts is None else entries_of(labels, self._shard_starts)
