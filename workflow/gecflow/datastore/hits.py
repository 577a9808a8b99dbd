"""What every kind of index answers a search with."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from torch import Tensor


class Hits(NamedTuple):
    """Each [queries, at most k], nearest first. An entry is −1 where the index found too few."""

    distances: NDArray[np.float32]  # squared
    entries: NDArray[np.int64]


class Index(Protocol):
    def search(self, queries: Tensor, k: int) -> Hits: ...
