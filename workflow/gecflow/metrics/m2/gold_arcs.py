"""What one annotator's edits do to the costs of a lattice's arcs.

An arc normally costs its steps, plus a tiny charge for each of its routes if it is an edit. An arc that spells a gold
edit earns a reward instead, which outweighs all other costs. Gold insertions need care, since several arcs can spell
the same one.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from gecflow.metrics.m2.lattice import EditLattice, Ends
from gecflow.metrics.m2.tally import GoldEdit


class GoldArcs:
    """`rewarded` has the arcs that earn the reward. An arc in `charges` pays that many, whatever its routes."""

    def __init__(self, lattice: EditLattice, gold: Sequence[GoldEdit]) -> None:
        self.rewarded: set[Ends] = set()
        self.charges: dict[Ends, int] = {}
        self._lattice, self._gold = lattice, gold
        self._spelled_by = self._find_spelling_arcs()
        rows_with_insertions = set()
        for origin, target in self._spelled_by:
            if origin // lattice.width == target // lattice.width:  # The arc consumes no source token.
                rows_with_insertions.add(origin // lattice.width)
            else:
                self.rewarded.add((origin, target))
                self.charges[origin, target] = 0
        for row in rows_with_insertions:
            self._reward_insertions(row)

    def _find_spelling_arcs(self) -> dict[Ends, list[int]]:
        """For each arc that spells gold edits, their indices in rising order."""
        lattice, spelled_by = self._lattice, defaultdict(list)
        for index, edit in enumerate(self._gold):
            for words in map(str.split, set(edit.replacements)):
                for column in range(lattice.width - len(words)):
                    origin = edit.start * lattice.width + column
                    if origin in lattice.steps and lattice.hypothesis[column : column + len(words)] == words:
                        target = edit.end * lattice.width + column + len(words)
                        if lattice.has_arc(origin, target):
                            spelled_by[origin, target].append(index)
        return dict(spelled_by)

    def _reward_insertions(self, row: int) -> None:
        """Give each gold insertion at one position to one arc at most, or "the the" would earn "the" twice.

        Which arc gets it decides some counts, so this follows the official scorer exactly. That sorts the row's arcs,
        and tries them from the left end and the right end in turn, until the two ends meet.

        - An arc that spells no unclaimed gold edit is charged, and the other end has the next turn.
        - An arc that spells one is rewarded. It claims that edit, and all gold edits between it and its own end.
          The same end then skips to an arc that adjoins the rewarded one, and has the next turn too.
        - Every skipped arc is charged, even if the other end has charged it already.
        """
        arcs = list(self._insertions_in(row))
        charges: Counter[Ends] = Counter()
        unclaimed = range(len(self._gold))
        left, right = 0, len(arcs) - 1  # The next arc to try at each end.
        from_left = True
        while left <= right:
            from_left = from_left or left == right
            origin, target = arc = arcs[left if from_left else right]
            left, right = (left + 1, right) if from_left else (left, right - 1)
            spelled = [index for index in self._spelled_by.get(arc, ()) if index in unclaimed]
            if not spelled:
                charges[arc] += 1
                from_left = not from_left
                continue
            self.rewarded.add(arc)
            charges[arc] = 0
            if from_left:
                unclaimed = range(spelled[0] + 1, unclaimed.stop)
                while left < len(arcs) and arcs[left][0] != target:
                    charges[arcs[left]] += 1
                    left += 1
            else:
                unclaimed = range(unclaimed.start, spelled[-1])
                while right >= 0 and arcs[right][1] != origin:
                    charges[arcs[right]] += 1
                    right -= 1
        # Most arcs were charged once for each route, which is their normal cost. Only the exceptions are kept.
        routes = Counter(arcs)
        self.charges |= {arc: paid for arc, paid in charges.items() if paid != routes[arc] or arc in self.rewarded}

    def _insertions_in(self, row: int) -> Iterator[Ends]:
        """All arcs within a row, in rising order, each once for every route."""
        steps, width = self._lattice.steps, self._lattice.width
        last = (row + 1) * width - 1
        for origin in range(row * width, last):
            if origin + 1 in steps.get(origin, ()):
                _, _, routes = steps[origin][origin + 1]
                yield from [(origin, origin + 1)] * len(routes)
                target = origin + 1
                while target < last and target + 1 in steps[target]:
                    target += 1
                    yield origin, target  # A longer insertion has only one route.
