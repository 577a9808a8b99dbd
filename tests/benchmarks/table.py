"""Running comparisons side by side, and their table."""

import statistics
import sys
from collections.abc import Callable
from typing import NamedTuple

from tests.benchmarks.timing import Timed, with_spread

RUNS = 3


class Row(NamedTuple):
    """Each side takes a run's number. A side that several rows share is run once for all of them."""

    model: str
    precision: str  # ours
    work: str
    rival: str
    baseline: Callable[[int], Timed] | None
    ours: Callable[[int], Timed]
    is_slow: bool = False  # so that its baseline runs only once


def measure(rows, count):
    """Each side's runs. They take turns, so that a slow spell of the machine does not fall on one side alone."""
    runs = {side: [] for row in rows for side in (row.baseline, row.ours) if side}
    slow = {row.baseline for row in rows if row.is_slow}
    for run in range(count):
        print(f"run {run + 1} of {count}", file=sys.stderr)
        for side, timings in runs.items():
            if not (run and side in slow):
                timings.append(side(run))
    return runs


def table(rows, runs):
    yield "| Work | Model | Ours in | Baseline | Baseline, s | Ours, s | Ratio | Same output |"
    yield "|---|---|---|---|--:|--:|--:|--:|"
    for row in rows:
        ours = [run.seconds for run in runs[row.ours]]
        figures = "", with_spread(ours), "", ""
        if row.baseline:
            theirs = [run.seconds for run in runs[row.baseline]]
            same = _agreement(runs[row.baseline][0].outputs, runs[row.ours][0].outputs)
            figures = with_spread(theirs), with_spread(ours), _ratio(theirs, ours), same
        cells = [row.work, row.model, row.precision, row.rival, *figures]
        yield f"| {' | '.join(cells)} |"


def _ratio(baseline, ours):
    return f"{statistics.median(baseline) / statistics.median(ours):.2f}×"


def _agreement(baseline, ours):
    """The share of equal sentences. Keys in two precisions are never equal, so they get no figure."""
    return f"{statistics.mean(map(str.__eq__, baseline, ours)):.1%}" if isinstance(ours[0], str) else ""
