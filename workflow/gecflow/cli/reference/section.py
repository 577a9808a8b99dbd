"""One part of the reference page."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Section(NamedTuple):
    level: int
    title: str
    text: str
    # Each row has a cell for each heading, and ends with the description that its definition gives.
    rows: Sequence[dict[str, str]] = ()

    def markdown(self) -> str:
        parts = [f"{'#' * self.level} {self.title}", self.text]
        if self.rows:
            header, *lines = (_table_line(cells) for cells in [self.rows[0], *(row.values() for row in self.rows)])
            parts.append("\n".join([header, "|" + "---|" * len(self.rows[0]), *lines]))
        return "\n\n".join(filter(None, parts))


def link(text: str, title: str) -> str:
    """A link to the section with that title, by the anchor that GitHub gives it."""
    anchor = re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
    return f"[{text}](#{anchor})"


def _table_line(cells: Iterable[str]) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"
