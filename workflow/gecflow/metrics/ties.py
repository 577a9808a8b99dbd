"""Which systems cannot be told apart: all pairs are tested as one family, and runs without a difference are groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, count, product
from math import comb
from string import ascii_lowercase

from gecflow.metrics.bootstrap import LEVEL, Comparison, holm, resamples_for
from gecflow.metrics.seeds import Measure, tested


@dataclass(frozen=True)
class PairTest:
    """`test` is of the better system less the worse. Both are places in the ranking."""

    better: int
    worse: int
    test: Comparison
    p_holm: float


def resamples_for_pairs(systems: int) -> int:
    """With fewer, no pair could differ after the adjustment, and all systems would seem tied."""
    return resamples_for(comb(systems, 2), LEVEL)


def all_pairs(ranked: Sequence[Measure]) -> list[PairTest]:
    places = list(combinations(range(len(ranked)), 2))
    tests = [tested(ranked[better] - ranked[worse]) for better, worse in places]
    adjusted = holm([test.p_value for test in tests])
    return [PairTest(*pair, test, p_holm) for pair, test, p_holm in zip(places, tests, adjusted, strict=True)]


def groups(pairs: Sequence[PairTest], systems: int) -> list[list[str]]:
    """Each system's groups, by letter. A group is a longest run of the ranking in which no two differ."""
    differing = {(pair.better, pair.worse) for pair in pairs if pair.p_holm < LEVEL}
    names = ("".join(letters) for length in count(1) for letters in product(ascii_lowercase, repeat=length))
    found: list[list[str]] = [[] for _ in range(systems)]
    end = 0
    for start in range(systems):
        previous_end = end
        while end < systems and not any((member, end) in differing for member in range(start, end)):
            end += 1
        if end > previous_end:  # or else the run lies within the last group
            name = next(names)
            for member in range(start, end):
                found[member].append(name)
    return found
