"""An index beyond memory: trained once, filled a shard at a time, and merged into lists that stay on disk.

A part labels a key with its shard's number in the high bits, so no shard needs to know the size of another.
FAISS's own `shift_ids` cannot stand in for that: it is right only for parts of equal size.
"""

import errno
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from gecflow.datastore.formats import LISTS_FILE
from gecflow.datastore.indexing import damaged, load_index, save_index, with_keys
from gecflow.datastore.shard import Shard
from gecflow.errors import GecflowError
from gecflow.files import atomic_path

_SHARD_SHIFT = 40
_faiss: Any = faiss


def write_part(trained: Path, shard: Shard, number: int, out: Path, device: str) -> None:
    """Quantise the store's shard of that number. Only its lists are saved, as a quantiser can take half a gigabyte."""
    index = with_keys(load_index(trained), [shard], number << _SHARD_SHIFT, device)
    with atomic_path(out) as scratch:
        save_index(faiss.extract_index_ivf(index).invlists, scratch, _faiss.write_InvertedLists)


def merge_parts(trained: Path, parts: Sequence[Path], out: Path) -> None:
    """Write the index to `out`, and its lists beside it. The parts are mapped, not read."""
    # FAISS writes through a memory map, where a full disk is a crash and not an error.
    if sum(part.stat().st_size for part in parts) > shutil.disk_usage(out.parent).free:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    index = load_index(trained)
    inverted, pointers = faiss.extract_index_ivf(index), _faiss.InvertedListsPtrVector()
    merged = _faiss.OnDiskInvertedLists(inverted.nlist, inverted.code_size, str(out.with_name(LISTS_FILE)))
    mapped = [_mapped(part) for part in parts]
    for lists in mapped:
        pointers.push_back(lists)
    index.ntotal = inverted.ntotal = merged.merge_from_multiple(pointers.data(), pointers.size())
    # Python does not own the parts' lists, and so never unmaps them. An index frees its own lists when it gets others.
    for lists in mapped:
        inverted.replace_invlists(lists, True)
    merged.filename = LISTS_FILE
    inverted.replace_invlists(merged, False)
    save_index(index, out)


def open_merged(path: Path) -> Any:
    # IO_FLAG_ONDISK_SAME_DIR would do this too, but it prints to standard output, which is for results.
    index = load_index(path, _faiss.IO_FLAG_SKIP_IVF_DATA | faiss.IO_FLAG_READ_ONLY)
    lists, file = _faiss.downcast_InvertedLists(faiss.extract_index_ivf(index).invlists), path.with_name(LISTS_FILE)
    if not isinstance(lists, _faiss.OnDiskInvertedLists):
        raise damaged(path)
    if file.stat().st_size != lists.totsize:
        raise GecflowError(
            f"{file}: the index is missing or damaged, or {path.name} is another store's; build the datastore again"
        )
    lists.filename = str(file)
    lists.do_mmap()
    return index


def entries_of(labels: NDArray[np.int64], shard_starts: NDArray[np.int64]) -> NDArray[np.int64]:
    """A label of a shard that the store lacks gives an entry past its end."""
    shards, places = np.divmod(labels, 1 << _SHARD_SHIFT)
    return np.where(labels < 0, -1, shard_starts.take(shards, mode="clip") + places)


def _mapped(path: Path) -> Any:
    try:
        return _faiss.read_InvertedLists(_faiss.FileIOReader(str(path)), faiss.IO_FLAG_MMAP)
    except RuntimeError:
        raise damaged(path) from None
