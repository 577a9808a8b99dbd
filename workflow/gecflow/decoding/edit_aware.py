"""Candidates for the settings that tell keeping the source from editing it: keep bias and edit-aware retrieval."""

import numpy as np
from numpy.typing import NDArray

from gecflow.decoding.mixture import Candidates, neighbour_weights, retrieval_shares
from gecflow.decoding.predictions import Integers, Predictions
from gecflow.decoding.setting import Setting
from gecflow.models.source_alignment import PADDING

Floats = NDArray[np.float64]


def edit_aware_candidates(predictions: Predictions, slots: Integers, setting: Setting) -> Candidates:
    """The model's 2 × beam likeliest tokens, those that keep the source, and the neighbours' values."""
    keeping, at_keeping = predictions.keeping(slots)
    parts = [
        (keeping, at_keeping),
        tuple(predictions.model[column][slots, : 2 * setting.beam] for column in ("tokens", "log_probs")),
    ]
    if setting.datastore is not None:
        table = predictions.neighbours[setting.datastore][slots]
        parts.append((table["values"][:, : setting.k], table["log_probs"][:, : setting.k]))
    tokens, scores = (np.hstack(columns) for columns in zip(*parts, strict=True))
    first_places = (tokens[:, :, None] == tokens[:, None, :]).argmax(2)
    is_offered = (first_places == np.arange(tokens.shape[1])) & (tokens != PADDING) & (scores > -np.inf)
    keeps = first_places < keeping.shape[1]
    scores, entries = np.where(is_offered, scores.astype(np.float64), -np.inf), np.full(tokens.shape, -1)
    if setting.datastore is not None:
        retrieved, entries = _retrieve(table, tokens, keeps, np.exp(scores), setting)
        share = retrieval_shares(predictions, slots, setting)
        with np.errstate(divide="ignore"):
            mixed = np.logaddexp(np.log(share * retrieved), np.log1p(-share) + scores)
        scores = np.where(is_offered, mixed, -np.inf)
    return Candidates(tokens, scores - setting.keep_bias * ~keeps, entries)


def _retrieve(
    table: np.ndarray, tokens: Integers, keeps: NDArray[np.bool_], probs: Floats, setting: Setting
) -> tuple[Floats, Integers]:
    """Each token's share of the neighbours' vote, and the entry that supports it best."""
    entries, values, edits = (table[column][:, : setting.k] for column in ("entries", "values", "edits"))
    weights = neighbour_weights(table["distances"][:, : setting.k], setting.temperature)
    same_value = tokens[:, :, None] == values[:, None, :]  # [prefixes, tokens, neighbours]
    if setting.retrieval == "token":
        votes = same_value.astype(np.float64)
    else:
        weights = weights * np.where(edits, setting.edit_weight, 1)
        for_keeping = _shares(probs * keeps, 0)[:, :, None]
        left_for_edits = 1 - (probs * keeps).sum(1, keepdims=True)
        for_editing = (
            same_value if setting.retrieval == "action" else _shares(probs * ~keeps, left_for_edits)[..., None]
        )
        votes = np.where(edits[:, None, :], for_editing, for_keeping)
    is_voter = (votes > 0) & (entries >= 0)[:, None, :]
    best = (is_voter * (1 + same_value)).argmax(2)
    supporters = np.where(is_voter.any(2), np.take_along_axis(entries, best, 1), -1)
    return np.einsum("rtn,rn->rt", votes, _shares(weights, 0)), supporters


def _shares(parts: Floats, whole: Floats | float) -> Floats:
    """Each row over `whole`, or over its own sum if that is more. A row of zeros stays so."""
    return parts / np.maximum(np.maximum(parts.sum(1, keepdims=True), whole), np.finfo(np.float64).tiny)
