"""A store's entries, numbered through its shards in order: their keys, values, pairs and actions."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from gecflow.datastore.shard import Shard
from gecflow.models.subwords.source_alignment import editing_tokens
from gecflow.models.subwords.vocabulary import Vocabulary
from gecflow.text.pair import Pair

_CACHED_ENTRIES, _CACHED_PAIRS = 1 << 19, 1 << 15


class Entries:
    """The entry −1 stands for a missing hit."""

    def __init__(self, shards: Sequence[Shard]) -> None:
        self.shards, self.width = shards, shards[0].width
        self.starts = np.cumsum([0, *(shard.entries for shard in shards)])  # each shard's first entry, then the total

    def __len__(self) -> int:
        return int(self.starts[-1])

    def values(self, entries: NDArray[np.int64]) -> NDArray[np.int64]:
        values = np.full(entries.shape, -1)
        for shard, owned, places in self._by_shard(entries):
            values[owned] = shard.values[places]
        return values

    def keys(self, entries: NDArray[np.int64]) -> NDArray[np.float16]:
        """[*entries.shape, width], with zeros for a missing hit."""
        keys = np.zeros((*entries.shape, self.width), np.float16)
        for shard, owned, places in self._by_shard(entries):
            keys[owned] = shard.keys_at(places)
        return keys

    def locate(self, entry: int) -> tuple[Pair, int]:
        owner = int(np.searchsorted(self.starts, entry, side="right")) - 1
        return self.shards[owner].locate(entry - int(self.starts[owner]))

    def _by_shard(self, entries: NDArray[np.int64]) -> Iterator[tuple[Shard, NDArray[np.bool_], NDArray[np.int64]]]:
        """Each shard that holds some of the entries, which of them it holds, and their places in it."""
        owners = np.searchsorted(self.starts, entries, side="right") - 1
        for owner in np.flatnonzero(np.bincount(owners[entries >= 0])).tolist():
            owned = owners == owner
            yield self.shards[owner], owned, entries[owned] - self.starts[owner]


class Actions:
    """Whether an entry kept its pair's source or edited it. This is read off the pairs, so any store can tell."""

    def __init__(self, entries: Entries, vocabulary: Vocabulary) -> None:
        self._entries, self._vocabulary = entries, vocabulary
        self._cached_entry = lru_cache(_CACHED_ENTRIES)(self._is_edit)
        self._cached_pair = lru_cache(_CACHED_PAIRS)(self._align)

    def are_edits(self, entries: NDArray[np.int64]) -> NDArray[np.bool_]:
        """False for a missing hit."""
        return np.fromiter(map(self._cached_entry, entries.ravel().tolist()), bool).reshape(entries.shape)

    def _is_edit(self, entry: int) -> bool:
        if entry < 0:
            return False
        pair, position = self._entries.locate(entry)
        return pair.source != pair.target and self._cached_pair(pair)[position]

    def _align(self, pair: Pair) -> list[bool]:
        return editing_tokens(*map(self._vocabulary.encode_target, pair))
