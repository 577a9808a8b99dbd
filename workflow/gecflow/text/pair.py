"""A sentence with its corrections, and the plain files in which gecflow keeps pairs for its own use."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from gecflow.files import write_lines

# Unrelated sentences share about a tenth of their letter trigrams, and a sentence and its correction most of them.
LEAST_RESEMBLANCE = 0.25


class Pair(NamedTuple):
    """Both sides are tokenised: tokens joined by single spaces."""

    source: str
    target: str


class CorpusSentence(NamedTuple):
    """A tokenised sentence with one reference per annotator, or none where there is no gold."""

    source: str
    references: tuple[str, ...] = ()


def resemblance(one: str, other: str) -> float:
    """From 0 to 1: Dice's coefficient of letter trigrams, which needs no spaces between words."""
    padded = (f" {text.lower()} " for text in (one, other))
    first, second = ({text[start : start + 3] for start in range(len(text) - 2)} for text in padded)
    return 2 * len(first & second) / max(len(first) + len(second), 1)


def write_pairs(path: Path, pairs: Iterable[Pair]) -> None:
    """Write a source, a tab and its target on each line, with no header and no quoting."""
    write_lines(path, ("\t".join(" ".join(side.split()) for side in pair) for pair in pairs))


def read_pairs(path: Path, offset: int = 0) -> Iterator[Pair]:
    """Stream a file that `write_pairs` wrote, from the line that starts at that byte.

    A user's file goes through `gecflow.iter_pairs`, which checks it.
    """
    with open(path, "rb") as file:
        file.seek(offset)
        for line in file:
            yield Pair(*line.decode().removesuffix("\n").split("\t"))
