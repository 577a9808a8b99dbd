"""The multi-bootstrap (Sellam et al. 2022): resampling a system's training seeds as well as the sentences."""

import hashlib
from collections.abc import Sequence

import numpy as np

from gecflow.errors import GecflowError
from gecflow.metrics.bootstrap import check_paired, resampled_together
from gecflow.metrics.formulas import Values
from gecflow.metrics.statistics import Statistics


def resampled_over_seeds(
    runs: Sequence[Statistics], resamples: int = 10_000, seed: int = 0, quantity: str = "score", weights: str = ""
) -> Values:
    """The quantity's mean over a system's runs, one for each training seed, in each resample.

    A resample has the sentences that `resampled` draws from `seed`, and draws as many runs as there are, with
    replacement. Systems with the same name for their `weights` share that draw, so they must list their runs in the
    same order of seeds. Other names draw apart.
    """
    if not runs:
        raise GecflowError("a system needs at least one run")
    for run in runs[1:]:
        check_paired(runs[0], run)
    values = resampled_together(runs, resamples, seed, quantity)  # (runs, resamples)
    generator = np.random.RandomState([seed, *hashlib.sha256(weights.encode()).digest()])
    drawn = generator.randint(len(runs), size=values.shape)
    return np.take_along_axis(values, drawn, axis=0).mean(axis=0)
