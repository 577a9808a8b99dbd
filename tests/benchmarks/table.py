"""Running comparisons side by side, and their table."""

import statistics
import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tests.benchmarks.timing import Timed, with_spread

RUNS = 3


class Row(NamedTuple):
    """Each side takes a run's number. A side that several rows share is run once for all of them."""

    model: str
    precision: str  # ours
    work: str
    rival: str
    baseline: Callable[[int], Timed]
    ours: Callable[[int], Timed]


def measure(rows, count):
    """Each side's runs. They take turns, so that a slow spell of the machine does not fall on one side alone."""
    runs = {side: [] for row in rows for side in (row.baseline, row.ours)}
    for run in range(count):
        print(f"run {run + 1} of {count}", file=sys.stderr)
        for side, timings in runs.items():
            timings.append(side(run))
    return runs


def table(rows, runs):
    yield "| Work | Model | Ours in | Baseline | Baseline, s | Ours, s | Ratio | Same output |"
    yield "|---|---|---|---|--:|--:|--:|--:|"
    for row in rows:
        sides = runs[row.baseline], runs[row.ours]
        seconds = [[run.seconds for run in side] for side in sides]
        figures = *map(with_spread, seconds), _ratio(*seconds), _agreement(*sides)
        cells = [row.work, row.model, row.precision, row.rival, *figures]
        yield f"| {' | '.join(cells)} |"


def _ratio(baseline, ours):
    return f"{statistics.median(baseline) / statistics.median(ours):.2f}×"


def _agreement(baseline, ours):
    """The share of equal outputs. Where one side has more, those count as different."""
    runs = [(theirs.outputs, own.outputs) for theirs, own in zip(baseline, ours, strict=True)]
    same = sum(sum(map(_is_same, *run)) for run in runs)
    return f"{same / sum(max(map(len, run)) for run in runs):.1%}"


def _is_same(first, second):
    if isinstance(first, np.ndarray):  # keys, to float16's rounding
        return first.shape == second.shape and np.allclose(first, second, rtol=2e-3, atol=2e-3)
    return first == second
