"""What the model and the datastores say after each prefix, kept sparse."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gecflow.datastore.store import Datastore
from gecflow.errors import GecflowError
from gecflow.models.network.kernels import top_k
from gecflow.models.subwords.source_alignment import PADDING, Integers
from gecflow.transfers import to_device, to_host

# The columns of `step.Retrieved` as they stand for a missing hit: the entry, its value, distance and log-probability.
_NO_HIT: tuple[np.number, ...] = (np.int64(-1), np.int32(-1), np.float32(np.inf), np.float32(-np.inf))


class Said(NamedTuple):
    """What the network says after some prefixes, on its device."""

    log_probs: Tensor  # [prefixes, vocabulary]
    alpha: Tensor  # [prefixes]
    keys: Tensor  # [prefixes, dimensions]: the datastores' queries


class Keeping(NamedTuple):
    """The tokens that would keep the source. Each [prefixes, any], with the padding last."""

    tokens: Integers
    log_probs: NDArray[np.float32]


class Predictions:
    """Tables with one row per slot of the prefix tree.

    No setting needs the whole vocabulary: it chooses among the model's `width` best tokens, the values of the
    neighbours, and the tokens that keep the source. For those, `source_length` is the longest source's with its end
    token, or 0 if no setting follows the source. `stores` has each store with the most neighbours that a setting
    wants of it. `key_width` is 0 unless a setting reads the keys.
    """

    def __init__(
        self, width: int, stores: Mapping[str, tuple[Datastore, int]], source_length: int = 0, key_width: int = 0
    ) -> None:
        self.stores, self.source_length = stores, source_length
        self.tokens, self.log_probs = np.empty((0, width), np.int64), np.empty((0, width), np.float32)
        self.alpha, self.keys = np.empty(0, np.float32), np.empty((0, key_width), np.float32)
        self._keeping = Keeping(np.empty((0, source_length), np.int64), np.empty((0, source_length), np.float32))
        self._neighbours = {name: [np.full((0, k), cell) for cell in _NO_HIT] for name, (_, k) in stores.items()}

    def grow(self, slots: int) -> None:
        self.tokens, self.log_probs = grown(self.tokens, slots), grown(self.log_probs, slots)
        self.alpha, self._keeping = grown(self.alpha, slots), Keeping._make(grown(one, slots) for one in self._keeping)
        self.keys = grown(self.keys, slots)
        for name, tables in self._neighbours.items():
            self._neighbours[name] = [grown(table, slots) for table in tables]

    def record(self, slots: Integers, said: Said, keeping: Integers, asking_below: Mapping[str, np.ndarray]) -> None:
        """The host waits for a GPU twice: for the model's part, and for all the stores' together.

        `keeping` is [slots, source_length]. `asking_below` has for each store [slots] the `Query.below` of the setting
        that asks most readily after that prefix, which is 0 if none has reached it.
        """
        keeping = np.sort(keeping, axis=1)[:, ::-1]  # padding last
        kept = said.log_probs.gather(1, to_device(keeping.clip(min=0), said.log_probs.device))
        host_needs_keys = self.keys.shape[1] or any(store.is_on_host for store, _ in self.stores.values())
        keys_for_host = said.keys if host_needs_keys else said.keys[:0]
        best, tokens, alpha, kept_log_probs, host_keys = to_host(
            *top_k(said.log_probs, self.tokens.shape[1]), said.alpha, kept, keys_for_host.float()
        )
        # `top_k` ranks NaN above every number, so one anywhere in a row is among the best.
        if not ((best < np.inf).all() and np.isfinite(alpha).all()):
            raise GecflowError(
                "the model's numbers are not finite; its weights are damaged, or they overflow at this precision, "
                "as they may in float16"
            )
        self.log_probs[slots], self.tokens[slots], self.alpha[slots] = best, tokens, alpha
        self._keeping.tokens[slots], self._keeping.log_probs[slots] = keeping, kept_log_probs
        if self.keys.shape[1]:
            self.keys[slots] = host_keys

        cells: list[tuple[np.ndarray, Integers]] = []
        found: list[Tensor] = []
        for name, below in asking_below.items():
            if len(rows := np.flatnonzero(_is_unsure(best[:, 0], below))):
                store, k = self.stores[name]
                found += _search(store, k, torch.from_numpy(host_keys) if store.is_on_host else said.keys, said, rows)
                cells += [(table, slots[rows]) for table in self._neighbours[name]]
        for (table, searched), column in zip(cells, to_host(*found), strict=True):
            table[searched] = column

    def keeping(self, slots: Integers) -> Keeping:
        tokens = self._keeping.tokens.take(slots, 0)
        width = (tokens != PADDING).any(0).sum()
        return Keeping(tokens[:, :width], self._keeping.log_probs[slots, :width])

    def neighbours(self, slots: Integers, datastore: str, k: int, below: float) -> list[np.ndarray]:
        """A prefix that is too sure for `below` has no hit, even if another setting had it searched."""
        found = [table.take(slots, 0)[:, :k] for table in self._neighbours[datastore]]
        if len(skipped := np.flatnonzero(~_is_unsure(self.log_probs[slots, 0], below))):
            for column, missing in zip(found, _NO_HIT, strict=True):
                column[skipped] = missing
        return found


def _is_unsure(best_log_probs: NDArray[np.float32], below: np.ndarray | float) -> NDArray[np.bool_]:
    return np.exp(best_log_probs, dtype=np.float64) < below


def _search(store: Datastore, k: int, keys: Tensor, said: Said, rows: Integers) -> list[Tensor]:
    """The neighbours' columns for those rows, each on the device where it was made."""
    entries, values, distances = store.find(keys[to_device(rows, keys.device)], k)
    device = said.log_probs.device
    columns = to_device(values.numpy(), device) if values.is_cpu else values
    return [entries, values, distances, said.log_probs[to_device(rows, device)[:, None], columns.clamp(min=0)]]


def grown(table: np.ndarray, rows: int) -> np.ndarray:
    larger = np.empty((rows, *table.shape[1:]), table.dtype)
    larger[: len(table)] = table
    return larger
