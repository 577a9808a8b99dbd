"""Arithmetic that several metrics share. The last axis holds the counts; any axes before it are kept."""

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]


def f_score(totals: Values, beta: float) -> dict[str, Values]:
    """From (tp, fp, fn). With nothing proposed precision is 100, and with nothing to find so is recall."""
    tp, fp, fn = np.moveaxis(totals, -1, 0)
    precision, recall = divide(tp, tp + fp, 1), divide(tp, tp + fn, 1)
    return {**f_measure(precision, recall, beta), "tp": tp, "fp": fp, "fn": fn}


def f_measure(precision: Values, recall: Values, beta: float) -> dict[str, Values]:
    """From shares to percentages."""
    score = divide((1 + beta**2) * precision * recall, beta**2 * precision + recall, 0)
    return {"score": 100 * score, "precision": 100 * precision, "recall": 100 * recall}


def ratio(totals: Values, scale: float = 100) -> dict[str, Values]:
    """From (numerator, denominator)."""
    return {"score": scale * divide(totals[..., 0], totals[..., 1], 0)}


def divide(numerator: Values, denominator: Values, if_undefined: float) -> Values:
    quotient = np.full(np.shape(numerator), if_undefined, dtype=np.float64)
    return np.divide(numerator, denominator, out=quotient, where=denominator != 0)
