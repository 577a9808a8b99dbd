"""Checking a store from before there were checksums, by computing a sample of it again."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from gecflow.datastore import KEYS_FILE
from gecflow.datastore.entries import Entries
from gecflow.datastore.exact import Index
from gecflow.datastore.formats import HASHED_WHOLE, PAIRS_FILE, VALUES_FILE, not_as_built
from gecflow.datastore.shard import Shard, StoredPair, compute_keys
from gecflow.errors import GecflowError
from gecflow.files import sha256_of
from gecflow.models.model import Model

_PAIRS_TOKENISED, _PAIRS_RUN, _KEYS_SEARCHED = 256, 8, 32
# The distance between a key and its recomputation, over the key's length. Half precision stays well under this.
_MOST_KEY_ERROR = 0.1
# A key should find itself among the nearest twentieth of a store. In a foreign index, one key in twenty does.
_STORE_PER_HIT, _MOST_HITS, _FEWEST_FOUND = 20, 1000, 0.6


class _Sampled(NamedTuple):
    shard: Shard
    shard_start: int
    stored: StoredPair


class Recomputation:
    def __init__(self, entries: Entries, model: Model) -> None:
        self._entries, self._model = entries, model

    def check_pairs_and_values(self) -> None:
        shards = self._entries.shards
        if sum(shard.manifest["text_bytes"] for shard in shards) <= HASHED_WHOLE:
            for shard in shards:
                if sha256_of(shard.folder / PAIRS_FILE) != shard.manifest["inputs"]["pairs"]:
                    raise not_as_built(shard.folder / PAIRS_FILE)
        for shard, _, stored in self._sample(_PAIRS_TOKENISED):
            if self._model.vocabulary.encode_target(stored.pair.target) != shard.values[stored.places].tolist():
                raise GecflowError(
                    f"{shard.folder / VALUES_FILE}: not the subwords that {self._model.name} gives these pairs; "
                    "the datastore was built with another tokenizer or is damaged, so build it again"
                )

    def check_keys(self) -> None:
        for (shard, _, stored), keys in self._keys:
            errors = np.linalg.norm(shard.keys_at(np.array(stored.places)) - keys, axis=1)
            if not np.median(errors) <= _MOST_KEY_ERROR * np.median(np.linalg.norm(keys, axis=1)):
                raise GecflowError(
                    f"{shard.folder / KEYS_FILE}: not the keys that {self._model.name} gives these pairs; "
                    "they are damaged, or from another model or tokenizer, so build the datastore again"
                )

    def check_index(self, index: Index, files: Sequence[Path]) -> None:
        own = np.concatenate([start + np.array(stored.places) for (_, start, stored), _ in self._keys])
        picked = _evenly_spaced(len(own), _KEYS_SEARCHED)
        own, queries = own[picked, None], np.concatenate([keys for _, keys in self._keys])[picked]
        hits = index.search(torch.from_numpy(queries), min(_MOST_HITS, len(self._entries) // _STORE_PER_HIT)).entries
        # If a pair was stored very often, all hits can be copies of the key. Hits that all have its value count too.
        is_crowded_out = (self._entries.values(hits) == self._entries.values(own)).all(1)
        if ((hits == own).any(1) | is_crowded_out).mean() < _FEWEST_FOUND:
            raise GecflowError(
                f"{' and '.join(map(str, files))}: the index does not find this datastore's keys; "
                "it is damaged or from another datastore, so build the datastore again"
            )

    @cached_property
    def _keys(self) -> list[tuple[_Sampled, NDArray[np.float32]]]:
        """A few pairs, each with the keys [target subwords, width] that the model gives it now."""
        sample, vocabulary = list(self._sample(_PAIRS_RUN)), self._model.vocabulary
        sources = [vocabulary.encode_source(one.stored.pair.source) for one in sample]
        targets = [one.shard.values[one.stored.places].tolist() for one in sample]
        computed = compute_keys(self._model, sources, targets)
        return [(one, keys.astype(np.float32)) for one, keys in zip(sample, computed, strict=True)]

    def _sample(self, count: int) -> Iterator[_Sampled]:
        """Pairs evenly spaced through the store, from its first to its last."""
        shards = self._entries.shards
        first_pairs = np.cumsum([0, *(shard.pairs for shard in shards)])
        for number in _evenly_spaced(first_pairs[-1], count):
            owner = np.searchsorted(first_pairs, number, side="right") - 1
            stored = shards[owner].stored_pair(number - first_pairs[owner])
            yield _Sampled(shards[owner], self._entries.starts[owner], stored)


def _evenly_spaced(total: int, count: int) -> NDArray[np.int64]:
    return np.linspace(0, total - 1, min(total, count)).astype(np.int64)
