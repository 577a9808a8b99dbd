"""kNN-GEC (Vasselli and Watanabe 2023), and our variants of what a neighbour votes for and of λ.

The mixture is computed for a step's candidates and the neighbours' values alone, never for the whole vocabulary. The
votes are counted once for a prefix, however many values of λ have reached it.
"""

from typing import Literal, NamedTuple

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
    Step,
    first_columns,
    is_among,
    without_repeats,
)


class Votes(NamedTuple):
    """The model's candidates and then the neighbours' values. Each [hypotheses, candidates]."""

    tokens: Integers
    log_probs: Floats  # the model's
    knn_probs: Floats  # 0 for a token that the model is forbidden to write, whatever the neighbours say
    entries: Integers


@METHODS.register("knn")
class Knn(Method):
    lambda_: float = Field(default=0.5, ge=0, le=1, alias="lambda", description="The neighbours' share λ of a step.")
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

    order = 10
    needs_datastore = True
    is_on_by_default = True
    # The mixture multiplies the probability of every token that no neighbour has by the same 1 − λ. None of those can
    # overtake another, so the beam's usual candidates are enough.
    candidate_count = 0
    options_by_row = ("lambda",)

    def propose(self, step: Step) -> Candidates:
        shared, rows = step.by_prefix()
        weights = neighbour_weights(shared.neighbours.distances, self.temperature) * shared.neighbour_counts
        if self.uses_actions:
            weights = weights * np.where(shared.neighbour_edits, self.edit_weight, 1)
        tally = tally_actions(shared, weights, self.retrieval) if self.uses_actions else tally_tokens(shared, weights)
        tokens, log_probs, knn_probs, entries = Votes._make(column.take(rows, 0) for column in tally)
        lambdas = step.options["lambda"] * self._trust(shared)[rows]
        return Candidates(tokens, interpolate(knn_probs, log_probs, lambdas), entries)

    def _trust(self, step: Step) -> Floats:
        """The part of λ that each hypothesis gets [hypotheses, 1]. It is 0 where the datastore has no hit."""
        trust = (step.neighbours.entries[:, :1] != NO_ENTRY).astype(np.float64)
        if self.lambda_by in ("distance", "both"):
            trust *= np.exp(-step.neighbours.distances[:, :1].clip(min=0).astype(np.float64) / self.temperature)
        if self.lambda_by in ("confidence", "both"):
            trust *= -np.expm1(step.best_log_prob.clip(max=0))  # 1 − p
        return trust

    @property
    def uses_actions(self) -> bool:
        """Whether it matters if a neighbour keeps or edits its own source."""
        return self.retrieval != "token"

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


def neighbour_weights(distances: NDArray[np.floating], temperature: float) -> Floats:
    """exp(−distance / T) [hypotheses, k], scaled so that the nearest has 1. A missing hit has 0."""
    nearest = np.where(distances[:, :1] < np.inf, distances[:, :1], 0).astype(np.float64)
    return np.exp((nearest - distances) / temperature)


def interpolate(knn_probs: Floats, model_log_probs: Floats, lambdas: Floats) -> Floats:
    """Vasselli and Watanabe's equation 1, as a logarithm: λ·p_kNN + (1 − λ)·p_model. `lambdas` is [hypotheses, 1]."""
    voted = np.flatnonzero(knn_probs != 0)  # few cells are, and logarithms are dear
    with np.errstate(divide="ignore", invalid="ignore"):  # the search refuses a NaN by name
        scores = np.log1p(-lambdas) + model_log_probs
        from_neighbours = np.log(lambdas.take(voted // scores.shape[1]) * knn_probs.take(voted))
        scores.put(voted, np.logaddexp(from_neighbours, scores.take(voted)))
    return scores


def tally_tokens(step: Step, weights: np.ndarray) -> Votes:
    """Each neighbour votes for its own value, which is offered once, by its nearest entry."""
    neighbours, cells = step.neighbours, np.arange(weights.size).reshape(weights.shape)
    nearest = cells[:, :1] + first_columns(neighbours.values)
    sums: np.ndarray = np.bincount(nearest.ravel(), weights.ravel(), weights.size).reshape(weights.shape)
    is_offered = (nearest == cells) & (neighbours.entries != NO_ENTRY) & (neighbours.log_probs > -np.inf)
    other_log_probs = np.where(is_among(step.tokens, neighbours.values), -np.inf, step.scores)
    return Votes(
        tokens=np.hstack([step.tokens, neighbours.values]),
        log_probs=np.hstack([other_log_probs, np.where(is_offered, neighbours.log_probs, -np.inf)]),
        knn_probs=np.hstack([np.zeros(step.tokens.shape), _as_shares(sums) * is_offered]),
        entries=np.hstack([step.candidates.entries, neighbours.entries]),
    )


def tally_actions(step: Step, weights: Floats, retrieval: str) -> Votes:
    """A neighbour may vote for an action, such as "keep our source", and not for one token."""
    neighbours = step.neighbours
    # [hypotheses, candidates]
    tokens = np.hstack([step.tokens, neighbours.values])
    log_probs = without_repeats(tokens, np.hstack([step.scores, neighbours.log_probs]))
    keeps = is_among(tokens, step.keeping_tokens)
    # [hypotheses, candidates, k]
    is_own_value = tokens[:, :, None] == neighbours.values[:, None, :]
    votes = _votes(retrieval, is_own_value, step.neighbour_edits, keeps, np.exp(log_probs))

    knn_probs = np.einsum("hck,hk->hc", votes, _as_shares(weights)) * (log_probs > -np.inf)
    return Votes(tokens, log_probs, knn_probs, _best_supporters(votes, is_own_value, neighbours.entries))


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
