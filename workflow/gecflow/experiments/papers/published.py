"""The papers' figures, as tables to stand beside ours."""

from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from gecflow.results.table import Starred, Table

PAPERS = (
    "The K claims are those of Vasselli and Watanabe (BEA 2023), A Closer Look at k-Nearest Neighbors Grammatical "
    "Error Correction. The D claims are those of Hotate, Kaneko and Komachi (COLING 2020), Generating Diverse "
    "Corrections with Local Beam Search for Grammatical Error Correction."
)


def published_tables(kind: str) -> list[Table]:
    entry = _published().get(kind)
    if entry is None:
        return []
    rows = [
        dict(zip(entry["columns"], (Starred(*cell) if isinstance(cell, list) else cell for cell in row), strict=True))
        for row in entry["rows"]
    ]
    note = "Published figures, from the paper's own models and data. They were not measured here."
    if any(isinstance(value, Starred) for row in rows for value in row.values()):
        note += " The stars are the paper's own."
    return [Table(f"Published: {entry['source']}", rows, note, is_published=True)]


def published_by_store_size(corpus: str, metric: str) -> dict[str, dict[int, float]]:
    """The kNN paper's scores on that whole corpus, by model and by pairs in a synthetic store. Plain search has 0."""
    table, sizes = _published()["main"], _published()["store-pairs"]
    scores: dict[str, dict[int, float]] = {}
    if column := _published()["baseline"]["columns"].get(f"{corpus} {metric}"):
        for row in table["rows"]:
            if row[1] in sizes:
                cell = row[table["columns"].index(column)]
                scores.setdefault(row[0], {})[sizes[row[1]]] = cell[0] if isinstance(cell, list) else cell
    return scores


def published_scores(corpus: str, metric: str) -> dict[str, float]:
    """On that whole corpus: the kNN paper's models without a datastore, and then more recent systems."""
    plain = {model: by_size[0] for model, by_size in published_by_store_size(corpus, metric).items()}
    return plain | _published()["recent"].get(f"{corpus} {metric}", {})


def published_note(systems: Collection[str]) -> str:
    """What those of `published_scores` are."""
    notes = (group["note"] for group in _published()["notes"] if any(name in systems for name in group["systems"]))
    return " ".join(["Published rows are quoted, and were not measured here.", *notes])


def published_scale() -> dict[str, str]:
    return dict(_published()["scale"])


@cache
def _published() -> Any:
    return yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
