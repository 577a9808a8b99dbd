"""Training an IVF-PQ index (Jégou, Douze and Schmid 2011), and adding keys to it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import faiss
import numpy as np
import torch
from numpy.typing import NDArray

from gecflow.datastore.gpu import Encoder, gpu_for
from gecflow.datastore.index_options import TRAINING_KEYS_PER_LIST
from gecflow.datastore.shard import Keys
from gecflow.errors import GecflowError
from gecflow.models.devices import resolve_device
from gecflow.progress import progress_bar

_KEYS_PER_BLOCK = 16_384
_FEWEST_TRAINING_KEYS = 256 * TRAINING_KEYS_PER_LIST  # each subspace has 256 centroids of its own
_OPQ_ITERATIONS = 10


def train_index(shards: Sequence[Keys], factory: str, seed: int, device: str) -> Any:
    """An empty index, trained on a sample of the keys. A GPU takes the k-means of the lists, which is most of it."""
    index, gpu = faiss.index_factory(shards[0].width, factory), gpu_for(device)
    inverted: Any = faiss.downcast_index(faiss.extract_index_ivf(index))
    for clustering in (inverted.cp, inverted.pq.cp):
        clustering.seed, clustering.min_points_per_centroid = seed, 1
    # Assigning an object to one of FAISS's pointers makes Python give it up, and FAISS never frees it. To avoid that
    # leak, `quiet` and `assigner` stay owned by this function, and FAISS is given a second reference to each.
    if isinstance(index, faiss.IndexPreTransform):
        rotation: Any = faiss.downcast_VectorTransform(index.chain.at(0))
        rotation.niter, rotation.niter_pq_0, rotation.max_train_points = _OPQ_ITERATIONS, 10, _FEWEST_TRAINING_KEYS
        # The quantiser that OPQ would make for itself warns of a small sample for each subspace and iteration.
        quiet = faiss.IndexPQ(inverted.d, inverted.pq.M, inverted.pq.nbits)
        quiet.pq.cp.min_points_per_centroid = 1
        rotation.pq = quiet.pq
    if gpu:
        assigner = gpu.assigner(inverted.d)
        inverted.clustering_index = faiss.downcast_index(assigner)
    widen_graph_search(index, 64)
    index.train(_sample(shards, max(inverted.nlist * TRAINING_KEYS_PER_LIST, _FEWEST_TRAINING_KEYS), seed))
    inverted.clustering_index = None
    if isinstance(index, faiss.IndexPreTransform):
        rotation.pq = None
    return index


def with_keys(index: Any, shards: Sequence[Keys], first: int, device: str) -> Any:
    """The index with the shards' keys added, numbered on from `first`."""
    place = resolve_device(device)
    encoder = None if place.type == "cpu" else Encoder(index, place)
    with progress_bar("indexing", "keys", sum(shard.entries for shard in shards)) as bar:
        for shard in shards:
            for keys in shard.iter_half_keys(_KEYS_PER_BLOCK):
                labels = np.arange(first, first + len(keys), dtype=np.int64)
                if encoder:
                    add_codes(index, encoder.encode(keys), labels)
                else:
                    index.add_with_ids(torch.from_numpy(keys).float().numpy(), labels)
                first += len(keys)
                bar.update(len(keys))
    return index


def add_codes(index: Any, codes: NDArray[np.uint8], labels: NDArray[np.int64]) -> None:
    """Add keys that an `Encoder` has assigned and quantised."""
    inverted = faiss.extract_index_ivf(index)
    inverted.add_sa_codes(codes, labels)
    index.ntotal = inverted.ntotal  # a rotation in front keeps a count of its own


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
        index = faiss.read_index(str(path), flags)
        faiss.extract_index_ivf(index)  # raises for another kind of index
    except (RuntimeError, MemoryError):
        raise damaged(path) from None
    return index


def damaged(path: Path, *others: Path) -> GecflowError:
    names = " and ".join(map(str, [path, *others]))
    return GecflowError(f"{names}: the index is missing or damaged, or from another store; build the datastore again")


def _sample(shards: Sequence[Keys], size: int, seed: int) -> NDArray[np.float32]:
    entries = sum(shard.entries for shard in shards)
    chosen = np.sort(np.random.default_rng(seed).choice(entries, min(size, entries), replace=False))
    sample = np.empty((len(chosen), shards[0].width), np.float32)
    first = 0
    for shard in shards:
        for keys in shard.iter_half_keys(_KEYS_PER_BLOCK):
            low, high = np.searchsorted(chosen, [first, first + len(keys)])
            sample[low:high] = keys[chosen[low:high] - first]
            first += len(keys)
    return sample
