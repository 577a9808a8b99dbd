"""One way to decode. Free of torch, since study configs are checked against it."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

MAX_BEAM = 200
MAX_NEIGHBOURS = 1024
# These have an effect only with a datastore.
KNN_KEYS = ("lambda", "k", "temperature", "retrieval", "edit_weight", "lambda_by", "examples")


class Setting(BaseModel):
    """The defaults are the two papers' values."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, populate_by_name=True)

    beam: int = Field(default=5, ge=1, le=MAX_BEAM)
    nbest: int = Field(default=1, ge=1, le=MAX_BEAM)
    length_penalty: float = Field(default=1.0, ge=0, le=10)
    # "fairseq" stops at `beam` finished hypotheses, even while a better one is still running.
    stop: Literal["best", "fairseq"] = "best"

    # The name of one of the decoder's datastores.
    datastore: str | None = None
    lambda_: float = Field(default=0.5, ge=0, le=1, alias="lambda")
    k: int = Field(default=16, ge=1, le=MAX_NEIGHBOURS)
    temperature: float = Field(default=100.0, gt=0)
    # What a neighbour votes for: its own token; keeping our source, or its own edit; keeping, or any edit.
    retrieval: Literal["token", "action", "decision"] = "token"
    # Unless they vote for tokens, neighbours that edit weigh this much against those that keep.
    edit_weight: float = Field(default=1.0, gt=0, le=1000)
    # At each step λ shrinks with the nearest neighbour's distance, with the model's confidence, or with both.
    lambda_by: Literal["nothing", "distance", "confidence", "both"] = "nothing"
    # An edit's example is a neighbour that voted for it, or comes from a search afterwards. The output is the same.
    examples: Literal["voter", "search"] = "voter"

    # The log-probability that each subword loses if it edits the source. Below 0 the model grows bolder.
    keep_bias: float = Field(default=0.0, ge=-10, le=100)
    # Apply the edits that have at least this share of the beam's probability.
    vote: float | None = Field(default=None, gt=0, le=1)
    # The model reads the source after a spell-checker has.
    spell: bool = False

    search: Literal["plain", "global", "local"] = "plain"
    # Local search: the weight of α. Global search: the penalty for reusing a token. None is the paper's 4 or 0.7.
    strength: float | None = Field(default=None, ge=0)
    beta: float = Field(default=1.0, ge=0)
    # Global search. None gives every hypothesis a group of its own.
    groups: int | None = Field(default=None, ge=1)

    @property
    def uses_actions(self) -> bool:
        return self.datastore is not None and self.retrieval != "token"

    @property
    def follows_source(self) -> bool:
        return self.uses_actions or self.keep_bias != 0

    @property
    def is_beyond_papers(self) -> bool:
        adapts_lambda = self.datastore is not None and self.lambda_by != "nothing"
        return self.follows_source or adapts_lambda or self.vote is not None

    @property
    def searched(self) -> Self:
        """The search behind it. Voting takes the whole beam, whatever its threshold, and spelling comes before it."""
        nbest = self.nbest if self.vote is None else self.beam
        return self.model_copy(update={"vote": None, "nbest": nbest, "spell": False, "examples": "voter"})

    @property
    def search_strength(self) -> float:
        return {"local": 4.0, "global": 0.7, "plain": 0.0}[self.search] if self.strength is None else self.strength

    @property
    def group_count(self) -> int:
        return (self.groups or self.beam) if self.search == "global" else 1

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.nbest > self.beam:
            raise ValueError(f"nbest {self.nbest} needs a beam of at least {self.nbest}, not {self.beam}")
        if self.beam % self.group_count:
            raise ValueError(f"a beam of {self.beam} cannot be divided into {self.groups} groups")
        if self.search == "local" and not (self.search_strength or self.beta):
            raise ValueError("local search with strength 0 and beta 0 would score every hypothesis 0")
        return self
