"""The paired bootstrap (Koehn 2004) over per-sentence statistics, with Holm's adjustment."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from gecflow.errors import GecflowError
from gecflow.metrics.formulas import Values
from gecflow.metrics.statistics import Statistics

log = logging.getLogger(__name__)

_RESAMPLES_PER_PRODUCT = 250
# A resample that ties with the observed difference must count, however its last bits were rounded.
_TIE_TOLERANCE = 1e-10


@dataclass(frozen=True)
class Comparison:
    """An observed difference, its 95% percentile interval, and its two-sided p-value."""

    delta: float
    ci: tuple[float, float]
    p_value: float

    @classmethod
    def from_resamples(cls, delta: float, resampled_deltas: Values) -> "Comparison":
        """For any contrast, such as a difference of differences, of values from `resampled`."""
        extreme = np.count_nonzero(np.abs(resampled_deltas - delta) >= abs(delta) - _TIE_TOLERANCE)
        low, high = np.percentile(resampled_deltas, [2.5, 97.5])
        return cls(float(delta), (float(low), float(high)), (int(extreme) + 1) / (len(resampled_deltas) + 1))


def paired_bootstrap(
    base: Statistics, system: Statistics, resamples: int = 10_000, seed: int = 0, quantity: str = "score"
) -> Comparison:
    """Test `system` minus `base`. For F-scores `quantity` may also be precision, recall, tp, fp or fn."""
    if (base.metric, len(base)) != (system.metric, len(system)):
        raise GecflowError(
            f"cannot pair {base.metric} on {len(base)} sentences with {system.metric} on {len(system)} sentences"
        )
    if base.signature != system.signature:
        log.warning("comparing scores with different signatures: %s and %s", base.signature, system.signature)
    deltas = resampled(system, resamples, seed, quantity) - resampled(base, resamples, seed, quantity)
    return Comparison.from_resamples(system.summary()[quantity] - base.summary()[quantity], deltas)


def resampled(statistics: Statistics, resamples: int = 10_000, seed: int = 0, quantity: str = "score") -> Values:
    """The quantity in each resample. Systems on one test set get the same sentences from the same seed."""
    summary = statistics.summary()
    if quantity not in summary:
        raise GecflowError(f"{statistics.metric} has no {quantity}; choose from {', '.join(summary)}")
    if resamples < 1:
        raise GecflowError(f"the number of resamples must be 1 or more, not {resamples}")
    if not 0 <= seed < 2**32:
        raise GecflowError(f"the seed must be from 0 to {2**32 - 1}, not {seed}")
    addends = statistics.addends()
    weights = _multiplicities(len(statistics), resamples, seed)
    blocks = np.split(weights, range(_RESAMPLES_PER_PRODUCT, resamples, _RESAMPLES_PER_PRODUCT))
    values = statistics.quantities(np.concatenate([block.astype(np.float64) @ addends for block in blocks]))[quantity]
    # Zero but for GLEU, whose averaged references score slightly off its 500 rounds.
    offset = summary[quantity] - statistics.quantities(addends.sum(axis=0))[quantity]
    return values + offset


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down adjustment for one family of tests, in the order given."""
    adjusted = [0.0] * len(p_values)
    floor = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[index] = floor = max(floor, min(1.0, (len(p_values) - rank) * p_values[index]))
    return adjusted


def stars(p_value: float) -> str:
    return "*" * sum(p_value < level for level in (0.05, 0.01, 0.001))


@lru_cache(maxsize=4)
def _multiplicities(sentences: int, resamples: int, seed: int) -> NDArray[np.uint8]:
    """How often each resample draws each sentence: about Poisson with mean 1, so a byte is ample."""
    # Unlike Generator, RandomState promises the same stream in every NumPy release.
    generator = np.random.RandomState(seed)
    weights = np.empty((resamples, sentences), np.uint8)
    for row in weights:
        row[:] = np.bincount(generator.randint(sentences, size=sentences), minlength=sentences)
    return weights
