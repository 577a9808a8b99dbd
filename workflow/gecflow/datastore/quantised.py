"""Approximate nearest neighbours in a store's IVF-PQ index."""

import logging
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from faiss.contrib.inspect_tools import get_invlist
from numpy.typing import NDArray
from torch import Tensor

from gecflow.datastore.entries import Entries
from gecflow.datastore.exact import Hits
from gecflow.datastore.formats import INDEX_FILE, LISTS_FILE, check_files, not_as_built
from gecflow.datastore.gpu import gpu_for
from gecflow.datastore.indexing import damaged, load_index, widen_graph_search
from gecflow.datastore.on_disk import entries_of, open_merged
from gecflow.errors import GecflowError

log = logging.getLogger(__name__)


class QuantisedIndex:
    """An index that is damaged, or belongs to other entries, is refused.

    The CPU searches lists on disk, and an index that the GPU refuses for its size, its `subspaces` or its `nprobe`.
    """

    def __init__(self, folder: Path, manifest: Mapping[str, Any], entries: Entries, device: str) -> None:
        self._entries, self._on_disk, checksums = entries, manifest["on_disk"], manifest["checksums"]
        self.files = [folder / INDEX_FILE, folder / LISTS_FILE] if self._on_disk else [folder / INDEX_FILE]
        for path in self.files:
            if not path.is_file():
                raise damaged(path)
            if path.name in checksums:  # before FAISS parses it; the index file is about to be read whole anyway
                check_files({path: checksums[path.name]}, always_whole=path.name == INDEX_FILE, error=damaged)
        index = open_merged(folder / INDEX_FILE) if self._on_disk else load_index(folder / INDEX_FILE)
        if index.d != entries.width or (not checksums and index.ntotal != len(entries)):
            raise not_as_built(folder / INDEX_FILE)
        faiss.extract_index_ivf(index).nprobe = manifest["nprobe"]
        widen_graph_search(index, 2 * manifest["nprobe"])
        self._index = index
        if not self._on_disk and (gpu := gpu_for(device)):
            try:
                self._index = gpu.copy_of(index)
            except GecflowError as refusal:
                log.warning("%s: searched on the CPU, as %s", folder, refusal)

    def search(self, queries: Tensor, k: int) -> Hits:
        distances, labels = self._index.search(queries.float().cpu().numpy(), k)
        return Hits(distances, self._entries_of(labels))

    def lists(self) -> Iterator[NDArray[np.int64]]:
        """Each inverted list's entries. The index must be on the CPU."""
        inverted = faiss.extract_index_ivf(self._index)
        for number in range(inverted.nlist):
            yield np.sort(self._entries_of(get_invlist(inverted.invlists, number)[0]))

    def _entries_of(self, labels: NDArray[np.int64]) -> NDArray[np.int64]:
        entries = entries_of(labels, self._entries.starts) if self._on_disk else labels
        if entries.max(initial=-1) >= len(self._entries):
            raise damaged(*self.files)
        return entries
