"""A table, and its Markdown, CSV and LaTeX forms. Text stays text in each."""

import csv
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gecflow.files import atomic_path, write_text
from gecflow.study.layout import TABLE_SUFFIXES, with_suffixes

Row = dict[str, Any]

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "[": "{[}", "]": "{]}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "*": "{*}"}
    | {"λ": r"$\lambda$", "α": r"$\alpha$", "β": r"$\beta$", "Δ": r"$\Delta$", "−": "$-$", "×": r"$\times$"}
    | {"→": r"$\rightarrow$", "∅": r"$\emptyset$", "✓": r"$\surd$"}
)


class PValue(float):
    pass


@dataclass(frozen=True)
class Starred:
    score: float
    stars: str


@dataclass
class Table:
    title: str
    rows: list[Row]
    note: str = ""
    is_published: bool = False
    # False for a digest of another table in the same file.
    in_csv: bool = True

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.rows for column in row))

    def is_numeric(self, column: str) -> bool:
        return not any(isinstance(row.get(column), str) for row in self.rows)

    def cells(self, escape: Callable[[str], str] = str, star: str = "*") -> list[list[str]]:
        """The header and the rows, as text."""

        def show(value: Any) -> str:
            if isinstance(value, Starred):
                return show(value.score) + star * len(value.stars)
            if isinstance(value, float):
                return f"{value:.4f}" if isinstance(value, PValue) else f"{value:z.2f}"
            return "" if value is None else f"{value:,}" if isinstance(value, int) else escape(value)

        return [list(map(escape, self.columns)), *([show(row.get(name)) for name in self.columns] for row in self.rows)]


def write_tables(stem: Path, tables: Sequence[Table]) -> None:
    markdown, spreadsheet, latex = with_suffixes(stem, TABLE_SUFFIXES)
    write_text(markdown, "\n".join(map(to_markdown, tables)))
    write_text(latex, "\n".join(map(to_latex, tables)))
    rows = [
        {"origin": "published" if table.is_published else "measured", **row}
        for table in tables
        if table.in_csv
        for row in table.rows
    ]
    with atomic_path(spreadsheet) as scratch, open(scratch, "w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, Table("", rows).columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows({column: _csv_cell(value) for column, value in row.items()} for row in rows)


def to_markdown(table: Table) -> str:
    header, *rows = table.cells(_escape_markdown, star="\\*")
    rule = ["--:" if table.is_numeric(column) else "---" for column in table.columns]
    body = "\n".join(f"| {' | '.join(cells)} |" for cells in [header, rule, *rows]) if rows else "No rows."
    return (
        "\n\n".join(filter(None, [f"### {_escape_markdown(table.title)}", body, _escape_markdown(table.note)])) + "\n"
    )


def to_latex(table: Table) -> str:
    """Needs the booktabs package."""
    header, *rows = (" & ".join(cells) + r" \\" for cells in table.cells(lambda text: text.translate(_LATEX)))
    widths = {column: max(len(str(row.get(column, ""))) for row in table.rows) for column in table.columns}
    alignment = "".join(
        "r" if table.is_numeric(column) else "l" if widths[column] < 50 else r"p{0.3\linewidth}" for column in widths
    )
    caption = f"{table.title}. {table.note}".strip().translate(_LATEX)
    tabular = [rf"\begin{{tabular}}{{{alignment or 'l'}}}", r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
    lines = [r"\begin{table*}", r"\centering\small", *tabular, r"\end{tabular}", rf"\caption{{{caption}}}"]
    return "\n".join([*lines, r"\end{table*}", ""])


def _escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_<>|&~$]|\](?=[(\[]))", r"\\\1", text)


def _csv_cell(value: Any) -> Any:
    if isinstance(value, Starred):
        value = value.score
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"  # or a spreadsheet would run it as a formula
    return round(float(value), 6) if isinstance(value, float) else value
