"""Approximate nearest neighbours with FAISS's IVF-PQ (Jégou, Douze and Schmid 2011)."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from gecflow.datastore.index_options import TRAINING_KEYS_PER_LIST
from gecflow.datastore.shard import Shard
from gecflow.errors import GecflowError
from gecflow.progress import progress_bar

_KEYS_PER_BLOCK = 16_384
_FEWEST_TRAINING_KEYS = 256 * TRAINING_KEYS_PER_LIST  # each subspace has 256 centroids of its own
_OPQ_ITERATIONS = 10


def write_index(shards: Sequence[Shard], factory: str, path: Path, seed: int) -> None:
    """Train on a sample of the keys, then add them all in blocks. An entry's number is its place in the shards."""
    index = faiss.index_factory(shards[0].width, factory)
    inverted: Any = faiss.downcast_index(faiss.extract_index_ivf(index))
    for clustering in (inverted.cp, inverted.pq.cp):
        clustering.seed, clustering.min_points_per_centroid = seed, 1
    if isinstance(index, faiss.IndexPreTransform):
        rotation: Any = faiss.downcast_VectorTransform(index.chain.at(0))
        rotation.niter, rotation.niter_pq_0, rotation.max_train_points = _OPQ_ITERATIONS, 10, _FEWEST_TRAINING_KEYS
    index.train(_sample(shards, max(inverted.nlist * TRAINING_KEYS_PER_LIST, _FEWEST_TRAINING_KEYS), seed))
    with progress_bar("indexing", "keys", sum(shard.entries for shard in shards)) as bar:
        for shard in shards:
            for keys in shard.iter_keys(_KEYS_PER_BLOCK):
                index.add(keys)
                bar.update(len(keys))
    with open(path, "wb") as file:  # Python's file reports a full disk as such
        faiss.write_index(index, faiss.PyCallbackIOWriter(file.write))  # type: ignore[attr-defined]


def _sample(shards: Sequence[Shard], size: int, seed: int) -> NDArray[np.float32]:
    entries = sum(shard.entries for shard in shards)
    chosen = np.sort(np.random.default_rng(seed).choice(entries, min(size, entries), replace=False))
    sample = np.empty((len(chosen), shards[0].width), np.float32)
    first = 0
    for shard in shards:
        for keys in shard.iter_keys(_KEYS_PER_BLOCK):
            low, high = np.searchsorted(chosen, [first, first + len(keys)])
            sample[low:high] = keys[chosen[low:high] - first]
            first += len(keys)
    return sample


class QuantisedIndex:
    def __init__(self, path: Path, nprobe: int) -> None:
        try:
            self.index = faiss.read_index(str(path))
        except RuntimeError:
            raise GecflowError(f"{path}: the index is missing or damaged; build the datastore again") from None
        inverted = faiss.extract_index_ivf(self.index)
        inverted.nprobe = nprobe
        quantiser = faiss.downcast_index(inverted.quantizer)
        if isinstance(quantiser, faiss.IndexHNSW):  # its default explores fewer lists than we probe
            quantiser.hnsw.efSearch = max(64, 2 * nprobe)

    def search(self, queries: Tensor, k: int) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        """Squared distances and entries, nearest first, with −1 where the probed lists held too few keys."""
        return self.index.search(queries.float().cpu().numpy(), k)
