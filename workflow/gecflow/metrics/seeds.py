"""The test of systems that were trained with several seeds: a t test over both the seeds and the sentences."""

from collections.abc import Hashable, Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from gecflow.errors import GecflowError
from gecflow.metrics.bootstrap import LEVEL, TIE_TOLERANCE, Comparison, check_paired, resampled_together
from gecflow.metrics.formulas import Values
from gecflow.metrics.statistics import Statistics


class Measure(NDArrayOperatorsMixin):
    """A quantity and how it varies: `measure[0]` is its value, and `measure[1:]` its values in the resamples.

    Arithmetic and NumPy's elementwise functions give a Measure again. It is not an array and has no length, so that
    `np.sum` of a list of them adds them as wholes and does not lose their seeds.
    """

    def __init__(self, values: Values, by_seed: Mapping[Hashable, Values]) -> None:
        self.values = values  # (1 + resamples,)
        # For each model with several seeds: the value with each of them, while any other model is at its mean.
        self.by_seed = by_seed

    def __getitem__(self, index: int | slice) -> Any:
        return self.values[index]

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **_: Any) -> Any:
        if method != "__call__":
            return NotImplemented
        operands = [one if isinstance(one, Measure) else Measure(np.atleast_1d(one), {}) for one in inputs]
        models = dict.fromkeys(model for one in operands for model in one.by_seed)
        by_seed = {model: ufunc(*(one.by_seed.get(model, one[0]) for one in operands)) for model in models}
        return Measure(ufunc(*(one.values for one in operands)), by_seed)


def measure(runs: Sequence[Statistics], model: Hashable, resamples: int, seed: int, quantity: str = "score") -> Measure:
    """The quantity's mean over a system's runs, one for each training seed.

    Systems with the same `model` come from the same weights, and must list their runs in the same order of seeds.
    """
    if not runs:
        raise GecflowError("a system needs at least one run")
    for run in runs[1:]:
        check_paired(runs[0], run)
    resampled = resampled_together(runs, resamples, seed, quantity).mean(axis=0)
    scores = [run.summary()[quantity] for run in runs]
    return Measure(np.append(fmean(scores), resampled), {model: np.array(scores, float)} if len(runs) > 1 else {})


def tested(difference: Measure) -> Comparison:
    """The interval and p-value of any arithmetic on measures. With single seeds this is the paired bootstrap."""
    delta = float(difference[0])
    if not difference.by_seed:
        return Comparison.from_resamples(delta, difference[1:])
    from scipy.special import stdtr, stdtrit  # Student's t distribution and its inverse; slow to import

    # For each model: the variance of the mean over its seeds, and that estimate's degrees of freedom.
    over_seeds = [(np.var(values, ddof=1) / len(values), len(values) - 1) for values in difference.by_seed.values()]
    variance = np.var(difference[1:]) + sum(part for part, _ in over_seeds)
    # Satterthwaite's approximation. The variance over sentences has so many degrees of freedom that it adds nothing.
    uncertainty = sum(part**2 / freedom for part, freedom in over_seeds)
    freedom = variance**2 / uncertainty if uncertainty else np.inf
    error = max(np.sqrt(variance), TIE_TOLERANCE)
    reach = float(stdtrit(freedom, 1 - LEVEL / 2) * error)
    return Comparison(delta, (delta - reach, delta + reach), float(2 * stdtr(freedom, -abs(delta) / error)))
