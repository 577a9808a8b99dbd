"""MaxMatch (Dahlmeier and Ng 2012): read a hypothesis as the edits that agree most with an annotator.

The best path through the lattice has the most rewarded arcs, then the fewest steps, then the fewest charges. A small
lattice is searched whole, with ties falling as they do in the official scorer. A large one has too many arcs for that,
so a linear-time bound picks the few vertices that a best path can visit, and the whole lattice is searched only if
best paths disagree on the counts. A huge one, such as a looping output makes, is left to grid_search.py.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from gecflow.metrics.m2.gold_arcs import EditCounter, EditTracer, Ends, GoldArcs, GoldEdit, Tally, TracedTally
from gecflow.metrics.m2.grid_search import EditGrid
from gecflow.metrics.m2.lattice import EditLattice, LatticeTooLargeError

SMALL_LATTICE_ARCS = 2_000
# The official scorer needs minutes for one sentence of this size.
MAX_ARCS = 250_000
# Past either of these a lattice is huge. The insertions at one position are quadratic in the tokens that are added.
MAX_VERTICES = 8_000
MAX_ADDED_TOKENS = 400

_CHARGES_PER_STEP = 1000
_REWARD = 10**12


class Counts(NamedTuple):
    correct: int
    proposed: int
    gold: int


def count_edits(
    source: str,
    hypothesis: str,
    annotations: Sequence[Sequence[GoldEdit]],
    max_unchanged_words: int,
    ignore_whitespace_casing: bool,
) -> list[Counts]:
    """One sentence's counts against each annotator."""
    source_tokens, hypothesis_tokens = source.split(), hypothesis.split()
    if source_tokens == hypothesis_tokens:
        return [Counts(0, 0, len(gold)) for gold in annotations]
    counters = [EditCounter(source_tokens, hypothesis_tokens, gold, ignore_whitespace_casing) for gold in annotations]
    tallies = _best_tallies(source_tokens, hypothesis_tokens, counters, max_unchanged_words)
    return [Counts(best.correct, best.proposed, len(gold)) for best, gold in zip(tallies, annotations, strict=True)]


def trace_edits(
    source: str, hypothesis: str, gold: Sequence[GoldEdit], max_unchanged_words: int, ignore_whitespace_casing: bool
) -> TracedTally:
    """The edits that `count_edits` counts against one annotator."""
    if source.split() == hypothesis.split():
        return TracedTally()
    tracer = EditTracer(source.split(), hypothesis.split(), gold, ignore_whitespace_casing)
    (best,) = _best_tallies(tracer.source, tracer.hypothesis, [tracer], max_unchanged_words)
    return best if isinstance(best, TracedTally) else TracedTally()


def _best_tallies(
    source: list[str], hypothesis: list[str], counters: Sequence[EditCounter], max_unchanged_words: int
) -> Iterator[Tally]:
    if len(hypothesis) - len(source) <= MAX_ADDED_TOKENS:
        with suppress(LatticeTooLargeError):
            return _search_lattice(EditLattice(source, hypothesis, max_unchanged_words, MAX_VERTICES), counters)
    return map(EditGrid(source, hypothesis, max_unchanged_words).tally, counters)


def _search_lattice(lattice: EditLattice, counters: Sequence[EditCounter]) -> Iterator[Tally]:
    whole = _WholeSearch(lattice) if lattice.make_all_arcs(SMALL_LATTICE_ARCS) else None
    for counter in counters:
        gold_arcs = GoldArcs(lattice, counter.gold, counter.ignore_whitespace_casing, type(counter))
        if whole is None:
            bounded = _BoundedSearch(lattice, gold_arcs)
            tallies = bounded.tallies()
            settled = (
                len({(tally.correct, tally.proposed) for tally in tallies}) == 1 and not bounded.rewards_unchanged_run
            )
            if not settled and lattice.make_all_arcs(MAX_ARCS):
                whole = _WholeSearch(lattice)
        yield whole.tally(gold_arcs) if whole else min(tallies, key=lambda tally: (-tally.correct, tally.proposed))


class _WholeSearch:
    """Floating-point costs relaxed route by route, because rounding and order are what break the official ties."""

    def __init__(self, lattice: EditLattice) -> None:
        self._lattice = lattice
        routes = sorted(
            (via, origin, target, length, length == unchanged)
            for origin in lattice.vertices
            for target, (length, unchanged, vias) in lattice.arcs_from(origin).items()
            for via in vias
        )
        self._routes: list[Ends] = []
        self._costs: dict[Ends, float] = {}
        dropped = False
        for _, origin, target, length, is_unchanged in routes:
            # Runs of unchanged words are no edits and go, but officially never two in succession.
            dropped = is_unchanged and length > 1 and not dropped
            if not dropped:
                ends = origin, target
                self._routes.append(ends)
                self._costs[ends] = length if is_unchanged else _charged(self._costs.get(ends, length), 1)

    def tally(self, gold_arcs: GoldArcs) -> Tally:
        lattice = self._lattice
        costs = dict(self._costs)
        for ends in gold_arcs.charges.keys() & costs.keys():
            base = -len(self._routes) if ends in gold_arcs.rewarded else lattice.arcs_from(ends[0])[ends[1]][0]
            costs[ends] = _charged(base, gold_arcs.charges[ends])
        routes = [(*ends, costs[ends]) for ends in self._routes]
        totals = dict.fromkeys(lattice.vertices, math.inf) | {0: 0.0}
        previous = {}
        improved = True
        while improved:
            improved = False
            for origin, target, cost in routes:
                if totals[origin] + cost < totals[target]:
                    totals[target] = totals[origin] + cost
                    previous[target] = origin
                    improved = True
        path = [lattice.end]
        while path[-1]:
            path.append(previous[path[-1]])
        tally = Tally()
        for target in reversed(path[:-1]):
            length, unchanged, _ = lattice.arcs_from(previous[target])[target]
            if length != unchanged:
                tally = gold_arcs.counter.add(tally, previous[target], target)
        return tally


def _charged(cost: float, charges: int) -> float:
    for _ in range(charges):
        cost += 1 / _CHARGES_PER_STEP
    return cost


class _BoundedSearch:
    """Branch and bound in exact integer costs, which follows all best paths at once."""

    def __init__(self, lattice: EditLattice, gold_arcs: GoldArcs) -> None:
        self._lattice = lattice
        self._gold_arcs = gold_arcs
        # Whether such an arc exists at all depends on the whole lattice; see _WholeSearch.
        self.rewards_unchanged_run = any(self._is_unchanged_run(*ends) for ends in gold_arcs.rewarded)
        self._bounds = self._lower_bounds()

    def tallies(self) -> set[Tally]:
        """The tallies of all best paths, or of those met before the lattice grows past `MAX_ARCS`."""
        lattice, bounds = self._lattice, self._bounds
        greedy_path, ceiling = self._greedy_path()
        totals = {0: 0}
        tallies = {0: {Tally()}}
        for origin in lattice.vertices:
            if origin not in totals or (lattice.arcs_made > MAX_ARCS and origin not in greedy_path):
                continue
            for target, cost, is_edit in self._arcs(origin):
                total = totals[origin] + cost
                if total + bounds[target] > ceiling or total > totals.get(target, total):
                    continue
                if total != totals.get(target):
                    totals[target], tallies[target] = total, set()
                tallies[target].update(
                    self._gold_arcs.counter.add(tally, origin, target) if is_edit else tally
                    for tally in tallies[origin]
                )
        return tallies[lattice.end]

    def _greedy_path(self) -> tuple[set[int], int]:
        """The vertices and cost of one good path: nearly always a best one, as the bounds are nearly exact."""
        path, total, vertex = {0}, 0, 0
        while vertex != self._lattice.end:
            vertex, cost, _ = min(self._arcs(vertex), key=lambda arc: (arc[1] + self._bounds[arc[0]], -arc[0]))
            path.add(vertex)
            total += cost
        return path, total

    def _arcs(self, origin: int) -> Iterator[tuple[int, int, bool]]:
        """Target, cost, and whether the arc is an edit."""
        charges, rewarded = self._gold_arcs.charges, self._gold_arcs.rewarded
        for target, (length, unchanged, routes) in self._lattice.arcs_from(origin).items():
            is_edit = length != unchanged
            if (origin, target) in charges:
                base = -_REWARD if (origin, target) in rewarded else length * _CHARGES_PER_STEP
                yield target, base + charges[origin, target], is_edit
            else:
                yield target, length * _CHARGES_PER_STEP + is_edit * len(routes), is_edit

    def _lower_bounds(self) -> dict[int, int]:
        """The cost from each vertex to the end if any steps could be merged into an edit for a single charge."""
        lattice = self._lattice
        rewards = defaultdict(list)
        for origin, target in self._gold_arcs.rewarded:
            rewards[origin].append((target, self._gold_arcs.charges[origin, target] - _REWARD))
        allowances = lattice.max_unchanged_words + 1
        bounds = {lattice.end: 0}
        # Entry u is the bound for a path that is inside an edit which already holds u unchanged words.
        inside = {lattice.end: [0] * allowances}
        for vertex in reversed(lattice.vertices[:-1]):
            options = [cost + bounds[target] for target, cost in rewards.get(vertex, ())]
            onward = []
            for target, (_, unchanged, _) in lattice.steps[vertex].items():
                if unchanged:
                    options.append(bounds[target] + _CHARGES_PER_STEP)
                    onward.append([*inside[target][1:], bounds[target]])
                else:
                    onward.append(inside[target])
                options.append(onward[-1][0] + _CHARGES_PER_STEP + 1)
            bounds[vertex] = bound = min(options)
            onward.append([bound - _CHARGES_PER_STEP] * allowances)
            inside[vertex] = [cost + _CHARGES_PER_STEP for cost in map(min, *onward)]
        return bounds

    def _is_unchanged_run(self, origin: int, target: int) -> bool:
        lattice = self._lattice
        words = lattice.source[origin // lattice.width : target // lattice.width]
        return len(words) > 1 and words == lattice.hypothesis[origin % lattice.width : target % lattice.width]
