"""How a datastore is indexed. Free of torch and FAISS, since study configs are checked against it."""

import math
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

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
    # Quantise each shard separately, and leave the merged lists on disk. Such a store is never searched exactly.
    on_disk: bool = False
    # Train on this many of the first shards, so that the others need not be there yet. None is all.
    training_shards: int | None = Field(default=None, gt=0)
    # False deletes the raw keys once they are in the index.
    keep_keys: bool = True

    @model_validator(mode="after")
    def _check_on_disk(self) -> Self:
        if not self.on_disk and (self.training_shards or not self.keep_keys):
            raise ValueError("`training_shards` and `keep_keys: false` need `on_disk: true`")
        return self

    def factory(self, entries: int, width: int) -> str | None:
        """FAISS's description of the index for a store of this size, or None for exact search."""
        if (entries <= self.exact_limit and not self.on_disk) or entries < _FEWEST_KEYS_TO_QUANTISE:
            return None
        wanted = self.lists or min(2 ** round(math.log2(2 * math.sqrt(entries))), _MOST_LISTS)
        lists = min(wanted, entries // TRAINING_KEYS_PER_LIST)
        subspaces = max(count for count in range(1, self.subspaces + 1) if width % count == 0)
        rotation = f"OPQ{subspaces}," if self.opq else ""
        graph = "_HNSW32" if lists >= _FEWEST_LISTS_FOR_HNSW else ""
        return f"{rotation}IVF{lists}{graph},PQ{subspaces}np"
