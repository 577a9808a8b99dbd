"""A setting's candidate tokens: the model's, or kNN-GEC's mixture (Vasselli and Watanabe 2023, equation 1).

The cost is O(k² + k·beam) a prefix, whatever the vocabulary's size.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gecflow.decoding.predictions import Integers, Predictions
from gecflow.decoding.setting import Setting


class Candidates(NamedTuple):
    """Each [prefixes, candidates]. A token stands at most once in a row with a finite score."""

    tokens: Integers
    scores: NDArray[np.float64]
    entries: Integers


def neighbour_weights(distances: NDArray[np.float32], temperature: float) -> NDArray[np.float64]:
    """1 for the nearest, and 0 for a missing hit."""
    nearest = np.nan_to_num(distances[:, :1].astype(np.float64), posinf=0)
    return np.exp((nearest - distances) / temperature)


def retrieval_shares(predictions: Predictions, slots: Integers, setting: Setting) -> NDArray[np.float64]:
    """λ after each prefix, as a column. It is 0 where the datastore has no hit."""
    table = predictions.neighbours[str(setting.datastore)]
    shares = np.where(table["entries"][slots, :1] >= 0, setting.lambda_, 0.0)
    if setting.lambda_by in ("distance", "both"):
        shares *= np.exp(-table["distances"][slots, :1].clip(min=0).astype(np.float64) / setting.temperature)
    if setting.lambda_by in ("confidence", "both"):
        shares *= -np.expm1(predictions.model["log_probs"][slots, :1].clip(max=0))
    return shares


def candidates(predictions: Predictions, slots: Integers, setting: Setting) -> Candidates:
    """At least the 2 × beam likeliest tokens after each prefix, with their log-probabilities."""
    tokens = predictions.model["tokens"][slots, : 2 * setting.beam]
    log_probs = predictions.model["log_probs"][slots, : 2 * setting.beam].astype(np.float64)
    unsupported = np.full(tokens.shape, -1)
    if setting.datastore is None:
        return Candidates(tokens, log_probs, unsupported)

    table = predictions.neighbours[setting.datastore]
    entries, values = (table[column][slots, : setting.k] for column in ("entries", "values"))
    at_values = table["log_probs"][slots, : setting.k].astype(np.float64)
    is_hit = entries >= 0
    has_hit = is_hit[:, :1]
    weights = neighbour_weights(table["distances"][slots, : setting.k], setting.temperature)
    same_value = values[:, :, None] == values[:, None, :]
    retrieved = np.einsum("rij,rj->ri", same_value, weights) / np.where(has_hit, weights.sum(1, keepdims=True), 1)
    share = retrieval_shares(predictions, slots, setting)
    with np.errstate(divide="ignore"):
        model_share = np.log1p(-share)
        mixed = np.logaddexp(np.log(share * retrieved), model_share + at_values)
    # Each value is offered by its nearest entry. What the model may not write, the neighbours may not either.
    is_offered = is_hit & (same_value.argmax(2) == np.arange(setting.k)) & (at_values > -np.inf)
    is_retrieved = (tokens[:, :, None] == values[:, None, :]).any(2)
    return Candidates(
        np.hstack([tokens, values]),
        np.hstack([np.where(is_retrieved, -np.inf, model_share + log_probs), np.where(is_offered, mixed, -np.inf)]),
        np.hstack([unsupported, entries]),
    )
