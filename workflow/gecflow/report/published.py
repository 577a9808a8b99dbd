"""The papers' figures, as tables to stand beside ours."""

from functools import cache
from pathlib import Path
from typing import Any

import yaml

from gecflow.report.table import Starred, Table


def published_tables(kind: str) -> list[Table]:
    entry = _published().get(kind)
    if entry is None:
        return []
    rows = [
        dict(zip(entry["columns"], (Starred(*cell) if isinstance(cell, list) else cell for cell in row), strict=True))
        for row in entry["rows"]
    ]
    note = "Published figures, from the paper's own models and data. They were not measured here."
    return [Table(f"Published: {entry['source']}", rows, note, is_published=True)]


def published_baseline(corpus: str, metric: str) -> tuple[str, float] | None:
    """The model to beat and its score, if the kNN paper has one for that whole corpus."""
    table, baseline = _published()["main"], _published()["baseline"]
    if column := baseline["columns"].get(f"{corpus} {metric}"):
        row = next(row for row in table["rows"] if row[:2] == [baseline["model"], "plain"])
        return baseline["model"], row[table["columns"].index(column)]
    return None


def published_scale() -> dict[str, str]:
    return dict(_published()["scale"])


@cache
def _published() -> Any:
    return yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
