"""Counting the edits of a path as right or wrong, against one annotator."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gecflow.metrics.m2.lattice import Ends
from gecflow.text.edits import Edit


class GoldEdit(NamedTuple):
    """An annotator's edit, with every replacement that it accepts."""

    start: int
    end: int
    replacements: tuple[str, ...]


class Tally(NamedTuple):
    """The edits along a path so far."""

    proposed: int = 0
    # Each right edit, with the index of its gold edit. One that the gold lists under two tags is here twice.
    right: tuple[tuple[int, Edit], ...] = ()
    wrong: tuple[Edit, ...] = ()

    @property
    def correct(self) -> int:
        return len(self.right)

    @property
    def next_gold(self) -> int:
        """The official scorer matches gold edits in the file's order, so those before this index are used up."""
        return self.right[-1][0] + 1 if self.right else 0


class EditCounter(NamedTuple):
    """One sentence's tokens, and one annotator's edits of it."""

    source: list[str]
    hypothesis: list[str]
    gold: Sequence[GoldEdit]
    ignore_whitespace_casing: bool

    def tally(self, edit_arcs: Iterable[Ends]) -> Tally:
        tally = Tally()
        for origin, target in edit_arcs:
            tally = self.add(tally, origin, target)
        return tally

    def add(self, tally: Tally, origin: int, target: int) -> Tally:
        """Add the edit between two vertices."""
        width = len(self.hypothesis) + 1
        (start, first), (end, last) = divmod(origin, width), divmod(target, width)
        old, new = self.source[start:end], self.hypothesis[first:last]
        if self.ignore_whitespace_casing and "".join(old).lower() == "".join(new).lower():
            return tally
        edit = Edit(start, end, " ".join(new))
        matches = tuple(
            (index, edit)
            for index, gold in enumerate(self.gold[tally.next_gold :], tally.next_gold)
            if (gold.start, gold.end) == (start, end) and edit.replacement in gold.replacements
        )
        return Tally(tally.proposed + 1, tally.right + matches, tally.wrong if matches else (*tally.wrong, edit))
