"""MaxMatch (Dahlmeier and Ng 2012): read a hypothesis as the edits that agree most with an annotator.

The same change can be cut into edits in many ways: "a cats" to "the cat" is one edit or two. MaxMatch takes the way
that is kindest to the system, in three steps.

1. lattice.py builds a graph in which each path is one way to cut the change, and each arc is one edit.
2. gold_arcs.py finds the arcs that spell the annotator's edits.
3. A search finds the path with the most of those arcs, then the fewest steps, then the fewest other edits.
   tally.py counts the edits on it.

The arcs are quadratic in the length of the change, so this module chooses among three searches by the lattice's size.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from gecflow.metrics.m2.gold_arcs import GoldArcs
from gecflow.metrics.m2.grid_search import EditGrid
from gecflow.metrics.m2.lattice import EditLattice, LatticeTooLargeError
from gecflow.metrics.m2.lattice_search import BoundedSearch, WholeSearch
from gecflow.metrics.m2.tally import EditCounter, GoldEdit, Tally

# A lattice with no more arcs than this is searched whole, as the official scorer searches it.
SMALL_LATTICE_ARCS = 2_000
# No more arcs than this are ever made. The official scorer needs minutes for one sentence of this size.
MAX_ARCS = 250_000
# Past either of these, as when an output loops, no lattice is built and the grid search is used.
MAX_VERTICES = 8_000
MAX_ADDED_TOKENS = 400


def best_tallies(
    source: list[str],
    hypothesis: list[str],
    annotations: Sequence[Sequence[GoldEdit]],
    max_unchanged_words: int,
    ignore_whitespace_casing: bool,
) -> list[Tally]:
    """The right and wrong edits of one sentence's best path, against each annotator in turn."""
    if source == hypothesis:
        return [Tally()] * len(annotations)
    counters = [EditCounter(source, hypothesis, gold, ignore_whitespace_casing) for gold in annotations]
    if len(hypothesis) - len(source) <= MAX_ADDED_TOKENS:
        with suppress(LatticeTooLargeError):
            return list(_search_lattice(EditLattice(source, hypothesis, max_unchanged_words, MAX_VERTICES), counters))
    grid = EditGrid(source, hypothesis, max_unchanged_words)
    return [counter.tally(grid.best_edits(counter.gold)) for counter in counters]


def _search_lattice(lattice: EditLattice, counters: Sequence[EditCounter]) -> Iterator[Tally]:
    """The bounded search is quick but cannot break ties as the official scorer does, so the whole search does that."""
    whole = WholeSearch(lattice) if lattice.make_all_arcs(SMALL_LATTICE_ARCS) else None
    for counter in counters:
        gold_arcs = GoldArcs(lattice, counter.gold)
        if whole is None:
            bounded = BoundedSearch(lattice, gold_arcs)
            tallies = bounded.best_tallies(counter, MAX_ARCS)
            all_agree = len({(tally.correct, tally.proposed) for tally in tallies}) == 1
            if (all_agree and not bounded.rewards_unchanged_run()) or not lattice.make_all_arcs(MAX_ARCS):
                # If the best paths disagree and the lattice is too large to settle that, the kindest one counts.
                yield min(tallies, key=lambda tally: (-tally.correct, tally.proposed))
                continue
            whole = WholeSearch(lattice)
        yield counter.tally(whole.best_edits(gold_arcs))
