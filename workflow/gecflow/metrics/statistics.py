"""One system's per-sentence numbers, from which every score and significance test follows."""

import json
import logging
import lzma
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gecflow.errors import GecflowError
from gecflow.files import atomic_path
from gecflow.metrics import formulas
from gecflow.metrics.formulas import Values
from gecflow.metrics.registry import METRICS

log = logging.getLogger(__name__)

# Format 2 has the same layout. It marks files that a reader of format 1 would misread: those with fractional counts,
# or with a plug-in's.
FORMAT_VERSION = 2

Integers = NDArray[np.int64]
Counts = NDArray[Any]  # int64, whose sums are exact on any machine, or else float64


@dataclass(frozen=True, eq=False)
class Statistics:
    """Numbers only, and no text of the corpus.

    `counts` has a row per sentence, whose meaning the metric's class defines. Counts that belong to no registered
    metric and no plug-in are the numerator and denominator of a percentage.
    """

    metric: str
    signature: str
    counts: Counts
    beta: float = 0.5
    # F-scores: the annotator chosen for each sentence.
    annotators: Integers = field(default_factory=lambda: np.zeros(0, np.int64))
    # ERRANT: sparse rows of (sentence, index into `tags`, tp, fp, fn).
    tags: tuple[str, ...] = ()
    tag_counts: Integers = field(default_factory=lambda: np.zeros((0, 5), np.int64))

    def __len__(self) -> int:
        return len(self.counts)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Statistics) and _encode(self) == _encode(other)

    @property
    def settings(self) -> dict[str, str]:
        """The parts of the signature, by name."""
        return dict(part.partition(":")[::2] for part in self.signature.split("|")[1:])

    def summary(self) -> dict[str, Any]:
        """`score`, and for F-scores `precision`, `recall`, `tp`, `fp` and `fn`."""
        if scorer := self._scorer_class():
            quantities = self._checked(scorer.summarise(self.counts, self.beta), shape=())
        else:
            quantities = self.quantities(self.addends().sum(axis=0))
        whole = () if self.counts.dtype.kind == "f" else ("tp", "fp", "fn", "sum")
        return {
            name: int(value) if name in whole and value % 1 == 0 else float(value) for name, value in quantities.items()
        }

    def addends(self) -> Values:
        """(sentences, counts), to be summed for `quantities`."""
        scorer = self._scorer_class()
        return (scorer.addends(self.counts) if scorer else self.counts).astype(np.float64)

    def quantities(self, totals: Values) -> dict[str, Values]:
        """What `summary` holds, for any number of sums of `addends`: from (..., counts) to (...)."""
        if scorer := self._scorer_class():
            return self._checked(scorer.quantities(totals, self.beta), totals.shape[:-1])
        return formulas.ratio(totals)

    def for_tags(self, *tags: str) -> "Statistics":
        """ERRANT's per-sentence counts for these tags alone; zeros for a tag that never occurs."""
        if not getattr(self._scorer_class(), "has_tags", False):
            raise ValueError(f"{self.metric} has no counts by tag")
        wanted = [index for index, tag in enumerate(self.tags) if tag in tags]
        rows = self.tag_counts[np.isin(self.tag_counts[:, 1], wanted)]
        counts = np.zeros_like(self.counts)
        np.add.at(counts, rows[:, 0], rows[:, 2:])
        return Statistics(self.metric, self.signature, counts, self.beta, self.annotators, self.tags, rows)

    def by_tag(self) -> dict[str, dict[str, Any]]:
        """A summary for each ERRANT tag, such as M:DET."""
        return {tag: self.for_tags(tag).summary() for tag in self.tags}

    def by_operation(self) -> dict[str, dict[str, Any]]:
        """A summary for each of M (missing), R (replaced) and U (unnecessary), and in detection for UNK."""
        operations = {tag: tag if tag == "UNK" else tag[:1] for tag in self.tags}
        return {
            operation: self.for_tags(*(tag for tag in self.tags if operations[tag] == operation)).summary()
            for operation in sorted(set(operations.values()))
        }

    def _scorer_class(self) -> Any:
        """The class that has the formula, or None for a plain percentage."""
        counted_by = self.settings.get("plugin")
        if self.metric in METRICS:
            if counted_by and counted_by != METRICS.code_of(self.metric):
                _warn_of_other_code(self.metric, counted_by, METRICS.code_of(self.metric))
            return METRICS[self.metric]
        if counted_by or self.counts.shape[1:] != (2,):
            raise GecflowError(
                f"these statistics are of the metric {self.metric!r}, which is not loaded; "
                "name its file with --plugin, under plugins: in the study, or to gecflow.load_plugin"
            )
        return None

    def _checked(self, quantities: Any, shape: tuple[int, ...]) -> dict[str, Values]:
        if not isinstance(quantities, Mapping) or "score" not in quantities:
            raise METRICS.fault(self.metric, 'must give a dictionary of quantities that has "score"')
        for name, values in quantities.items():
            if np.shape(values) != shape:
                raise METRICS.fault(self.metric, f"gave a {name} of shape {np.shape(values)} in place of {shape}")
            if not np.isfinite(values).all():
                raise METRICS.fault(self.metric, f"gave a {name} that is not a finite number")
        return {"score": quantities["score"], **quantities}  # The score comes first.


def save_statistics(path: Path, systems: Mapping[str, Statistics]) -> None:
    """Write xz-compressed JSON, with the systems sorted by name. Equal contents give equal bytes."""
    needs_latest = any(system.counts.dtype.kind == "f" or "plugin" in system.settings for system in systems.values())
    encoded = {name: _encode(system) for name, system in systems.items()}
    content = {"format": FORMAT_VERSION if needs_latest else 1, "systems": encoded}
    with atomic_path(path) as scratch:
        scratch.write_bytes(lzma.compress(json.dumps(content, sort_keys=True, separators=(",", ":")).encode()))


def load_statistics(path: Path) -> dict[str, Statistics]:
    try:
        content = json.loads(lzma.decompress(path.read_bytes()))
        if content["format"] not in (1, FORMAT_VERSION):
            raise GecflowError(
                f"{path}: statistics in format {content['format']}, but this gecflow reads format 1 or 2"
            )
        return {name: _decode(system) for name, system in content["systems"].items()}
    except (lzma.LZMAError, ValueError, KeyError, TypeError, AttributeError):
        raise GecflowError(f"{path}: not a gecflow statistics file, or a damaged one") from None


def _encode(statistics: Statistics) -> dict[str, Any]:
    encoded = {item.name: getattr(statistics, item.name) for item in fields(statistics)}
    for name, value in encoded.items():
        if isinstance(value, np.ndarray):
            # Column by column, like numbers stand together and compress better.
            encoded[name] = {"shape": value.shape, "columns": value.ravel(order="F").tolist()}
    return encoded


def _decode(encoded: dict[str, Any]) -> Statistics:
    arrays = {
        name: _array(value["columns"]).reshape(value["shape"], order="F")
        for name, value in encoded.items()
        if isinstance(value, dict)
    }
    decoded: dict[str, Any] = {**encoded, **arrays, "tags": tuple(encoded["tags"])}
    return Statistics(**decoded)


def _array(numbers: list[float]) -> Counts:
    return np.array(numbers, np.float64 if float in set(map(type, numbers)) else np.int64)


@cache  # Once, and not for every system and resample.
def _warn_of_other_code(metric: str, counted_by: str, scored_by: str | None) -> None:
    log.warning(
        "statistics of %s were counted by another version of its plug-in (%s) than now scores them (%s); "
        "score the outputs again if the counts have changed their meaning",
        metric,
        counted_by,
        scored_by or "gecflow's own",
    )
