"""A sentence with its corrections, and the plain files in which gecflow keeps pairs for its own use."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from gecflow.files import write_lines


class Pair(NamedTuple):
    """Both sides are tokenised: tokens joined by single spaces."""

    source: str
    target: str


class CorpusSentence(NamedTuple):
    """A tokenised sentence with one reference per annotator, or none where there is no gold."""

    source: str
    references: tuple[str, ...] = ()


def write_pairs(path: Path, pairs: Iterable[Pair]) -> None:
    """Write a source, a tab and its target on each line, with no header and no quoting."""
    write_lines(path, ("\t".join(" ".join(side.split()) for side in pair) for pair in pairs))


def read_pairs(path: Path) -> Iterator[Pair]:
    """Stream a file that `write_pairs` wrote. A user's file goes through `gecflow.iter_pairs`, which checks it."""
    with open(path, encoding="utf-8", newline="\n") as file:
        for line in file:
            yield Pair(*line.removesuffix("\n").split("\t"))
