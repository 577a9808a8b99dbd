"""Training an IVF-PQ index (Jégou, Douze and Schmid 2011), and adding keys to it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from gecflow.datastore.faiss_gpu import gpu_for
from gecflow.datastore.index_options import TRAINING_KEYS_PER_LIST
from gecflow.datastore.shard import Shard
from gecflow.errors import GecflowError
from gecflow.progress import progress_bar

_KEYS_PER_BLOCK = 16_384
_FEWEST_TRAINING_KEYS = 256 * TRAINING_KEYS_PER_LIST  # each subspace has 256 centroids of its own
_OPQ_ITERATIONS = 10


def train_index(shards: Sequence[Shard], factory: str, seed: int, device: str) -> Any:
    """An empty index, trained on a sample of the keys. A GPU takes the k-means of the lists, which is most of it."""
    index, gpu = faiss.index_factory(shards[0].width, factory), gpu_for(device)
    inverted: Any = faiss.downcast_index(faiss.extract_index_ivf(index))
    for clustering in (inverted.cp, inverted.pq.cp):
        clustering.seed, clustering.min_points_per_centroid = seed, 1
    if isinstance(index, faiss.IndexPreTransform):
        rotation: Any = faiss.downcast_VectorTransform(index.chain.at(0))
        rotation.niter, rotation.niter_pq_0, rotation.max_train_points = _OPQ_ITERATIONS, 10, _FEWEST_TRAINING_KEYS
    widen_graph_search(index, 64)
    inverted.clustering_index = assigner = gpu.assigner(inverted.d) if gpu else None
    index.train(_sample(shards, max(inverted.nlist * TRAINING_KEYS_PER_LIST, _FEWEST_TRAINING_KEYS), seed))
    inverted.clustering_index = None
    del assigner
    return index


def with_keys(index: Any, shards: Sequence[Shard], first: int, device: str) -> Any:
    """The index with the shards' keys added, numbered on from `first`."""
    gpu = gpu_for(device)
    index = gpu.copy_of(index) if gpu else index
    with progress_bar("indexing", "keys", sum(shard.entries for shard in shards)) as bar:
        for shard in shards:
            for keys in shard.iter_keys(_KEYS_PER_BLOCK):
                index.add_with_ids(keys, np.arange(first, first + len(keys), dtype=np.int64))
                first += len(keys)
                bar.update(len(keys))
    return gpu.back_on_cpu(index) if gpu else index


def widen_graph_search(index: Any, lists: int) -> None:
    """By default an HNSW quantiser explores only 16 lists."""
    quantiser = faiss.downcast_index(faiss.extract_index_ivf(index).quantizer)
    if isinstance(quantiser, faiss.IndexHNSW):
        quantiser.hnsw.efSearch = max(quantiser.hnsw.efSearch, lists)


def save_index(index: Any, path: Path, write: Any = faiss.write_index) -> None:
    with open(path, "wb") as file:  # Python's file reports a full disk as such
        write(index, faiss.PyCallbackIOWriter(file.write))  # type: ignore[attr-defined]


def load_index(path: Path, flags: int = 0) -> Any:
    try:
        return faiss.read_index(str(path), flags)
    except RuntimeError:
        raise damaged(path) from None


def damaged(path: Path) -> GecflowError:
    return GecflowError(f"{path}: the index is missing or damaged; build the datastore again")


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
