"""Two searches for a lattice's cheapest path: the official scorer's, and a quicker one for large lattices.

A path's cost has three parts, each of which outweighs the next: a reward for each gold arc, the steps of the other
arcs, and a charge for each route of the other edits.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from gecflow.metrics.m2.gold_arcs import GoldArcs
from gecflow.metrics.m2.lattice import EditLattice, Ends
from gecflow.metrics.m2.tally import EditCounter, Tally

# A step costs as much as this many charges. The bounded search counts in charges, so its costs are exact integers.
_STEP = 1000
_REWARD = 10**12


class WholeSearch:
    """Bellman-Ford over every arc, with the official scorer's floating-point costs and its order of arcs.

    Rounding and order decide which of several equally good paths that scorer takes, and so they decide some counts.
    """

    def __init__(self, lattice: EditLattice) -> None:
        self._lattice = lattice
        routes = sorted(
            (via, origin, target, length, length != unchanged)
            for origin in lattice.vertices
            for target, (length, unchanged, vias) in lattice.arcs_from(origin).items()
            for via in vias
        )
        self._arcs: list[Ends] = []  # An arc is listed once for each of its routes.
        self._costs: dict[Ends, float] = {}
        is_dropped = False
        for _, origin, target, length, is_edit in routes:
            # The official scorer drops the arcs that span several words and change none. It removes them from the
            # list that it is walking, and so overlooks the entry after each one that it removes. That entry stays.
            is_dropped = not is_edit and length > 1 and not is_dropped
            if not is_dropped:
                arc = origin, target
                self._arcs.append(arc)
                self._costs[arc] = _charged(self._costs.get(arc, length), 1) if is_edit else length

    def best_edits(self, gold_arcs: GoldArcs) -> Iterator[Ends]:
        """The arcs of the cheapest path that change something, from left to right."""
        for origin, target in pairwise(self._cheapest_path(self._costs_with(gold_arcs))):
            length, unchanged, _ = self._lattice.arcs_from(origin)[target]
            if length != unchanged:
                yield origin, target

    def _costs_with(self, gold_arcs: GoldArcs) -> dict[Ends, float]:
        costs, reward = dict(self._costs), len(self._arcs)
        for arc in gold_arcs.charges.keys() & costs.keys():
            origin, target = arc
            length, _, _ = self._lattice.arcs_from(origin)[target]
            costs[arc] = _charged(-reward if arc in gold_arcs.rewarded else length, gold_arcs.charges[arc])
        return costs

    def _cheapest_path(self, costs: dict[Ends, float]) -> list[int]:
        arcs = [(*arc, costs[arc]) for arc in self._arcs]
        totals = dict.fromkeys(self._lattice.vertices, math.inf) | {0: 0.0}
        previous = {}
        has_improved = True
        while has_improved:
            has_improved = False
            for origin, target, cost in arcs:
                if totals[origin] + cost < totals[target]:
                    totals[target] = totals[origin] + cost
                    previous[target] = origin
                    has_improved = True
        path = [self._lattice.end]
        while path[-1] != 0:
            path.append(previous[path[-1]])
        return path[::-1]


def _charged(cost: float, charges: int) -> float:
    """The charges are added one at a time, since a product would round otherwise than the official scorer's sum."""
    for _ in range(charges):
        cost += 1 / _STEP
    return cost


class BoundedSearch:
    """Branch and bound, which makes the arcs of only those vertices that a cheapest path can visit.

    One pass from the end gives each vertex a lower bound on the cost that remains. A greedy path gives an upper bound
    on the whole cost. A vertex is left out if the cost of reaching it, plus its lower bound, exceeds that.
    """

    def __init__(self, lattice: EditLattice, gold_arcs: GoldArcs) -> None:
        self._lattice = lattice
        self._gold_arcs = gold_arcs
        self._bounds = self._lower_bounds()

    def best_tallies(self, counter: EditCounter, max_arcs: int) -> list[Tally]:
        """The tallies of all cheapest paths. Once `max_arcs` arcs are made, only the greedy path is followed on."""
        lattice, bounds = self._lattice, self._bounds
        greedy_path, upper_bound = self._greedy_path()
        totals = {0: 0}
        # For each vertex, the tallies of the cheapest ways to it. Of those that will count alike, one is enough.
        tallies = {0: {(0, 0, 0): Tally()}}
        for origin in lattice.vertices:
            if origin not in totals or (lattice.arcs_made > max_arcs and origin not in greedy_path):
                continue
            for target, cost, is_edit in self._arcs_from(origin):
                total = totals[origin] + cost
                if total + bounds[target] > upper_bound or total > totals.get(target, total):
                    continue
                if total != totals.get(target):
                    totals[target], tallies[target] = total, {}
                for before in tallies[origin].values():
                    tally = counter.add(before, origin, target) if is_edit else before
                    tallies[target].setdefault((tally.correct, tally.proposed, tally.next_gold), tally)
        return list(tallies[lattice.end].values())

    def rewards_unchanged_run(self) -> bool:
        """Whether a gold arc spans several words and changes none. Only `WholeSearch` knows if that arc is dropped."""
        lattice = self._lattice
        for origin, target in self._gold_arcs.rewarded:
            words = lattice.source[origin // lattice.width : target // lattice.width]
            if len(words) > 1 and words == lattice.hypothesis[origin % lattice.width : target % lattice.width]:
                return True
        return False

    def _greedy_path(self) -> tuple[set[int], int]:
        """The vertices and cost of one good path. It is nearly always a cheapest one, as the bounds are tight."""
        path, total, vertex = {0}, 0, 0
        while vertex != self._lattice.end:
            vertex, cost, _ = min(self._arcs_from(vertex), key=lambda arc: (arc[1] + self._bounds[arc[0]], -arc[0]))
            path.add(vertex)
            total += cost
        return path, total

    def _arcs_from(self, origin: int) -> Iterator[tuple[int, int, bool]]:
        """Each arc's target, its cost, and whether it is an edit."""
        charges, rewarded = self._gold_arcs.charges, self._gold_arcs.rewarded
        for target, (length, unchanged, routes) in self._lattice.arcs_from(origin).items():
            is_edit = length != unchanged
            if (origin, target) in charges:
                base = -_REWARD if (origin, target) in rewarded else length * _STEP
                yield target, base + charges[origin, target], is_edit
            else:
                yield target, length * _STEP + is_edit * len(routes), is_edit

    def _lower_bounds(self) -> dict[int, int]:
        """The cost from each vertex to the end if every edit paid a single charge. It needs only single steps."""
        lattice = self._lattice
        rewards = defaultdict(list)
        for origin, target in self._gold_arcs.rewarded:
            rewards[origin].append((target, self._gold_arcs.charges[origin, target] - _REWARD))
        states = lattice.max_unchanged_words + 1
        bounds = {lattice.end: 0}
        # inside[vertex][u] is the bound for a path in the middle of an edit, which has paid its charge already and
        # holds u unchanged words.
        inside = {lattice.end: [0] * states}
        for vertex in reversed(lattice.vertices[:-1]):
            ways = [cost + bounds[target] for target, cost in rewards.get(vertex, ())]  # Take a gold arc,
            after_step = []
            for target, (_, unchanged, _) in lattice.steps[vertex].items():
                if unchanged:
                    ways.append(_STEP + bounds[target])  # or keep a word,
                    # An edit takes in the unchanged word. One that has no room for it ends here.
                    after_step.append([*inside[target][1:], bounds[target]])
                else:
                    after_step.append(inside[target])
                ways.append(1 + _STEP + after_step[-1][0])  # or begin an edit with this step.
            bounds[vertex] = bound = min(ways)
            # An edit goes on with the cheapest step, or it ends here, which takes no step.
            inside[vertex] = [_STEP + cost for cost in map(min, [bound - _STEP] * states, *after_step)]
        return bounds
