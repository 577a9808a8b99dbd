"""What the model and the datastores say after each prefix, kept sparse."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gecflow.datastore.store import Datastore
from gecflow.models.network.kernels import top_k
from gecflow.models.subwords.source_alignment import PADDING, Integers


class Keeping(NamedTuple):
    """The tokens that would keep the source. Each [prefixes, any], with the padding last."""

    tokens: Integers
    log_probs: NDArray[np.float32]


class Predictions:
    """Tables with one row per slot of the prefix tree.

    No setting needs the whole vocabulary: it chooses among the model's `width` best tokens, the values of the
    neighbours, and the tokens that keep the source. For those, `source_length` is the longest source's with its end
    token, or 0 if no setting follows the source. `stores` has each store with the most neighbours that a setting
    wants of it, and `with_actions` names those of which a setting asks whether a neighbour edits its own source.
    """

    def __init__(
        self,
        width: int,
        stores: Mapping[str, tuple[Datastore, int]],
        source_length: int = 0,
        with_actions: Collection[str | None] = (),
    ) -> None:
        self._width, self._stores, self._with_actions = width, stores, with_actions
        self.source_length = source_length
        self._keeping = np.empty(0, [("tokens", "i8", (source_length,)), ("log_probs", "f4", (source_length,))])
        self.model = np.empty(0, [("tokens", "i8", (width,)), ("log_probs", "f4", (width,)), ("alpha", "f4")])
        columns = {"entries": "i8", "values": "i4", "distances": "f4", "log_probs": "f4", "edits": "?"}
        self.neighbours = {
            name: np.empty(0, [(column, kind, (k,)) for column, kind in columns.items()])
            for name, (_, k) in stores.items()
        }

    def grow(self, slots: int) -> None:
        self.model, self._keeping = grown(self.model, slots), grown(self._keeping, slots)
        self.neighbours = {name: grown(table, slots) for name, table in self.neighbours.items()}

    def record(
        self, slots: Integers, log_probs: Tensor, alpha: Tensor, keys: Tensor, wanted: Mapping[str, NDArray[np.bool_]]
    ) -> None:
        """`log_probs` is [slots, vocabulary], `alpha` [slots] and `keys` [slots, dimensions].

        `wanted` marks, for each store, the slots to search it for. No store is searched unless `are_numbers`.
        """
        best, tokens = top_k(log_probs, self._width)
        self.model["log_probs"][slots] = best.cpu().numpy()
        self.model["tokens"][slots] = tokens.cpu().numpy()
        self.model["alpha"][slots] = alpha.cpu().numpy()
        if wanted and self.are_numbers(slots):
            self._record_neighbours(slots, log_probs, keys, wanted)

    def are_numbers(self, slots: Integers) -> bool:
        """`top_k` ranks NaN above every number, so one anywhere in a row is among the recorded."""
        return bool((self.model["log_probs"][slots] < np.inf).all() and np.isfinite(self.model["alpha"][slots]).all())

    def _record_neighbours(
        self, slots: Integers, log_probs: Tensor, keys: Tensor, wanted: Mapping[str, NDArray[np.bool_]]
    ) -> None:
        for name, is_wanted in wanted.items():
            if not is_wanted.any():
                continue
            (store, k), table = self._stores[name], self.neighbours[name]
            rows = torch.from_numpy(np.flatnonzero(is_wanted)).to(keys.device)
            found = store.search(keys[rows], k)
            values = torch.from_numpy(found.values).to(keys.device).clamp(min=0)
            cells = found._asdict() | {"log_probs": log_probs[rows[:, None], values].cpu().numpy()}
            if name in self._with_actions:
                cells["edits"] = store.actions.are_edits(found.entries)
            for column in cells:
                table[column][slots[is_wanted]] = cells[column]

    def record_keeping(self, slots: Integers, log_probs: Tensor, tokens: Integers) -> None:
        tokens = np.sort(tokens, axis=1)[:, ::-1].copy()  # padding last
        self._keeping["tokens"][slots] = tokens
        columns = torch.from_numpy(tokens).to(log_probs.device).clamp(min=0)
        self._keeping["log_probs"][slots] = log_probs.gather(1, columns).cpu().numpy()

    def keeping(self, slots: Integers) -> Keeping:
        rows = self._keeping[slots]
        width = (rows["tokens"] != PADDING).sum(1).max()
        return Keeping(rows["tokens"][:, :width], rows["log_probs"][:, :width])


def grown(table: np.ndarray, rows: int) -> np.ndarray:
    larger = np.empty((rows, *table.shape[1:]), table.dtype)
    larger[: len(table)] = table
    return larger
