"""A sentence and its correction."""

from typing import NamedTuple


class Pair(NamedTuple):
    """Both sides are tokenised: tokens joined by single spaces."""

    source: str
    target: str


class Record(NamedTuple):
    """A tokenised sentence with one reference per annotator, or none where there is no gold."""

    source: str
    references: tuple[str, ...] = ()
