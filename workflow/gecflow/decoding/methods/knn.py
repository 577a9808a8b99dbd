"""kNN-GEC (Vasselli and Watanabe 2023), and our variants of what a neighbour votes for and of λ.

The mixture is computed for a step's candidates and the neighbours' values alone, never for the whole vocabulary. The
votes are counted once for a prefix, however many values of λ have reached it.
"""

from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from gecflow.decoding.method import METHODS, Method
from gecflow.decoding.step import (
    NO_ENTRY,
    Booleans,
    Candidates,
    Floats,
    Integers,
    Retrieved,
    Step,
    first_columns,
    is_among,
    without_repeats,
)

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
    # The mixture multiplies the probability of every token that no neighbour has by the same 1 − λ. None of those can
    # overtake another, so the beam's usual candidates are enough.
    candidate_count = 0
    options_outside_search = ("examples",)
    options_by_row = ("lambda",)

    def propose(self, step: Step) -> Candidates:
        return self._mix_by_action(step) if self.uses_actions else self._mix_by_token(step)

    def _mix_by_token(self, step: Step) -> Candidates:
        """The model's candidates and then the neighbours' values, when each neighbour votes for its own value."""
        (neighbours, rows), lambdas = step.neighbours_by_prefix, self.lambdas(step)
        shares, is_offered = tally(neighbours, self.temperature)  # each [prefixes, k]
        values = neighbours.values.take(rows, 0)
        with np.errstate(divide="ignore"):
            model_scores = np.log1p(-lambdas) + step.scores
        model_scores[is_among(step.tokens, values)] = -np.inf

        # Most neighbours repeat a nearer one's value, so the mixture is computed for the few other cells alone.
        cells = np.flatnonzero(is_offered.take(rows, 0))
        hypotheses = cells // self.k
        of_prefix = cells + (rows[hypotheses] - hypotheses) * self.k
        value_scores = np.full(values.size, -np.inf)
        value_scores[cells] = interpolate(
            shares.take(of_prefix), neighbours.log_probs.take(of_prefix), lambdas.take(hypotheses)
        )
        return Candidates(
            tokens=np.hstack([step.tokens, values]),
            scores=np.hstack([model_scores, value_scores.reshape(values.shape)]),
            entries=np.hstack([step.candidates.entries, neighbours.entries.take(rows, 0)]),
        )

    def _mix_by_action(self, step: Step) -> Candidates:
        """The mixture when a neighbour may vote for an action, such as "keep our source", and not for one token."""
        neighbours, edits = step.neighbours, step.neighbour_edits
        # [hypotheses, candidates]
        tokens = np.hstack([step.tokens, neighbours.values])
        log_probs = without_repeats(tokens, np.hstack([step.scores, neighbours.log_probs]))
        keeps = is_among(tokens, step.keeping_tokens)
        # [hypotheses, candidates, k]
        is_own_value = tokens[:, :, None] == neighbours.values[:, None, :]
        votes = _votes(self.retrieval, is_own_value, edits, keeps, np.exp(log_probs))

        weights = neighbour_weights(neighbours.distances, self.temperature) * np.where(edits, self.edit_weight, 1)
        knn_probs = np.einsum("hck,hk->hc", votes, _as_shares(weights))
        # A token that the model is forbidden to write stays forbidden, whatever the neighbours say.
        scores = np.where(log_probs > -np.inf, interpolate(knn_probs, log_probs, self.lambdas(step)), -np.inf)
        return Candidates(tokens, scores, _best_supporters(votes, is_own_value, neighbours.entries))

    def lambdas(self, step: Step) -> Floats:
        """λ for each hypothesis [hypotheses, 1]. It is 0 where the datastore has no hit."""
        neighbours, rows = step.neighbours_by_prefix
        lambdas = np.where(neighbours.entries[rows, :1] != NO_ENTRY, step.options["lambda"], 0.0)
        if self.lambda_by in ("distance", "both"):
            lambdas *= np.exp(-neighbours.distances[rows, :1].clip(min=0).astype(np.float64) / self.temperature)
        if self.lambda_by in ("confidence", "both"):
            lambdas *= -np.expm1(step.best_log_prob.clip(max=0))  # 1 − p
        return lambdas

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


def neighbour_weights(distances: NDArray[np.float32], temperature: float) -> Floats:
    """exp(−distance / T) [hypotheses, k], scaled so that the nearest has 1. A missing hit has 0."""
    nearest = np.where(distances[:, :1] < np.inf, distances[:, :1], 0).astype(np.float64)
    return np.exp((nearest - distances) / temperature)


def interpolate(knn_probs: Floats, model_log_probs: NDArray[np.floating], lambdas: Floats) -> Floats:
    """Vasselli and Watanabe's equation 1, as a logarithm: λ·p_kNN + (1 − λ)·p_model."""
    with np.errstate(divide="ignore", invalid="ignore"):  # the search refuses a NaN by name
        return np.logaddexp(np.log(lambdas * knn_probs), np.log1p(-lambdas) + model_log_probs)


def tally(neighbours: Retrieved, temperature: float) -> tuple[Floats, Booleans]:
    """Each value's share of the vote, in the cell of its nearest entry, and which cells those are. Each [rows, k].

    A value that the model is forbidden to write has no cell.
    """
    weights = neighbour_weights(neighbours.distances, temperature)
    cells = np.arange(weights.size).reshape(weights.shape)
    nearest = cells[:, :1] + first_columns(neighbours.values)
    sums = np.bincount(nearest.ravel(), weights.ravel(), weights.size).reshape(weights.shape)
    return _as_shares(sums), (nearest == cells) & (neighbours.entries != NO_ENTRY) & (neighbours.log_probs > -np.inf)


def _votes(retrieval: str, is_own_value: Booleans, neighbour_edits: Booleans, keeps: Booleans, probs: Floats) -> Floats:
    """The part of each neighbour's vote that goes to each candidate [hypotheses, candidates, k].

    A vote for an action is split among the tokens that perform it, in proportion to the model's `probs`.
    """
    for_keeping = _as_shares(probs * keeps)[:, :, None]
    # Most tokens that edit are not among the candidates. They still get their part of a vote for editing, so the
    # candidates' shares are taken of the whole probability of editing, which is 1 less that of keeping.
    prob_of_editing = 1 - (probs * keeps).sum(1, keepdims=True)
    for_editing = is_own_value if retrieval == "action" else _as_shares(probs * ~keeps, prob_of_editing)[:, :, None]
    return np.where(neighbour_edits[:, None, :], for_editing, for_keeping)


def _best_supporters(votes: Floats, is_own_value: Booleans, entries: Integers) -> Integers:
    """For each candidate, the nearest entry that has it as its value, or else the nearest that voted for it."""
    supports = (votes > 0) & (entries != NO_ENTRY)[:, None, :]  # [hypotheses, candidates, k]
    best = (supports * (1 + is_own_value)).argmax(2)  # of equals, argmax takes the first, which is the nearest
    return np.where(supports.any(2), np.take_along_axis(entries, best, 1), NO_ENTRY)


def _as_shares(parts: Floats, whole: Floats | float = 0) -> Floats:
    """Divide each row by `whole`, or by its own sum if that is larger. A row of zeros stays zeros."""
    return parts / np.maximum(np.maximum(parts.sum(1, keepdims=True), whole), np.finfo(np.float64).tiny)
