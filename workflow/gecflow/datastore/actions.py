"""Whether an entry kept its pair's source or edited it. This is read off the pairs, so any store can tell."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from gecflow.models.subwords.source_alignment import editing_tokens
from gecflow.models.subwords.vocabulary import Vocabulary
from gecflow.text.pair import Pair

_CACHED_ENTRIES, _CACHED_PAIRS = 1 << 19, 1 << 15


class Actions:
    def __init__(self, locate: Callable[[int], tuple[Pair, int]], vocabulary: Vocabulary) -> None:
        self._locate, self._vocabulary = locate, vocabulary
        self._cached_entry = lru_cache(_CACHED_ENTRIES)(self._is_edit)
        self._cached_pair = lru_cache(_CACHED_PAIRS)(self._align)

    def are_edits(self, entries: NDArray[np.int64]) -> NDArray[np.bool_]:
        """False for a missing hit."""
        return np.fromiter(map(self._cached_entry, entries.ravel().tolist()), bool).reshape(entries.shape)

    def _is_edit(self, entry: int) -> bool:
        if entry < 0:
            return False
        pair, position = self._locate(entry)
        return pair.source != pair.target and self._cached_pair(pair)[position]

    def _align(self, pair: Pair) -> list[bool]:
        return editing_tokens(*map(self._vocabulary.encode_target, pair))
