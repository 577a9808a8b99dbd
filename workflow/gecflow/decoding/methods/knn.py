"""kNN-GEC (Vasselli and Watanabe 2023), and our variants of what a neighbour votes for and of λ.

The arithmetic is in `mixture` and `edit_aware`. It costs O(k² + k·beam) a hypothesis, whatever the vocabulary's size.
"""

from typing import Literal

import numpy as np
from pydantic import Field

from gecflow.decoding.edit_aware import mix_by_action
from gecflow.decoding.method import METHODS, Method
from gecflow.decoding.mixture import mix_by_token, neighbour_weights
from gecflow.decoding.step import NO_ENTRY, Candidates, Floats, Retrieved, Step

MAX_NEIGHBOURS = 1024


@METHODS.register("knn")
class Knn(Method):
    datastore: str | None = Field(default=None, description="The datastore whose examples are mixed with the model.")
    lambda_: float = Field(default=0.5, ge=0, le=1, alias="lambda", description="The neighbours' share λ of a step.")
    k: int = Field(default=16, ge=1, le=MAX_NEIGHBOURS, description="The number of neighbours.")
    temperature: float = Field(default=100.0, gt=0, description="T, in a neighbour's weight exp(−distance / T).")
    retrieval: Literal["token", "action", "decision"] = Field(
        default="token",
        description="What a neighbour votes for: its token, as in kNN-GEC; keeping our source or its own edit "
        "(action); keeping our source or any edit (decision).",
    )
    edit_weight: float = Field(
        default=1.0, gt=0, le=1000, description="How much a neighbour that edits weighs against one that keeps."
    )
    lambda_by: Literal["nothing", "distance", "confidence", "both"] = Field(
        default="nothing",
        description="What lowers λ at each step: the nearest neighbour's distance, the model's confidence, or both.",
    )
    examples: Literal["voter", "search"] = Field(
        default="voter",
        description="An edit's example is a neighbour that voted for it, or a similar edit that is searched for "
        "afterwards. The output is the same.",
    )

    order = 10
    candidate_count = 0  # a token that no neighbour has keeps its rank among its like
    options_outside_search = ("examples",)

    def propose(self, step: Step) -> Candidates:
        neighbours = step.neighbours(str(self.datastore), self.k)
        weights, lambdas = neighbour_weights(neighbours.distances, self.temperature), self.lambdas(step, neighbours)
        if not step.follows_source:
            return mix_by_token(step.candidates, neighbours, weights, lambdas)
        if self.uses_actions:
            weights = weights * np.where(neighbours.edits, self.editing_neighbour_weight, 1)
        return mix_by_action(step.candidates, step.keeping_tokens, neighbours, weights, lambdas, self.retrieval)

    def lambdas(self, step: Step, neighbours: Retrieved) -> Floats:
        """λ for each hypothesis [hypotheses, 1]. It is 0 where the datastore has no hit."""
        lambdas = np.where(neighbours.entries[:, :1] != NO_ENTRY, self.lambda_, 0.0)
        if self.lambda_by in ("distance", "both"):
            lambdas *= np.exp(-neighbours.distances[:, :1].clip(min=0).astype(np.float64) / self.temperature)
        if self.lambda_by in ("confidence", "both"):
            lambdas *= -np.expm1(step.best_log_prob.clip(max=0))  # 1 − p
        return lambdas

    @property
    def editing_neighbour_weight(self) -> float:
        """`edit_weight`, told apart from a recipe's key of that name, which weighs tokens in the training loss."""
        return self.edit_weight

    @property
    def uses_actions(self) -> bool:
        """Whether it matters if a neighbour keeps or edits its own source."""
        return self.datastore is not None and self.retrieval != "token"

    def idle_options(self) -> dict[str, str]:
        return {} if self.uses_actions else {"edit_weight": "`retrieval` action or decision"}

    @property
    def follows_source(self) -> bool:
        return self.uses_actions

    @property
    def allows_shortcuts(self) -> bool:
        return self.lambda_ == 0  # under the mixture, a hypothesis that is far behind catches up too often

    @property
    def is_beyond_papers(self) -> bool:
        return self.uses_actions or self.lambda_by != "nothing"
