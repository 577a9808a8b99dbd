"""A table, and its Markdown, CSV and LaTeX forms. Text stays text in each."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from gecflow.files import write_text
from gecflow.results.layout import TABLE_SUFFIXES, with_suffixes

Row = dict[str, Any]

# About as many as fit across a page, once the columns have their margins.
_LINE_CHARACTERS = 80
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "[": "{[}", "]": "{]}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "*": "{*}"}
    | {"λ": r"$\lambda$", "α": r"$\alpha$", "β": r"$\beta$", "Δ": r"$\Delta$", "−": "$-$", "×": r"$\times$"}
    | {"→": r"$\rightarrow$", "∅": r"$\emptyset$", "✓": r"$\surd$", "±": r"$\pm$"}
)


class PValue(float):
    def __str__(self) -> str:
        return "<0.0001" if self < 0.00005 else f"{self:.4f}"


class Quoted(float):
    """A published score, which is shown with no more decimals than it was given."""

    def __str__(self) -> str:
        return f"{self:g}"


@dataclass(frozen=True)
class Bounded:
    """A value with its 95% interval."""

    score: float
    low: float
    high: float


@dataclass(frozen=True)
class Starred:
    score: float
    stars: str
    spread: float | None = None
    is_best: bool = False


class Heading(NamedTuple):
    """A column's heading in two lines. Neighbours with the same group share the upper one."""

    group: str
    name: str


@dataclass
class Table:
    title: str
    rows: list[Row]
    note: str = ""
    is_published: bool = False
    # False for a digest of another table in the same file.
    in_csv: bool = True
    # For LaTeX, by column.
    headings: Mapping[str, Heading] = field(default_factory=dict)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.rows for column in row))

    def is_numeric(self, column: str) -> bool:
        return not any(isinstance(row.get(column), str) for row in self.rows)

    def texts(self, escape: Callable[[str], str] = str, star: str = "*", best: str = "{}") -> list[list[str]]:
        """The header and the rows, as text. `best` is the format of a score that is marked as the best."""

        def show(value: Any) -> str:
            if isinstance(value, Starred):
                score = best.format(show(value.score)) if value.is_best else show(value.score)
                spread = "" if value.spread is None else f" {escape('±')} {value.spread:.2f}"
                return score + spread + star * len(value.stars)
            if isinstance(value, Bounded):
                return escape(f"{value.score:z.2f} [{value.low:z.2f}, {value.high:z.2f}]")
            if isinstance(value, float):
                return escape(str(value)) if isinstance(value, PValue | Quoted) else f"{value:z.2f}"
            return "" if value is None else f"{value:,}" if isinstance(value, int) else escape(str(value))

        return [list(map(escape, self.columns)), *([show(row.get(name)) for name in self.columns] for row in self.rows)]

    def to_csv(self) -> str:
        """Numbers have six decimals, and no stars."""
        text = io.StringIO()
        writer = csv.DictWriter(text, self.columns, lineterminator="\n")
        writer.writerow({column: _csv_cell(column) for column in self.columns})
        writer.writerows({column: _csv_cell(value) for column, value in row.items()} for row in self.rows)
        return text.getvalue()

    def to_latex(self, label: str = "") -> str:
        """A whole `table*`, which needs the booktabs package."""
        return _latex(self, label or _slug(self.title))


def write_tables(
    stem: Path, tables: Sequence[Table], for_paper: Sequence[Table] = (), for_csv: Iterable[Row] = ()
) -> None:
    """Markdown and CSV hold all `tables`. LaTeX has a file for each, and before them for each of `for_paper`."""
    markdown, spreadsheet, latex = with_suffixes(stem, TABLE_SUFFIXES)
    write_text(markdown, "\n".join(map(to_markdown, tables)))
    _write_latex(latex, [*for_paper, *tables])
    rows = [
        {"origin": "published" if table.is_published else "measured", **row}
        for table in tables
        if table.in_csv
        for row in table.rows
    ]
    write_text(spreadsheet, Table("", [*rows, *({"origin": "measured", **row} for row in for_csv)]).to_csv())


def _write_latex(first: Path, tables: Sequence[Table]) -> None:
    """The first table is NAME.tex, and the others are numbered on in the folder latex/NAME/."""
    name, folder = first.stem, first.parent / "latex" / first.stem
    write_text(first, "".join(table.to_latex(name) for table in tables[:1]))
    for number, table in enumerate(tables[1:], 2):
        write_text(folder / f"{number}-{_slug(table.title)}.tex", table.to_latex(f"{name}-{number}"))


def _slug(title: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", title.lower())[:6])


def paragraph_to_markdown(text: str) -> str:
    """At the start of a line, more characters would begin a heading, a list or a link's definition."""
    return re.sub(r"^(?=[#+\-\[])|^\d+(?=[.)])", r"\g<0>\\", _escape_markdown(text)) + "\n"


def to_markdown(table: Table, titled: bool = True) -> str:
    header, *rows = table.texts(_escape_markdown, star="\\*")
    rule = ["--:" if table.is_numeric(column) else "---" for column in table.columns]
    body = "\n".join(f"| {' | '.join(cells)} |" for cells in [header, rule, *rows]) if rows else "No rows."
    title = f"### {_escape_markdown(table.title)}" if titled else ""
    return "\n\n".join(filter(None, [title, body, _escape_markdown(table.note)])) + "\n"


def _latex(table: Table, label: str) -> str:
    header, *rows = (" & ".join(cells) + r" \\" for cells in table.texts(_escape_latex, best=r"\textbf{{{}}}"))
    if table.headings:
        header = _grouped_header([table.headings.get(column, Heading("", column)) for column in table.columns])
    elif len("".join(table.columns)) > _LINE_CHARACTERS:
        header = _wrapped_header(table)
    widths = {column: max(len(str(row.get(column, ""))) for row in table.rows) for column in table.columns}
    alignment = "".join(
        "r" if table.is_numeric(column) else "l" if widths[column] < 50 else r"p{0.3\linewidth}" for column in widths
    )
    caption = " ".join(f"{table.title}. {table.note}".split()).translate(_LATEX)
    is_wide = max((len("".join(cells)) for cells in table.texts()[1:]), default=0) > _LINE_CHARACTERS
    size = [r"\centering\footnotesize" if is_wide else r"\centering\small"]
    size += [r"\setlength{\tabcolsep}{3pt}"] if is_wide or len(table.columns) > 7 else []
    tabular = [rf"\begin{{tabular}}{{{alignment or 'l'}}}", r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
    lines = [r"\begin{table*}", *size, *tabular, r"\end{tabular}", rf"\caption{{{caption}}}"]
    return "\n".join([*lines, rf"\label{{tab:{label}}}", r"\end{table*}", ""])


def _wrapped_header(table: Table) -> str:
    """Long names over columns of numbers, such as systems', would push the table off the page."""
    share = 0.8 / len(table.columns)
    cells = [
        rf"\parbox[b]{{{share:.3f}\linewidth}}{{\raggedleft\hspace{{0pt}}{_escape_latex(column)}}}"
        if table.is_numeric(column) and len(column) > _LINE_CHARACTERS * share
        else _escape_latex(column)
        for column in table.columns
    ]
    return " & ".join(cells) + r" \\"


def _grouped_header(headings: list[Heading]) -> str:
    spans, rules, first = [], [], 1
    for group, members in groupby(headings, lambda heading: heading.group):
        width = len(list(members))
        spans.append(rf"\multicolumn{{{width}}}{{c}}{{{_escape_latex(group)}}}")
        rules += [rf"\cmidrule(lr){{{first}-{first + width - 1}}}"] if group else []
        first += width
    names = " & ".join(_escape_latex(heading.name) for heading in headings)
    return "\n".join([" & ".join(spans) + r" \\", " ".join(rules), names + r" \\"])


def _escape_latex(text: str) -> str:
    return text.translate(_LATEX)


def _escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_<>|&~$]|\](?=[(\[]))", r"\\\1", " ".join(text.split()))


def _csv_cell(value: Any) -> Any:
    if isinstance(value, Starred | Bounded):
        value = value.score
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"  # or a spreadsheet would run it as a formula
    return round(float(value), 6) if isinstance(value, float) else value


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
