"""What one annotator's edits mean for a lattice: which arcs the search seeks, and which then count as correct.

A vertex is `row * width + column`, where `row` source tokens and `column` output tokens are consumed. An arc is the
edit between two vertices. The search pays a small charge for each edit, and earns a large reward for a gold one.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gecflow.metrics.m2.lattice import EditLattice
from gecflow.text.edits import Edit

Ends = tuple[int, int]  # an arc's origin and target


class Insertion(NamedTuple):
    """The ends of an arc within one row."""

    origin: int
    target: int


class GoldEdit(NamedTuple):
    start: int
    end: int
    replacements: tuple[str, ...]


class Tally(NamedTuple):
    """The counts along a path, and the first gold edit that a later arc may still match."""

    correct: int = 0
    proposed: int = 0
    next_gold: int = 0


class EditCounter(NamedTuple):
    """Counts the edits of a path against one annotator."""

    source: list[str]
    hypothesis: list[str]
    gold: Sequence[GoldEdit]
    ignore_whitespace_casing: bool

    def add(self, tally: Tally, origin: int, target: int) -> Tally:
        """Add one proposed edit. Gold is consumed in file order, and an edit filed under two tags counts twice."""
        edit = self.edit_between(origin, target)
        old, new = "".join(self.source[edit.start : edit.end]), edit.replacement.replace(" ", "")
        if self.ignore_whitespace_casing and old.lower() == new.lower():
            return tally
        hits = self.matches(edit, tally.next_gold)
        return Tally(tally.correct + len(hits), tally.proposed + 1, hits[-1] + 1 if hits else tally.next_gold)

    def edit_between(self, origin: int, target: int) -> Edit:
        width = len(self.hypothesis) + 1
        return Edit(origin // width, target // width, " ".join(self.hypothesis[origin % width : target % width]))

    def matches(self, edit: Edit, first: int) -> list[int]:
        """The indices of the gold edits, from `first` on, that accept this edit."""
        return [
            index
            for index, gold in enumerate(self.gold[first:], first)
            if (gold.start, gold.end) == (edit.start, edit.end) and edit.replacement in gold.replacements
        ]


class TracedTally(Tally):
    """Also keeps the path's edits. It equals the plain tally, so that a search merges the same paths."""

    right: tuple[tuple[int, Edit], ...] = ()  # each with the index of the gold edit that it matched
    wrong: tuple[Edit, ...] = ()


class EditTracer(EditCounter):
    """Counts as `EditCounter` does, in a `TracedTally`."""

    def add(self, tally: Tally, origin: int, target: int) -> TracedTally:
        edit, traced = self.edit_between(origin, target), TracedTally(*super().add(tally, origin, target))
        if isinstance(tally, TracedTally):
            traced.right, traced.wrong = tally.right, tally.wrong
        if traced.correct > tally.correct:
            traced.right += tuple((index, edit) for index in self.matches(edit, tally.next_gold))
        elif traced.proposed > tally.proposed:
            traced.wrong += (edit,)
        return traced


class GoldArcs:
    """The search seeks the `rewarded` arcs. An arc in `charges` pays that many, in place of one for each route."""

    def __init__(
        self,
        lattice: EditLattice,
        gold: Sequence[GoldEdit],
        ignore_whitespace_casing: bool,
        counting: type[EditCounter] = EditCounter,
    ) -> None:
        self.counter = counting(lattice.source, lattice.hypothesis, gold, ignore_whitespace_casing)
        self.rewarded: set[Ends] = set()
        self.charges: dict[Ends, int] = {}
        self._lattice = lattice
        self._gold_of = self._find_matches()
        rows_with_insertions = set()
        for arc in self._gold_of:
            first_row, last_row = (vertex // lattice.width for vertex in arc)
            if first_row == last_row:
                rows_with_insertions.add(first_row)
            else:
                self.rewarded.add(arc)
                self.charges[arc] = 0
        for row in rows_with_insertions:
            self._reward_insertions(row)

    def _find_matches(self) -> dict[Ends, list[int]]:
        """For each arc that spells a gold edit, the rising indices of the edits that it spells."""
        lattice, matches = self._lattice, defaultdict(list)
        for index, edit in enumerate(self.counter.gold):
            for words in map(str.split, set(edit.replacements)):
                for column in range(lattice.width - len(words)):
                    origin = edit.start * lattice.width + column
                    if origin in lattice.steps and lattice.hypothesis[column : column + len(words)] == words:
                        target = edit.end * lattice.width + column + len(words)
                        if lattice.has_arc(origin, target):
                            matches[origin, target].append(index)
        return dict(matches)

    def _reward_insertions(self, row: int) -> None:
        """Give each gold insertion at one position to one arc at most, or "the the" would earn "the" twice.

        Which arc gets it decides some counts, so this follows the official scorer. It tries the row's arcs from the
        two ends in turn, and charges each miss. After a hit the same end goes on with the arcs that adjoin the hit.
        All that it skips on the way are charged, even those that the other end has tried.
        """
        arcs = list(self._insertions_in(row))
        charges: Counter[Ends] = Counter()
        left, right = 0, len(arcs) - 1  # the next arc to try at each end
        unclaimed = range(len(self.counter.gold))  # a hit claims the gold edits from its own end up to it
        from_left = True
        while left <= right:
            from_left = from_left or left == right
            arc = arcs[left if from_left else right]
            left, right = (left + 1, right) if from_left else (left, right - 1)
            hits = [index for index in self._gold_of.get(arc, ()) if index in unclaimed]
            if not hits:
                charges[arc] += 1
                from_left = not from_left
                continue
            self.rewarded.add(arc)
            charges[arc] = 0
            if from_left:
                unclaimed = range(hits[0] + 1, unclaimed.stop)
                while left < len(arcs) and arcs[left].origin != arc.target:
                    charges[arcs[left]] += 1
                    left += 1
            else:
                unclaimed = range(unclaimed.start, hits[-1])
                while right >= 0 and arcs[right].target != arc.origin:
                    charges[arcs[right]] += 1
                    right -= 1
        routes = Counter[Ends](arcs)
        self.charges |= {arc: paid for arc, paid in charges.items() if paid != routes[arc] or arc in self.rewarded}

    def _insertions_in(self, row: int) -> Iterator[Insertion]:
        """All arcs within a row, in rising order, each once for every route."""
        steps, width = self._lattice.steps, self._lattice.width
        last = (row + 1) * width - 1
        for origin in range(row * width, last):
            if origin + 1 in steps.get(origin, ()):
                _, _, routes = steps[origin][origin + 1]
                yield from [Insertion(origin, origin + 1)] * len(routes)
                target = origin + 1
                while target < last and target + 1 in steps[target]:
                    target += 1
                    yield Insertion(origin, target)
