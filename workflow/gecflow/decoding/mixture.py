"""kNN-GEC's mixture of the model's and the neighbours' distributions, without a vector over the vocabulary."""

import numpy as np
from numpy.typing import NDArray

from gecflow.decoding.step import NO_ENTRY, Candidates, Floats, Retrieved


def neighbour_weights(distances: NDArray[np.float32], temperature: float) -> Floats:
    """exp(−distance / T) [hypotheses, k], scaled so that the nearest has 1. A missing hit has 0."""
    nearest = np.nan_to_num(distances[:, :1].astype(np.float64), posinf=0)
    return np.exp((nearest - distances) / temperature)


def interpolate(knn_probs: Floats, model_log_probs: Floats, lambdas: Floats) -> Floats:
    """Vasselli and Watanabe's equation 1, as a logarithm: λ·p_kNN + (1 − λ)·p_model."""
    with np.errstate(divide="ignore", invalid="ignore"):  # the search refuses a NaN by name
        return np.logaddexp(np.log(lambdas * knn_probs), np.log1p(-lambdas) + model_log_probs)


def mix_by_token(model: Candidates, neighbours: Retrieved, weights: Floats, lambdas: Floats) -> Candidates:
    """The model's candidates and then the neighbours' values, when each neighbour votes for its own value.

    `weights` is [hypotheses, k], and `lambdas` [hypotheses, 1].
    """
    is_hit = neighbours.entries != NO_ENTRY
    same_value = neighbours.values[:, :, None] == neighbours.values[:, None, :]  # [hypotheses, k, k]
    whole_weight = np.where(is_hit[:, :1], weights.sum(1, keepdims=True), 1)
    knn_probs = np.einsum("hij,hj->hi", same_value, weights) / whole_weight  # [hypotheses, k]
    mixed = interpolate(knn_probs, neighbours.log_probs.astype(np.float64), lambdas)
    # Each value is offered once, by its nearest entry. What the model may not write, the neighbours may not either.
    is_nearest = same_value.argmax(2) == np.arange(same_value.shape[1])
    value_scores = np.where(is_hit & is_nearest & (neighbours.log_probs > -np.inf), mixed, -np.inf)

    is_a_value = (model.tokens[:, :, None] == neighbours.values[:, None, :]).any(2)  # [hypotheses, candidates]
    with np.errstate(divide="ignore"):
        model_scores = np.where(is_a_value, -np.inf, np.log1p(-lambdas) + model.scores)
    return Candidates(
        tokens=np.hstack([model.tokens, neighbours.values]),
        scores=np.hstack([model_scores, value_scores]),
        entries=np.hstack([model.entries, neighbours.entries]),
    )
