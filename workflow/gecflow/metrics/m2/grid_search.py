"""MaxMatch for a lattice that is too large to list, in time proportional to source tokens × output tokens.

The lattice is three masks over the grid of vertices, and the search takes a row at a time. It finds the path with
the most gold edits, then the fewest steps, then the fewest other edits. The official scorer, which does not finish
such sentences, may break ties otherwise.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gecflow.metrics.m2.lattice import Ends
from gecflow.metrics.m2.tally import GoldEdit

Costs = NDArray[np.int64]

_UNREACHED = 2**62


class GoldJumps(NamedTuple):
    """The arcs that spell one replacement of a gold edit."""

    first_row: int
    columns: NDArray[np.intp]  # where they begin
    length: int  # in output tokens


class EditGrid:
    """Vertex (row, column) has consumed `row` source and `column` output tokens."""

    def __init__(self, source: list[str], hypothesis: list[str], max_unchanged_words: int) -> None:
        self._source, self._hypothesis = source, hypothesis
        self._allowance = min(max_unchanged_words, len(source))
        self._rows, self._width = len(source) + 1, len(hypothesis) + 1
        numbers = {token: number for number, token in enumerate({*source, *hypothesis})}
        before, after = (np.array([numbers[token] for token in tokens], int) for tokens in (source, hypothesis))
        self._same = before[:, None] == after  # (rows - 1, width - 1)
        # Whether the step from each vertex lies on a cheapest alignment.
        self._delete = np.zeros((self._rows - 1, self._width), bool)
        self._insert = np.zeros((self._rows, self._width - 1), bool)
        self._pair = np.zeros_like(self._same)
        for substitution_cost in (1, 2):
            pair_costs = ~self._same * np.int8(substitution_cost)
            so_far = _distances(pair_costs)
            # A way to a vertex is part of a cheapest alignment if it costs the whole distance less what remains.
            allowed = so_far[-1, -1] - _distances(pair_costs[::-1, ::-1])[::-1, ::-1]
            self._delete |= so_far[:-1] + 1 == allowed[1:]
            self._insert |= so_far[:, :-1] + 1 == allowed[:, 1:]
            self._pair |= so_far[:-1, :-1] + pair_costs == allowed[1:, 1:]
        # A cost is one integer that orders paths. Its lowest digits hold the vertex at which the last arc began.
        self._charge = self._rows * self._width
        self._step = self._charge * 2 * self._rows
        self._reward = self._step * (self._rows + self._width)

    def best_edits(self, gold: Sequence[GoldEdit]) -> Iterator[Ends]:
        """The arcs of the cheapest path that change something, from left to right."""
        origins = self._best_costs(gold).ravel()
        path = [len(origins) - 1]
        while path[-1]:
            path.append(int(origins[path[-1]]) % self._charge)
        for origin, target in pairwise(reversed(path)):
            (start, first), (end, last) = divmod(origin, self._width), divmod(target, self._width)
            if self._source[start:end] != self._hypothesis[first:last]:
                yield origin, target

    def _best_costs(self, gold: Sequence[GoldEdit]) -> Costs:
        """The cost of the best whole arcs up to each vertex, as (rows, width)."""
        jumps_to: dict[int, list[list[GoldJumps]]] = {}
        for edit in gold:
            jumps_to.setdefault(edit.end, []).append(list(self._jumps(edit)))
        best = np.full((self._rows, self._width), _UNREACHED)
        best[0, 0] = 0
        # The cost of being inside an edit at this row, by the unchanged words that it holds: (allowance + 1, width).
        inside = np.full((self._allowance + 1, self._width), _UNREACHED)
        for row in range(self._rows):
            if row:
                inside = self._descend(best, inside, row)
            self._insert_words(best, inside, row)
            # One gold edit at a time, so that an insertion is earned only once. Insertions follow the others.
            for alternatives in sorted(jumps_to.get(row, ()), key=lambda jumps: jumps[0].first_row):
                departures = self._departures(best, alternatives[0].first_row)
                for _, columns, length in alternatives:
                    reached = columns[departures[columns] < _UNREACHED]
                    np.minimum.at(best[row], reached + length, departures[reached] - self._reward)
                self._insert_words(best, inside, row)
        return best

    def _descend(self, best: Costs, inside: Costs, row: int) -> Costs:
        """Consume one source token: fill in `best` for this row, and return its `inside`."""
        kept = self._pair[row - 1] & self._same[row - 1]
        replaced = self._pair[row - 1] & ~kept
        above = inside + self._step
        inside = np.where(self._delete[row - 1], above, _UNREACHED)
        np.minimum(inside[:, 1:], above[:, :-1], out=inside[:, 1:], where=replaced)
        np.minimum(inside[1:, 1:], above[:-1, :-1], out=inside[1:, 1:], where=kept)
        best[row] = inside.min(axis=0)
        np.minimum(best[row, 1:], self._departures(best, row - 1)[:-1] + self._step, out=best[row, 1:], where=kept)
        return inside

    def _insert_words(self, best: Costs, inside: Costs, row: int) -> None:
        """Let edits begin, grow to the right and end within a row. The reach doubles at each turn."""
        np.minimum(inside[0], self._departures(best, row) + self._charge, out=inside[0])
        reach, joined = 1, self._insert[row]  # whether `reach` insertions lead on from each column
        while joined.any():
            further = inside[:, reach:]
            np.minimum(further, inside[:, :-reach] + reach * self._step, out=further, where=joined)
            reach, joined = 2 * reach, joined[:-reach] & joined[reach:]
        np.minimum(best[row], inside.min(axis=0), out=best[row])
        np.minimum(inside[0], self._departures(best, row) + self._charge, out=inside[0])

    def _departures(self, best: Costs, row: int) -> Costs:
        """A row's costs, marked as the beginnings of new arcs."""
        costs = best[row] // self._charge * self._charge + np.arange(row * self._width, (row + 1) * self._width)
        return np.where(best[row] < _UNREACHED, costs, _UNREACHED)

    def _jumps(self, edit: GoldEdit) -> Iterator[GoldJumps]:
        for words in map(str.split, edit.replacements):
            spelled = [at for at in range(self._width - len(words)) if self._hypothesis[at : at + len(words)] == words]
            columns = np.array(spelled if words or edit.start < edit.end else [], np.intp)
            if columns.size:
                columns = columns[self._fewest_unchanged(edit, columns, len(words)) <= self._allowance]
            yield GoldJumps(edit.start, columns, len(words))

    def _fewest_unchanged(self, edit: GoldEdit, columns: NDArray[np.intp], length: int) -> NDArray[np.float64]:
        """For each column, the fewest unchanged words on a way across the edit's span and `length` output tokens."""
        fewest = {(edit.start, 0): np.zeros(len(columns))}  # by row and offset from the columns
        for row, offset in product(range(edit.start, edit.end + 1), range(length + 1)):
            at, ways = columns + offset, []
            if row > edit.start:
                ways.append(np.where(self._delete[row - 1, at], fewest[row - 1, offset], np.inf))
            if offset:
                ways.append(np.where(self._insert[row, at - 1], fewest[row, offset - 1], np.inf))
            if row > edit.start and offset:
                unchanged = fewest[row - 1, offset - 1] + self._same[row - 1, at - 1]
                ways.append(np.where(self._pair[row - 1, at - 1], unchanged, np.inf))
            if ways:
                fewest[row, offset] = np.min(ways, axis=0)
        return fewest[edit.end, length]


def _distances(pair_costs: NDArray[np.int8]) -> NDArray[np.int32]:
    """The edit distance between every two prefixes, from what it costs to pair each two tokens."""
    rows, width = (size + 1 for size in pair_costs.shape)
    columns = np.arange(width, dtype=np.int32)
    distances = np.empty((rows, width), np.int32)
    distances[0] = columns
    for row in range(1, rows):
        from_above = distances[row - 1] + 1
        np.minimum(from_above[1:], distances[row - 1, :-1] + pair_costs[row - 1], out=from_above[1:])
        distances[row] = np.minimum.accumulate(from_above - columns) + columns  # then any number of insertions
    return distances
