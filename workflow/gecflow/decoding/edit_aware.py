"""The kNN mixture for settings that tell keeping the source from editing it.

A neighbour may then vote for an action, such as "keep our source", and so split its vote among several candidates.
"""

import numpy as np

from gecflow.decoding.mixture import interpolate
from gecflow.decoding.step import NO_ENTRY, Booleans, Candidates, Floats, Integers, Retrieved, without_repeats


def mix_by_action(
    model: Candidates, keeping_tokens: Integers, neighbours: Retrieved, weights: Floats, lambdas: Floats, retrieval: str
) -> Candidates:
    """The model's candidates, which hold `keeping_tokens`, and then the neighbours' values.

    `weights` is [hypotheses, k], and `lambdas` [hypotheses, 1].
    """
    # [hypotheses, candidates]
    tokens = np.hstack([model.tokens, neighbours.values])
    log_probs = without_repeats(tokens, np.hstack([model.scores, neighbours.log_probs]))
    keeps = (tokens[:, :, None] == keeping_tokens[:, None, :]).any(2)
    # [hypotheses, candidates, k]
    is_own_value = tokens[:, :, None] == neighbours.values[:, None, :]
    votes = _votes(retrieval, is_own_value, neighbours.edits, keeps, np.exp(log_probs))

    knn_probs = np.einsum("hck,hk->hc", votes, _as_shares(weights))
    # What the model may not write, the neighbours may not either.
    scores = np.where(log_probs > -np.inf, interpolate(knn_probs, log_probs, lambdas), -np.inf)
    return Candidates(tokens, scores, _best_supporters(votes, is_own_value, neighbours.entries))


def _votes(retrieval: str, is_own_value: Booleans, neighbour_edits: Booleans, keeps: Booleans, probs: Floats) -> Floats:
    """The part of each neighbour's vote that goes to each candidate [hypotheses, candidates, k].

    A vote for an action is split among the tokens that perform it, in proportion to the model's `probs`.
    """
    if retrieval == "token":
        return is_own_value.astype(np.float64)
    for_keeping = _as_shares(probs * keeps)[:, :, None]
    # Every token that keeps is a candidate, but most that edit are not, and their part of the vote is theirs still.
    prob_of_editing = 1 - (probs * keeps).sum(1, keepdims=True)
    for_editing = is_own_value if retrieval == "action" else _as_shares(probs * ~keeps, prob_of_editing)[:, :, None]
    return np.where(neighbour_edits[:, None, :], for_editing, for_keeping)


def _best_supporters(votes: Floats, is_own_value: Booleans, entries: Integers) -> Integers:
    """For each candidate, the nearest entry that voted for it. One whose own value it is comes before all others."""
    supports = (votes > 0) & (entries != NO_ENTRY)[:, None, :]  # [hypotheses, candidates, k]
    best = (supports * (1 + is_own_value)).argmax(2)  # of equals, argmax takes the first, which is the nearest
    return np.where(supports.any(2), np.take_along_axis(entries, best, 1), NO_ENTRY)


def _as_shares(parts: Floats, whole: Floats | float = 0) -> Floats:
    """Each row over `whole`, or over its own sum if that is more. A row of zeros stays so."""
    return parts / np.maximum(np.maximum(parts.sum(1, keepdims=True), whole), np.finfo(np.float64).tiny)
