"""How a datastore is indexed and pruned. Free of torch and FAISS, since study configs are checked against it."""

import math
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

TRAINING_KEYS_PER_LIST = 40
_MOST_LISTS = 131_072
_MOST_RERANKED = 2048  # FAISS on a GPU finds no more
_FEWEST_KEYS_TO_QUANTISE = 1024
_FEWEST_LISTS_FOR_HNSW = 16_384


class IndexOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    exact_limit: int = Field(
        default=100_000, ge=0, description="A store of up to this many entries is searched exactly, a larger by IVF-PQ."
    )
    lists: int | None = Field(
        default=None,
        gt=0,
        description="The number of inverted lists. By default it is the power of two nearest to twice the square root "
        f"of the entries, up to {_MOST_LISTS:,}. There are never fewer than {TRAINING_KEYS_PER_LIST} keys a list.",
    )
    subspaces: int = Field(
        default=64, gt=0, description="Bytes per quantised key. It is lowered until it divides the model's width."
    )
    opq: bool = Field(default=True, description="Learn a rotation of the keys that makes them quantise better.")
    nprobe: int = Field(default=32, gt=0, description="The number of lists that a search reads.")
    rerank: int = Field(
        default=64,
        ge=0,
        le=_MOST_RERANKED,
        description="Put this many of IVF-PQ's first hits in order by their true distances, from the raw keys. "
        "It should be several times `k`. 0 turns that off, which is faster but misses more neighbours.",
    )
    on_disk: bool = Field(
        default=False,
        description="Quantise each shard in a job of its own, and search the merged lists on disk. "
        "Such a store is never searched exactly.",
    )
    training_shards: int | None = Field(
        default=None,
        gt=0,
        description="With `on_disk`, train the index on this many of the first shards, so that the others need not "
        "be there yet. By default it is trained on all.",
    )
    keep_keys: bool = Field(
        default=True,
        description="With `on_disk`, false deletes the raw keys once they are in the index, and so turns `rerank` off.",
    )

    @model_validator(mode="before")
    @classmethod
    def _no_reranking_without_keys(cls, given: Any) -> Any:
        return {"rerank": 0} | given if isinstance(given, dict) and given.get("keep_keys") is False else given

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if not self.on_disk and (self.training_shards or not self.keep_keys):
            raise ValueError("`training_shards` and `keep_keys: false` need `on_disk: true`")
        if self.rerank and not self.keep_keys:
            raise ValueError("`rerank` reads the raw keys, which `keep_keys: false` deletes")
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


class Pruning(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    by: Literal["known", "merging"] = Field(
        default="known",
        description="known drops an entry if the model predicts its value and its neighbours' values. With merging, "
        "an entry absorbs its neighbours that have its value, and votes for them too.",
    )
    neighbours: int | None = Field(
        default=None,
        ge=1,
        le=64,
        description="The nearest entries that count. By default 4 for known and 2 for merging.",
    )
    keep: float = Field(
        default=0,
        ge=0,
        le=1,
        description="For known: the least share of the entries to keep. Which go is drawn by seed.",
    )

    @property
    def neighbour_count(self) -> int:
        return self.neighbours or (4 if self.by == "known" else 2)

    @model_validator(mode="after")
    def _check_keep(self) -> Self:
        if self.keep and self.by != "known":
            raise ValueError("`keep` belongs to `by: known`; to merge more or less, change `neighbours`")
        return self
