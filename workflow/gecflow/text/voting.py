"""Choosing edits by vote, for a beam's hypotheses and for whole systems alike."""

from collections import Counter
from collections.abc import Sequence

from gecflow.text.edits import Edit


def elect(edit_lists: Sequence[Sequence[Edit]], weights: Sequence[float], threshold: float) -> dict[Edit, float]:
    """The edits whose lists hold at least that share of the weight, with their shares.

    Of rivals the stronger wins, and of equally strong ones that of the earlier list.
    """
    support = Counter[Edit]()
    for edits, weight in zip(edit_lists, weights, strict=True):
        support.update({edit._replace(tag=""): weight for edit in edits})
    elected: dict[Edit, float] = {}
    for edit, weight in support.most_common():
        if (share := weight / sum(weights)) >= threshold and not any(are_rivals(edit, other) for other in elected):
            elected[edit] = share
    return elected


def are_rivals(one: Edit, other: Edit) -> bool:
    """They change the same word, insert at the same place, or one inserts inside the other."""
    return (one.start, one.end) == (other.start, other.end) or (one.start < other.end and other.start < one.end)
