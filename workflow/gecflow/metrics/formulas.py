"""From summed per-sentence counts to scores. The last axis holds the counts; any axes before it are kept."""

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]


def f_score(totals: Values, beta: float) -> dict[str, Values]:
    """From (tp, fp, fn). With nothing proposed precision is 100, and with nothing to find so is recall."""
    tp, fp, fn = np.moveaxis(totals, -1, 0)
    precision, recall = divide(tp, tp + fp, 1), divide(tp, tp + fn, 1)
    score = divide((1 + beta**2) * precision * recall, beta**2 * precision + recall, 0)
    return {"score": 100 * score, "precision": 100 * precision, "recall": 100 * recall, "tp": tp, "fp": fp, "fn": fn}


def gleu(totals: Values) -> Values:
    """From (hypothesis length, reference length, credited 1- to 4-grams, all 1- to 4-grams)."""
    precisions = divide(totals[..., 2:6], totals[..., 6:10], 0)
    brevity = np.exp(np.minimum(0, 1 - divide(totals[..., 1], totals[..., 0], 1)))
    return 100 * brevity * precisions.prod(axis=-1) ** 0.25


def divide(numerator: Values, denominator: Values, if_undefined: float) -> Values:
    quotient = np.full(np.shape(numerator), if_undefined, dtype=np.float64)
    return np.divide(numerator, denominator, out=quotient, where=denominator != 0)
