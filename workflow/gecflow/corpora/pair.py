"""A sentence and its correction."""

from typing import NamedTuple


class Pair(NamedTuple):
    """Both sides are tokenised: tokens joined by single spaces."""

    source: str
    target: str
