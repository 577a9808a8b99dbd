"""How a datastore is indexed. Free of torch and FAISS, since study configs are checked against it."""

import math

from pydantic import BaseModel, ConfigDict, Field

TRAINING_KEYS_PER_LIST = 40
_MOST_LISTS = 131_072
_FEWEST_KEYS_TO_QUANTISE = 1024
_FEWEST_LISTS_FOR_HNSW = 16_384


class IndexOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    # Up to this many entries are searched exactly.
    exact_limit: int = Field(default=100_000, ge=0)
    # None follows the store's size. Either way there are never fewer than 40 keys a list.
    lists: int | None = Field(default=None, gt=0)
    subspaces: int = Field(default=64, gt=0)
    opq: bool = True
    nprobe: int = Field(default=32, gt=0)

    def factory(self, entries: int, width: int) -> str | None:
        """FAISS's description of the index for a store of this size, or None for exact search."""
        if entries <= self.exact_limit or entries < _FEWEST_KEYS_TO_QUANTISE:
            return None
        wanted = self.lists or min(2 ** round(math.log2(2 * math.sqrt(entries))), _MOST_LISTS)
        lists = min(wanted, entries // TRAINING_KEYS_PER_LIST)
        subspaces = max(count for count in range(1, self.subspaces + 1) if width % count == 0)
        rotation = f"OPQ{subspaces}," if self.opq else ""
        graph = "_HNSW32" if lists >= _FEWEST_LISTS_FOR_HNSW else ""
        return f"{rotation}IVF{lists}{graph},PQ{subspaces}np"
