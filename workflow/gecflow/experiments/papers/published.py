"""The papers' figures, as tables to stand beside ours."""

from functools import cache
from pathlib import Path
from typing import Any

import yaml

from gecflow.results.table import Starred, Table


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


def published_scale() -> dict[str, str]:
    return dict(_published()["scale"])


@cache
def _published() -> Any:
    return yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
