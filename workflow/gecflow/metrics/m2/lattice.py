"""The edit lattice of MaxMatch (Dahlmeier and Ng 2012): every cheapest alignment of a source and a hypothesis.

Think of a grid with a row for each source token and a column for each hypothesis token. A step down deletes a token,
a step to the right inserts one, and a diagonal step keeps or replaces one. The lattice has the steps that lie on a
cheapest alignment. An arc is one step, or several merged into one edit.
"""

import math
from collections.abc import Callable
from heapq import heappop, heappush

from rapidfuzz.distance import Indel, Levenshtein

# An arc is (steps, unchanged words, routes). The official scorer lists an arc again each time that it finds it, and
# charges for every entry, which decides between otherwise equal paths. We call those entries routes. A merged arc is
# found again whenever a shorter way turns up, and its route is that way's last vertex but one. A single step is found
# once for each of the two substitution costs under which it is cheapest, and its route is `SINGLE_STEP`.
Arc = tuple[int, int, tuple[int, ...]]
SINGLE_STEP = -1
# An arc's origin and target.
Ends = tuple[int, int]


class LatticeTooLargeError(Exception):
    """There are more vertices than were allowed."""


class EditLattice:
    """Vertex `row * width + column` has consumed `row` source and `column` hypothesis tokens.

    Every arc leads to a higher vertex. Arcs of several steps are quadratic in number, so they are made on demand.
    """

    def __init__(
        self, source: list[str], hypothesis: list[str], max_unchanged_words: int, max_vertices: float = math.inf
    ) -> None:
        self._max_vertices = max_vertices
        self.source = source
        self.hypothesis = hypothesis
        self.max_unchanged_words = min(max_unchanged_words, len(source))
        self.width = len(hypothesis) + 1
        self.end = len(source) * self.width + len(hypothesis)
        self.steps: dict[int, dict[int, Arc]] = {self.end: {}}
        self.arcs_made = 0
        self._arcs: dict[int, dict[int, Arc]] = {}
        # One character per token lets the bit-parallel string distances do the alignment.
        letters = {token: chr(index) for index, token in enumerate({*source, *hypothesis})}
        spelled = ["".join(letters[token] for token in tokens) for tokens in (source, hypothesis)]
        self._add_alignments(spelled[0], spelled[1], Levenshtein.distance, substitution_cost=1)
        self._add_alignments(spelled[0], spelled[1], Indel.distance, substitution_cost=2)
        self.vertices = sorted(self.steps)

    def arcs_from(self, origin: int) -> dict[int, Arc]:
        """Every edit or unchanged run that starts at `origin`, by its last vertex."""
        if origin not in self._arcs:
            self._arcs[origin] = self._merge_steps(origin, self.end)
            self.arcs_made += len(self._arcs[origin])
        return self._arcs[origin]

    def make_all_arcs(self, limit: int) -> bool:
        """Make every arc, unless there turn out to be more than `limit`."""
        for origin in self.vertices:
            self.arcs_from(origin)
            if self.arcs_made > limit:
                return False
        return True

    def has_arc(self, origin: int, target: int) -> bool:
        return origin in self.steps and target in self._merge_steps(origin, target)

    def _add_alignments(
        self, source: str, hypothesis: str, distance: Callable[[str, str], int], substitution_cost: int
    ) -> None:
        """Walk back from the end along every step that lies on a cheapest alignment."""
        width = self.width
        costs = {self.end: distance(source, hypothesis)}
        reached = {self.end}
        pending = [self.end]
        while pending:
            if len(self.steps) > self._max_vertices:
                raise LatticeTooLargeError
            vertex = pending.pop()
            row, column = divmod(vertex, width)
            entries = []
            if row and column:
                same = source[row - 1] == hypothesis[column - 1]
                entries.append((vertex - width - 1, 0 if same else substitution_cost, int(same)))
            if row:
                entries.append((vertex - width, 1, 0))
            if column:
                entries.append((vertex - 1, 1, 0))
            for previous, cost, unchanged in entries:
                if previous not in costs:
                    costs[previous] = distance(source[: previous // width], hypothesis[: previous % width])
                if costs[previous] + cost == costs[vertex]:
                    steps = self.steps.setdefault(previous, {})
                    steps[vertex] = (1, unchanged, (SINGLE_STEP, SINGLE_STEP) if vertex in steps else (SINGLE_STEP,))
                    if previous not in reached:
                        reached.add(previous)
                        pending.append(previous)

    def _merge_steps(self, origin: int, corner: int) -> dict[int, Arc]:
        """The arcs from `origin`, complete up to the row and column of `corner`.

        Only the first shortest way to a vertex is extended, even if another has fewer unchanged words.
        """
        steps, width, allowance = self.steps, self.width, self.max_unchanged_words
        last_column = corner % width
        arcs = dict(steps[origin])
        frontier = sorted(arcs)
        while frontier and (vertex := heappop(frontier)) < corner:
            if vertex % width > last_column:
                continue
            length, unchanged, _ = arcs[vertex]
            length += 1
            for target, step in steps[vertex].items():
                if unchanged + step[1] <= allowance:
                    known = arcs.get(target)
                    if known is None:
                        arcs[target] = (length, unchanged + step[1], (vertex,))
                        heappush(frontier, target)
                    elif length < known[0]:
                        arcs[target] = (length, unchanged + step[1], (*known[2], vertex))
        return arcs
