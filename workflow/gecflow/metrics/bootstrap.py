"""The paired bootstrap (Koehn 2004) over per-sentence statistics, with Holm's adjustment."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from gecflow.errors import GecflowError
from gecflow.metrics.formulas import Values
from gecflow.metrics.statistics import Statistics

log = logging.getLogger(__name__)

MAX_RESAMPLES = 1_000_000
# A difference is significant if its p-value is below this, and intervals cover the rest.
LEVEL = 0.05
_STAR_LEVELS = (LEVEL, 0.01, 0.001)

# In resamples × sentences: how many draws are multiplied at a time, and how many are worth keeping for the next call.
_DRAWS_PER_PRODUCT = 2**20
_MAX_KEPT_DRAWS = 2**26
# The parts of a signature that may differ between comparable scores. The digest of the data covers the gold edits.
_INCIDENTAL_SETTINGS = ("gold", "gecflow", "as_is")
# A resample that ties with the observed difference must count, however its last bits were rounded.
TIE_TOLERANCE = 1e-10


@dataclass(frozen=True)
class Comparison:
    """An observed difference, its 95% interval and its two-sided p-value, which is below 0.05 if the interval
    excludes zero, and only then."""

    delta: float
    ci: tuple[float, float]
    p_value: float

    @classmethod
    def from_resamples(cls, delta: float, resampled_deltas: Values) -> "Comparison":
        """For any contrast, such as a difference of differences, of values from `resampled`."""
        errors = np.sort(np.abs(resampled_deltas - delta))[::-1]
        p_values = np.arange(1, len(errors) + 2) / (len(errors) + 1)  # by the number of errors as large as delta
        p_value = float(p_values[np.count_nonzero(errors >= abs(delta) - TIE_TOLERANCE)])
        # The interval reaches as far as the largest error that a significant delta must exceed.
        reach = errors[max(int(np.count_nonzero(p_values < LEVEL)) - 1, 0)]
        if p_value >= LEVEL:  # it matters only for a tie, or with too few resamples for any significance
            reach = max(reach, abs(delta))
        return cls(float(delta), (float(delta - reach), float(delta + reach)), p_value)


def paired_bootstrap(
    base: Statistics, system: Statistics, resamples: int = 10_000, seed: int = 0, quantity: str = "score"
) -> Comparison:
    """Test `system` minus `base`. For F-scores `quantity` may also be precision, recall, tp, fp or fn."""
    return paired_bootstraps(base, [system], resamples, seed, quantity)[0]


def paired_bootstraps(
    base: Statistics, systems: Sequence[Statistics], resamples: int = 10_000, seed: int = 0, quantity: str = "score"
) -> list[Comparison]:
    """`paired_bootstrap` for several systems, drawing the sentences only once."""
    for system in systems:
        check_paired(base, system)
    base_values, *system_values = resampled_together([base, *systems], resamples, seed, quantity)
    observed = base.summary()[quantity]
    return [
        Comparison.from_resamples(system.summary()[quantity] - observed, values - base_values)
        for system, values in zip(systems, system_values, strict=True)
    ]


def resampled(statistics: Statistics, resamples: int = 10_000, seed: int = 0, quantity: str = "score") -> Values:
    """The quantity in each resample. Systems on one test set get the same sentences from the same seed."""
    return resampled_together([statistics], resamples, seed, quantity)[0]


def resampled_together(systems: Sequence[Statistics], resamples: int, seed: int, quantity: str) -> Values:
    """`resampled` for systems of one test set, as (systems, resamples)."""
    check_resampling(resamples, seed)
    addends = [system.addends() for system in systems]
    offsets = [_offset(system, quantity) for system in systems]
    # Most sentences add nothing to the counts of one error type, and leaving them out saves most of the work.
    adding = np.flatnonzero(np.hstack(addends).any(axis=1))
    kept = adding if 2 * len(adding) < len(systems[0]) else slice(None)
    addends, blocks = [rows[kept] for rows in addends], []
    for multiplicities in _multiplicities(len(systems[0]), resamples, seed):
        weights = multiplicities[:, kept].astype(np.float64)  # (some resamples, sentences)
        blocks.append([one.quantities(weights @ rows)[quantity] for one, rows in zip(systems, addends, strict=True)])
    return np.concatenate(blocks, axis=1) + np.array(offsets)[:, None]


def check_resampling(resamples: int, seed: int) -> None:
    if not 1 <= resamples <= MAX_RESAMPLES:
        raise GecflowError(
            f"the number of resamples must be 1 or more, and at most {MAX_RESAMPLES:,}, not {resamples:,}"
        )
    if not 0 <= seed < 2**32:
        raise GecflowError(f"the seed must be from 0 to {2**32 - 1}, not {seed}")


def check_paired(base: Statistics, system: Statistics) -> None:
    """Refuse statistics that cannot be paired, and warn of those that were not scored alike."""
    if (base.metric, len(base)) != (system.metric, len(system)):
        raise GecflowError(
            f"cannot pair {base.metric} on {len(base)} sentences with {system.metric} on {len(system)} sentences"
        )
    if _decisive_parts(base.signature) != _decisive_parts(system.signature):
        log.warning("comparing scores with different signatures: %s and %s", base.signature, system.signature)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down adjustment for one family of tests, in the order given."""
    adjusted = [0.0] * len(p_values)
    floor = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[index] = floor = max(floor, min(1.0, (len(p_values) - rank) * p_values[index]))
    return adjusted


def resamples_for(tests: int, level: float = min(_STAR_LEVELS)) -> int:
    """So many that the smallest p-value, 1 / (resamples + 1), is still well below `level` after Holm's adjustment."""
    return round(2 * tests / level)


def stars(p_value: float) -> str:
    return "*" * sum(p_value < level for level in _STAR_LEVELS)


def _decisive_parts(signature: str) -> list[str]:
    return [part for part in signature.split("|") if part.partition(":")[0] not in _INCIDENTAL_SETTINGS]


def _offset(statistics: Statistics, quantity: str) -> float:
    """What centres the resamples on the score. It is zero unless that is more than a formula of sums, as GLEU is."""
    summary = statistics.summary()
    if quantity not in summary:
        raise GecflowError(f"{statistics.metric} has no {quantity}; choose from {', '.join(summary)}")
    return summary[quantity] - statistics.quantities(statistics.addends().sum(axis=0))[quantity]


def _multiplicities(sentences: int, resamples: int, seed: int) -> Iterable[NDArray[np.uint8]]:
    """How often each resample draws each sentence, in blocks of (some resamples, sentences)."""
    draw = _draw_and_keep if sentences * resamples <= _MAX_KEPT_DRAWS else _draw
    return draw(sentences, resamples, seed)


@lru_cache(maxsize=4)
def _draw_and_keep(sentences: int, resamples: int, seed: int) -> list[NDArray[np.uint8]]:
    return list(_draw(sentences, resamples, seed))


def _draw(sentences: int, resamples: int, seed: int) -> Iterator[NDArray[np.uint8]]:
    # Unlike Generator, RandomState promises the same stream in every NumPy release.
    generator = np.random.RandomState(seed)
    per_block = max(_DRAWS_PER_PRODUCT // sentences, 1)
    for start in range(0, resamples, per_block):
        # A sentence is drawn about once, so a byte is ample.
        block = np.empty((min(per_block, resamples - start), sentences), np.uint8)
        for row in block:
            row[:] = np.bincount(generator.randint(sentences, size=sentences), minlength=sentences)
        yield block
