"""One system's per-sentence numbers, from which every score and significance test follows."""

import json
import lzma
import random
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gecflow.errors import GecflowError
from gecflow.files import atomic_path
from gecflow.metrics import formulas
from gecflow.metrics.formulas import Values

FORMAT_VERSION = 1
GLEU_ROUNDS = 500
F_SCORES = ("m2", "errant")
_RATIO_SCALES = {"word-types": 1}  # any other ratio is a percentage

Integers = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Statistics:
    """Integers only, so that sums are exact on any machine, and no text of the corpus.

    `counts` has a row per sentence: (tp, fp, fn) for an F-score, (numerator, denominator) for an n-best metric, and for
    GLEU the ten numbers of `formulas.gleu` for each reference.
    """

    metric: str
    signature: str
    counts: Integers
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

    def summary(self) -> dict[str, Any]:
        """`score`, and for F-scores `precision`, `recall`, `tp`, `fp` and `fn`."""
        if self.metric == "gleu":
            draws = _reference_draws(*self.counts.shape[:2])
            totals = np.array([self.counts[np.arange(len(self)), draw].sum(axis=0) for draw in draws], np.float64)
            return {"score": float(formulas.gleu(totals).mean())}
        quantities = self.quantities(self.addends().sum(axis=0))
        return {name: int(value) if name in ("tp", "fp", "fn") else float(value) for name, value in quantities.items()}

    def addends(self) -> Values:
        """One row per sentence, to be summed for `quantities`.

        GLEU's are summed over the references, which scores the same as their average.
        """
        return (self.counts.sum(axis=1) if self.metric == "gleu" else self.counts).astype(np.float64)

    def quantities(self, totals: Values) -> dict[str, Values]:
        """What `summary` holds, for any number of sums of `addends`."""
        if self.metric in F_SCORES:
            return formulas.f_score(totals, self.beta)
        if self.metric == "gleu":
            return {"score": formulas.gleu(totals)}
        return {"score": _RATIO_SCALES.get(self.metric, 100) * formulas.divide(totals[..., 0], totals[..., 1], 0)}

    def for_tags(self, *tags: str) -> "Statistics":
        """ERRANT's per-sentence counts for these tags alone; zeros for a tag that never occurs."""
        if self.metric != "errant":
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
        """A summary for each of M (missing), R (replaced) and U (unnecessary)."""
        return {
            operation: self.for_tags(*(tag for tag in self.tags if tag[:1] == operation)).summary()
            for operation in sorted({tag[:1] for tag in self.tags})
        }


def save_statistics(path: Path, systems: Mapping[str, Statistics]) -> None:
    """Write xz-compressed JSON, with the systems sorted by name. Equal contents give equal bytes."""
    content = {"format": FORMAT_VERSION, "systems": {name: _encode(system) for name, system in systems.items()}}
    with atomic_path(path) as scratch:
        scratch.write_bytes(lzma.compress(json.dumps(content, sort_keys=True, separators=(",", ":")).encode()))


def load_statistics(path: Path) -> dict[str, Statistics]:
    try:
        content = json.loads(lzma.decompress(path.read_bytes()))
        if content["format"] != FORMAT_VERSION:
            raise GecflowError(
                f"{path}: statistics in format {content['format']}, but this gecflow reads format {FORMAT_VERSION}"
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
        name: np.array(value["columns"], np.int64).reshape(value["shape"], order="F")
        for name, value in encoded.items()
        if isinstance(value, dict)
    }
    decoded: dict[str, Any] = {**encoded, **arrays, "tags": tuple(encoded["tags"])}
    return Statistics(**decoded)


@lru_cache(maxsize=8)
def _reference_draws(sentences: int, references: int) -> Integers:
    """Each round's reference for each sentence, drawn as Python 2's `randint` drew for the published figures."""
    generators = (random.Random(101 * round_number) for round_number in range(GLEU_ROUNDS))
    uniform = np.array([[generator.random() for _ in range(sentences)] for generator in generators])
    return (uniform * references).astype(np.int64)
