"""Approximate nearest neighbours in an IVF-PQ index."""

from pathlib import Path

import faiss
from torch import Tensor

from gecflow.datastore.checksums import Checksum, check_files, not_as_built
from gecflow.datastore.entries import Entries
from gecflow.datastore.faiss_gpu import gpu_for
from gecflow.datastore.hits import Hits
from gecflow.datastore.indexing import damaged, load_index, widen_graph_search
from gecflow.datastore.layout import INDEX_FILE, LISTS_FILE
from gecflow.datastore.on_disk import entries_of, open_merged


class QuantisedIndex:
    """Lists that are on disk are searched on the CPU, whatever the device."""

    def __init__(
        self, folder: Path, entries: Entries, *, on_disk: bool, nprobe: int, checksums: dict[str, Checksum], device: str
    ) -> None:
        self.files = [folder / INDEX_FILE, folder / LISTS_FILE] if on_disk else [folder / INDEX_FILE]
        self._entries, self._on_disk = entries, on_disk
        for path in self.files:
            if not path.is_file():
                raise damaged(path)
            if path.name in checksums:  # before FAISS parses it; the index file is about to be read whole anyway
                check_files({path: checksums[path.name]}, always_whole=path.name == INDEX_FILE, error=damaged)
        index = (open_merged if on_disk else load_index)(folder / INDEX_FILE)
        if index.d != entries.width or (not checksums and index.ntotal != len(entries)):
            raise not_as_built(folder / INDEX_FILE)
        faiss.extract_index_ivf(index).nprobe = nprobe
        widen_graph_search(index, 2 * nprobe)
        gpu = None if on_disk else gpu_for(device)
        self.index = gpu.copy_of(index) if gpu else index

    def search(self, queries: Tensor, k: int) -> Hits:
        distances, labels = self.index.search(queries.float().cpu().numpy(), k)
        found = entries_of(labels, self._entries.starts) if self._on_disk else labels
        if found.max(initial=-1) >= len(self._entries):
            raise damaged(*self.files)
        return Hits(distances, found)
