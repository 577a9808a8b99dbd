"""What the model and the datastores say after each prefix, kept sparse."""

from collections.abc import Collection, Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gecflow.datastore.store import Datastore
from gecflow.models.kernels import top_k
from gecflow.models.source_alignment import PADDING

Integers = NDArray[np.int64]


class Predictions:
    """Tables with one row per slot of the prefix tree.

    No setting needs the whole vocabulary: its best tokens are among the model's `width` best and the values of
    the neighbours. `stores` maps a name to a store and the most neighbours that any setting wants from it.
    Settings that follow the source need its length with the end token, and name the stores whose actions they use.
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
        """`wanted` marks, for each store, the rows to search it for."""
        best, tokens = top_k(log_probs, self._width)
        self.model["log_probs"][slots] = best.cpu().numpy()
        self.model["tokens"][slots] = tokens.cpu().numpy()
        self.model["alpha"][slots] = alpha.cpu().numpy()
        for name, is_wanted in wanted.items():
            if not is_wanted.any():
                continue
            store, k = self._stores[name]
            rows = torch.from_numpy(np.flatnonzero(is_wanted)).to(keys.device)
            found = store.search(keys[rows], k)
            values = torch.from_numpy(found.values).to(keys.device).clamp(min=0)
            at_values = log_probs[rows[:, None], values].cpu().numpy()
            for column, cells in (*found._asdict().items(), ("log_probs", at_values)):
                self.neighbours[name][column][slots[is_wanted]] = cells
            if name in self._with_actions:
                self.neighbours[name]["edits"][slots[is_wanted]] = store.actions.are_edits(found.entries)

    def record_keeping(self, slots: Integers, log_probs: Tensor, tokens: Integers) -> None:
        tokens = np.sort(tokens, axis=1)[:, ::-1].copy()  # padding last
        self._keeping["tokens"][slots] = tokens
        columns = torch.from_numpy(tokens).to(log_probs.device).clamp(min=0)
        self._keeping["log_probs"][slots] = log_probs.gather(1, columns).cpu().numpy()

    def keeping(self, slots: Integers) -> tuple[Integers, NDArray[np.float32]]:
        """The tokens that would keep the source, padded, and their log-probabilities."""
        rows = self._keeping[slots]
        width = (rows["tokens"] != PADDING).sum(1).max()
        return rows["tokens"][:, :width], rows["log_probs"][:, :width]


def grown(table: np.ndarray, rows: int) -> np.ndarray:
    larger = np.empty((rows, *table.shape[1:]), table.dtype)
    larger[: len(table)] = table
    return larger
