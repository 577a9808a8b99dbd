"""A store's entries, numbered through its shards in order: their keys, values, pairs and actions."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gecflow.datastore.shard import Shard, StoredPair
from gecflow.models.subwords.source_alignment import editing_tokens
from gecflow.models.subwords.vocabulary import Vocabulary
from gecflow.text.pair import Pair

_UNKNOWN, _KEEPS, _EDITS = range(3)


class Entries:
    """The entry −1 stands for a missing hit."""

    def __init__(self, shards: Sequence[Shard]) -> None:
        self.shards, self.width = shards, shards[0].width
        self.starts = np.cumsum([0, *(shard.entries for shard in shards)])  # each shard's first entry, then the total
        self._has_pruned_shard = any(shard.is_pruned for shard in shards)

    def __len__(self) -> int:
        return int(self.starts[-1])

    def values(self, entries: NDArray[np.int64]) -> NDArray[np.int64]:
        values = np.full(entries.shape, -1)
        for shard, owned, places in self._by_shard(entries):
            values[owned] = shard.values[places]
        return values

    def counts(self, entries: NDArray[np.int64]) -> NDArray[np.int64]:
        """The number of entries that each votes for, which is 0 for a missing hit."""
        counts = (entries >= 0).astype(np.int64)
        for shard, owned, places in self._by_shard(entries) if self._has_pruned_shard else ():
            if shard.is_pruned:
                counts[owned] = shard.counts[places]
        return counts

    def keys(self, entries: NDArray[np.int64]) -> NDArray[np.float16]:
        """[*entries.shape, width], with zeros for a missing hit."""
        keys = np.zeros((*entries.shape, self.width), np.float16)
        for shard, owned, places in self._by_shard(entries):
            keys[owned] = shard.keys_at(places)
        return keys

    def pairs_of(self, entries: NDArray[np.int64]) -> Iterator[StoredPair]:
        """The distinct pairs that the entries came from. Their `places` are the store's numbers, not their shard's."""
        for shard, owned, places in self._by_shard(entries):
            first = int(entries[owned][0] - places[0])
            for stored in shard.pairs_at(places):
                yield stored._replace(places=range(first + stored.places.start, first + stored.places.stop))

    def locate(self, entry: int) -> tuple[Pair, int]:
        (stored,) = self.pairs_of(np.array([entry]))
        return stored.pair, int(stored.positions[entry - stored.places.start])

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

    def are_edits(self, entries: NDArray[np.int64]) -> NDArray[np.bool_]:
        """False for a missing hit."""
        is_hit = entries >= 0
        if len(unknown := np.unique(entries[is_hit & (self._actions[entries] == _UNKNOWN)])):
            stored = list(self._entries.pairs_of(unknown))
            copies, targets = ([self._vocabulary.encode_target(one.pair[side]) for one in stored] for side in (0, 1))
            for one, edits in zip(stored, editing_tokens(copies, targets), strict=True):
                self._actions[one.places.start : one.places.stop] = np.where(edits, _EDITS, _KEEPS)[one.positions]
        return is_hit & (self._actions[entries] == _EDITS)

    @cached_property
    def _actions(self) -> NDArray[np.int8]:
        """The system gives these zeros memory only where they are written."""
        return np.zeros(len(self._entries), np.int8)
