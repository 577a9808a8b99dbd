"""Approximate nearest neighbours in an IVF-PQ index."""

from pathlib import Path

import faiss
import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from gecflow.datastore.checksums import Checksum, check_files, not_as_built
from gecflow.datastore.entries import Entries
from gecflow.datastore.faiss_gpu import gpu_for
from gecflow.datastore.formats import INDEX_FILE, LISTS_FILE
from gecflow.datastore.hits import Hits
from gecflow.datastore.indexing import damaged, load_index, widen_graph_search
from gecflow.datastore.on_disk import entries_of, open_merged


class QuantisedIndex:
    """With `shard_starts`, each shard's first entry, its lists are on disk. Those are searched on the CPU."""

    def __init__(self, path: Path, nprobe: int, device: str, shard_starts: NDArray[np.int64] | None = None) -> None:
        self._shard_starts = shard_starts
        index = load_index(path) if shard_starts is None else open_merged(path)
        faiss.extract_index_ivf(index).nprobe = nprobe
        widen_graph_search(index, 2 * nprobe)
        gpu = gpu_for(device) if shard_starts is None else None
        self.index = gpu.copy_of(index) if gpu else index

    def search(self, queries: Tensor, k: int) -> Hits:
        distances, labels = self.index.search(queries.float().cpu().numpy(), k)
        return Hits(distances, labels if self._shard_starts is None else entries_of(labels, self._shard_starts))


class CheckedIndex(QuantisedIndex):
    """A store's index, which is refused if it is damaged or belongs to other entries."""

    def __init__(
        self, folder: Path, entries: Entries, *, on_disk: bool, nprobe: int, checksums: dict[str, Checksum], device: str
    ) -> None:
        self.files = [folder / INDEX_FILE, folder / LISTS_FILE] if on_disk else [folder / INDEX_FILE]
        self._entry_count = len(entries)
        for path in self.files:
            if not path.is_file():
                raise damaged(path)
            if path.name in checksums:  # before FAISS parses it; the index file is about to be read whole anyway
                check_files({path: checksums[path.name]}, always_whole=path.name == INDEX_FILE, error=damaged)
        super().__init__(folder / INDEX_FILE, nprobe, device, entries.starts if on_disk else None)
        if self.index.d != entries.width or (not checksums and self.index.ntotal != len(entries)):
            raise not_as_built(folder / INDEX_FILE)

    def search(self, queries: Tensor, k: int) -> Hits:
        hits = super().search(queries, k)
        if hits.entries.max(initial=-1) >= self._entry_count:
            raise damaged(*self.files)
        return hits
