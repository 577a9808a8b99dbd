"""Which subwords go on copying the source, after a prefix that may already differ from it.

A row holds the Levenshtein distances from an output's prefix to every prefix of the source. Take the source prefixes
at the least distance: the subword that comes next in the source after any of them *keeps* the source. Writing any
other subword is an edit, and raises the least distance by one (Sabour et al. 2019).
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]
PADDING = -1


def next_rows(rows: Integers, copies: Integers, tokens: Integers) -> Integers:
    """The rows after each prefix has written its token. `copies` are the sources, encoded as targets and padded."""
    places, best = np.arange(rows.shape[1]), rows + 1
    best[:, 1:] = np.minimum(best[:, 1:], rows[:, :-1] + (copies[:, :-1] != tokens[:, None]))
    return np.minimum.accumulate(best - places, axis=1) + places


def keeping_tokens(rows: Integers, copies: Integers) -> Integers:
    """`copies`, with padding in place of every token that would be an edit."""
    rows = np.where(copies == PADDING, np.iinfo(np.int64).max, rows)
    return np.where(rows == rows.min(1, keepdims=True), copies, PADDING)


def editing_tokens(copies: Sequence[Sequence[int]], targets: Sequence[Sequence[int]]) -> list[list[bool]]:
    """For each token of each target, whether it is an edit of its source, which is encoded as a target."""
    sources, edits = _padded(copies), []
    rows = np.tile(np.arange(sources.shape[1]), (len(sources), 1))
    for tokens in _padded(targets).T:
        edits.append((keeping_tokens(rows, sources) != tokens[:, None]).all(1))
        rows = next_rows(rows, sources, tokens)
    return [row[: len(target)] for row, target in zip(np.transpose(edits).tolist(), targets, strict=True)]


def _padded(sentences: Sequence[Sequence[int]]) -> Integers:
    longest = max(map(len, sentences))
    return np.array([[*tokens, *[PADDING] * (longest - len(tokens))] for tokens in sentences], np.int64)
