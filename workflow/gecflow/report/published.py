"""The papers' figures, as tables to stand beside ours."""

from pathlib import Path

import yaml

from gecflow.report.table import Starred, Table


def published_tables(kind: str) -> list[Table]:
    entry = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes()).get(kind)
    if entry is None:
        return []
    rows = [
        dict(zip(entry["columns"], (Starred(*cell) if isinstance(cell, list) else cell for cell in row), strict=True))
        for row in entry["rows"]
    ]
    note = "Published figures, from the paper's own models and data. They were not measured here."
    return [Table(f"Published: {entry['source']}", rows, note, is_published=True)]
