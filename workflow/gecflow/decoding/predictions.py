"""What the model and the datastores say after each prefix, kept sparse."""

from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gecflow.datastore.store import Datastore
from gecflow.models.kernels import top_k

Integers = NDArray[np.int64]


class Predictions:
    """Tables with one row per slot of the prefix tree.

    No setting needs the whole vocabulary: its best tokens are among the model's `width` best and the values of
    the neighbours. `stores` maps a name to a store and the most neighbours that any setting wants from it.
    """

    def __init__(self, width: int, stores: Mapping[str, tuple[Datastore, int]]) -> None:
        self._width, self._stores = width, stores
        self.model = np.empty(0, [("tokens", "i8", (width,)), ("log_probs", "f4", (width,)), ("alpha", "f4")])
        columns = {"entries": "i8", "values": "i4", "distances": "f4", "log_probs": "f4"}
        self.neighbours = {
            name: np.empty(0, [(column, kind, (k,)) for column, kind in columns.items()])
            for name, (_, k) in stores.items()
        }

    def grow(self, slots: int) -> None:
        self.model = grown(self.model, slots)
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


def grown(table: np.ndarray, rows: int) -> np.ndarray:
    larger = np.empty((rows, *table.shape[1:]), table.dtype)
    larger[: len(table)] = table
    return larger
