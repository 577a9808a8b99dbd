"""The arithmetic that several metrics share: scores from counts, and the n-grams of a sentence.

In an array of counts, the last axis holds the counts, and any axes before it are kept.
"""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]
Ngram = tuple[str | int, ...]

ORDERS = (1, 2, 3, 4)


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


def ngram_set(tokens: list[str], order: int) -> set[Ngram]:
    """A sentence's n-grams as a plain set, since sets intersect far faster than Counters, and clip counts alike.

    An n-gram's first occurrence is its tokens. Each repeat is its tokens followed by the repeat's number.
    """
    ngrams: list[Ngram] = list(zip(*(tokens[offset:] for offset in range(order)), strict=False))
    distinct = set(ngrams)
    if len(distinct) < len(ngrams):
        repeated = ((ngram, count) for ngram, count in Counter(ngrams).items() if count > 1)
        distinct.update((*ngram, repeat) for ngram, count in repeated for repeat in range(1, count))
    return distinct
