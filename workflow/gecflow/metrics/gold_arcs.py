"""Which arcs of an edit lattice one annotator's edits reward, and which edits then count as correct."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from gecflow.metrics.lattice import EditLattice

Ends = tuple[int, int]


class GoldEdit(NamedTuple):
    start: int
    end: int
    replacements: tuple[str, ...]


class Tally(NamedTuple):
    """The counts along a path, and the first gold edit that a later arc may still match."""

    correct: int = 0
    proposed: int = 0
    next_gold: int = 0


class GoldArcs:
    """`rewarded` arcs are sought by the search. `charges` replaces an arc's usual one charge per route."""

    def __init__(self, lattice: EditLattice, gold: Sequence[GoldEdit], ignore_whitespace_casing: bool) -> None:
        self._lattice = lattice
        self._ignore_whitespace_casing = ignore_whitespace_casing
        self._matches = _find_matches(lattice, gold)
        self.rewarded: set[Ends] = set()
        self.charges: dict[Ends, int] = {}
        insertion_rows = set()
        for origin, target in self._matches:
            if origin // lattice.width == target // lattice.width:
                insertion_rows.add(origin // lattice.width)
            else:
                self.rewarded.add((origin, target))
                self.charges[origin, target] = 0
        for row in insertion_rows:
            self._reward_insertions(row, len(gold))

    def count(self, tally: Tally, origin: int, target: int) -> Tally:
        """Add one proposed edit. Gold is consumed in file order, and a repeated gold edit counts each time."""
        if self._ignore_whitespace_casing and self._changes_only_whitespace_or_case(origin, target):
            return tally
        hits = [index for index in self._matches.get((origin, target), ()) if index >= tally.next_gold]
        return Tally(tally.correct + len(hits), tally.proposed + 1, hits[-1] + 1 if hits else tally.next_gold)

    def _changes_only_whitespace_or_case(self, origin: int, target: int) -> bool:
        lattice = self._lattice
        before = lattice.source[origin // lattice.width : target // lattice.width]
        after = lattice.hypothesis[origin % lattice.width : target % lattice.width]
        return "".join(before).lower() == "".join(after).lower()

    def _reward_insertions(self, row: int, gold_size: int) -> None:
        """Give each gold insertion at one position to one arc at most, or a repeated word would earn it twice.

        Candidates are tried from the two ends in turn. After a hit the same end goes on with the arcs that adjoin it,
        and all that it passes over on the way are charged, even those that the other end has seen.
        """
        candidates = _insertions_in_row(self._lattice, row)
        charges = [0] * len(candidates)
        left, right = 0, len(candidates) - 1
        first_gold, last_gold = 0, gold_size - 1
        from_left = True
        while left <= right:
            from_left = from_left or left == right
            at = left if from_left else right
            arc = candidates[at]
            hits = arc in self._matches and [index for index in self._matches[arc] if first_gold <= index <= last_gold]
            left, right = (left + 1, right) if from_left else (left, right - 1)
            if not hits:
                charges[at] += 1
                from_left = not from_left
                continue
            self.rewarded.add(arc)
            for twin in range(max(at - 1, 0), min(at + 2, len(candidates))):
                if candidates[twin] == arc:
                    charges[twin] = 0
            if from_left:
                first_gold = hits[0] + 1
                while left < len(candidates) and candidates[left][0] != arc[1]:
                    charges[left] += 1
                    left += 1
            else:
                last_gold = hits[-1] - 1
                while right >= 0 and candidates[right][1] != arc[0]:
                    charges[right] += 1
                    right -= 1
        for arc in {arc for arc, charge in zip(candidates, charges, strict=True) if charge != 1}:
            self.charges[arc] = 0
        for arc, charge in zip(candidates, charges, strict=True):
            if arc in self.charges:
                self.charges[arc] += charge


def _find_matches(lattice: EditLattice, gold: Sequence[GoldEdit]) -> dict[Ends, list[int]]:
    """For each arc that spells a gold edit, the rising indices of those edits."""
    matches = defaultdict(list)
    for index, edit in enumerate(gold):
        for words in map(str.split, set(edit.replacements)):
            for column in range(lattice.width - len(words)):
                origin = edit.start * lattice.width + column
                if origin in lattice.steps and lattice.hypothesis[column : column + len(words)] == words:
                    target = edit.end * lattice.width + column + len(words)
                    if lattice.has_arc(origin, target):
                        matches[origin, target].append(index)
    return dict(matches)


def _insertions_in_row(lattice: EditLattice, row: int) -> list[Ends]:
    """All arcs within a row in rising order, each once per route."""
    arcs: list[Ends] = []
    run_end = 0
    for origin, following in reversed(list(pairwise(range(row * lattice.width, (row + 1) * lattice.width)))):
        step = lattice.steps.get(origin, {}).get(following)
        if step is None:
            run_end = 0
            continue
        run_end = run_end or following
        arcs += [(origin, target) for target in range(run_end, following, -1)]
        arcs += [(origin, following)] * len(step[2])
    return arcs[::-1]
