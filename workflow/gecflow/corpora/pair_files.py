"""Files of sentence pairs: M2, or TSV of source and target."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from gecflow.corpora.m2 import iter_m2
from gecflow.corpora.pair import Pair
from gecflow.errors import GecflowError
from gecflow.files import iter_lines, write_lines

log = logging.getLogger(__name__)

_SOURCE_NAMES = {"source", "src", "original", "orig", "input", "incorrect", "erroneous", "error", "sentence", "text"}
_TARGET_NAMES = {"target", "tgt", "trg", "corrected", "correction", "correct", "cor", "output", "reference", "ref"}
# A cell as a spreadsheet quotes it. The csv module would also take the quotation mark that opens a tokenised
# sentence for one, and swallow rows up to the next; such marks stand apart from the words, and none is doubled.
_QUOTED_CELL = re.compile(r'"(?! (?!.*"")(?:.* )?"$)((?:[^"]|"")*+)"')


def iter_pairs(path: Path) -> Iterator[Pair]:
    """Stream the pairs of a TSV file, or of an M2 file as its first annotator corrected them."""
    if not _is_m2(path):
        yield from iter_tsv_pairs(path)
        return
    for sentence in iter_m2(path):
        yield Pair(sentence.source, sentence.corrected())


def iter_tsv_pairs(path: Path) -> Iterator[Pair]:
    """Stream `source TAB target` rows. Under a header row, the two columns are found by name."""
    columns, width = (0, 1), 2
    header_possible, title_line = True, 0
    for number, line in enumerate(iter_lines(path), start=1):
        if not line.strip():
            continue
        cells = [_read_cell(cell) for cell in line.split("\t")]
        if header_possible and (named := _named_columns(cells)):
            if title_line:
                raise GecflowError(f"{path}:{number}: text stands above this header row; delete that text")
            columns, width, header_possible = named, _filled_width(cells), False
            continue
        if len(cells) == 1:
            raise GecflowError(
                f"{path}:{number}: no tab; each row must be a source, a tab and its correction, on one line"
            )
        if len(cells) <= max(columns) or _filled_width(cells) > width:
            raise GecflowError(
                f"{path}:{number}: {_filled_width(cells)} columns where {width} are expected; "
                "remove stray tabs, or add a header row that names the `source` and `target` columns"
            )
        pair = Pair(cells[columns[0]], cells[columns[1]])
        # A spreadsheet saves a title as a row with an empty target, so a header may still follow one.
        header_possible = header_possible and not pair.target
        if header_possible and not title_line:
            title_line = number
        yield pair
    if title_line:
        log.warning(
            "%s:%d: read as a sentence that is deleted, since its target is empty; if it is a title, remove it",
            path,
            title_line,
        )


def write_pairs(path: Path, pairs: Iterable[Pair]) -> None:
    """Write a TSV file that `iter_pairs` reads back exactly."""
    write_lines(path, _rows(pairs))


def _rows(pairs: Iterable[Pair]) -> Iterator[str]:
    for index, pair in enumerate(pairs):
        # Only a first row that could be taken for a header or a title needs a real header above it.
        if index == 0 and (_named_columns(pair) or not pair.target):
            yield "source\ttarget"
        yield "\t".join(map(_write_cell, pair)) if any(pair) else '""\t""'


def _is_m2(path: Path) -> bool:
    first = next((line for line in iter_lines(path) if line.strip()), "")
    return path.suffix.lower() == ".m2" or (first.startswith("S ") and "\t" not in first.rstrip(" "))


def _named_columns(cells: Sequence[str]) -> tuple[int, int] | None:
    names = [re.sub(r"[ _-](text|sentence)$", "", cell.lower()) for cell in cells]
    sources = [index for index, name in enumerate(names) if name in _SOURCE_NAMES]
    targets = [index for index, name in enumerate(names) if name in _TARGET_NAMES]
    return (sources[0], targets[0]) if sources and targets else None


def _filled_width(cells: Sequence[str]) -> int:
    return max((index for index, cell in enumerate(cells, start=1) if cell), default=0)


def _read_cell(cell: str) -> str:
    if quoted := _QUOTED_CELL.fullmatch(cell.strip()):
        cell = quoted[1].replace('""', '"')
    return " ".join(cell.split())


def _write_cell(text: str) -> str:
    text = " ".join(text.split())
    if _QUOTED_CELL.fullmatch(text) or text.startswith("\ufeff"):
        return '"' + text.replace('"', '""') + '"'
    return text
