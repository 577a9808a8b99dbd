"""Files of sentence pairs: M2, or a table with a source and one or more references in each row."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from gecflow.corpora.pair_columns import (
    HOW_TO_NAME,
    ColumnChoice,
    Columns,
    chosen_columns,
    has_header_words,
    has_known_names,
    hold_pairs,
    holds_labels,
    listed,
    may_be_header,
    named_columns,
    texts_of,
    unknown_names_error,
)
from gecflow.corpora.pair_warnings import warn_of_form, warning_of_blanks
from gecflow.corpora.tables import OTHER_FILES, QUOTED_CELL, SAMPLE_ROWS, Row, extension, first_line, open_table
from gecflow.errors import GecflowError
from gecflow.files import write_lines
from gecflow.text import tokenising
from gecflow.text.m2 import iter_m2
from gecflow.text.pair import CorpusSentence, Pair

log = logging.getLogger(__name__)

_PRINTED_LIST = re.compile(r"""\[['"].*['"]\]""")
_HEADER = "source\ttarget"
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")


def iter_pairs(
    path: Path | str, columns: ColumnChoice | None = None, *, tokenize: bool = False, quiet: bool = False
) -> Iterator[Pair]:
    """Stream a table's pairs, one for each distinct reference, or an M2 file's as its first annotator corrected them.

    `columns` has the source's column and then the references', by name or by number from 1. With `tokenize` the file
    is prose. `quiet` leaves out the warnings, for a file that has been read before or that gecflow wrote.
    """
    path = Path(path)
    if not _is_m2(path):
        records = iter_table_records(path, columns, is_prose=tokenize, quiet=quiet)
    elif columns:
        raise GecflowError(f"{path}: an M2 file has no columns to name")
    else:
        records = (CorpusSentence(sentence.source, (sentence.corrected(),)) for sentence in iter_m2(path))
    for source, references in records:
        for target in dict.fromkeys(references):
            yield Pair(*map(tokenising.tokenize, (source, target))) if tokenize else Pair(source, target)


def iter_table_records(
    path: Path, choice: ColumnChoice | None = None, *, is_prose: bool = False, quiet: bool = False
) -> Iterator[CorpusSentence]:
    """Stream a table's rows as they stand, single-spaced. `is_prose` says that the caller will tokenise them."""
    if isinstance(choice, str):
        raise TypeError("columns takes a list, such as ['source', 'target'], not one string")
    rows, names, separator = open_table(path)
    sample = list(islice(rows, SAMPLE_ROWS))
    if not sample:
        return
    if names is None and _starts_with_header(path, sample, choice):
        names = sample[0].cells
        # Files that were joined end to end repeat their header.
        sample, rows = [row for row in sample if row.cells != names], (row for row in rows if row.cells != names)
    width = _width(sample) if names is None else _filled_width(names)

    def check_shape(row: Row, needed: int = 2) -> None:
        if separator:
            _check_cell_count(path, row, needed, width, separator)

    for row in sample:
        check_shape(row)
    if choice:
        columns = chosen_columns(path, choice, names or sample[0].cells, width)
    elif names is not None:
        columns = named_columns(path, names, sample, quiet)
    else:
        columns = _unnamed_columns(path, sample, width, quiet)
    _refuse_labels(path, sample, columns)

    def numbered_records() -> Iterator[tuple[int, CorpusSentence]]:
        for row in chain(sample, rows):
            check_shape(row, needed=max(columns.source, columns.references[0]) + 1)
            yield row.line, _record(path, row, columns)

    if quiet:
        yield from (record for _, record in numbered_records())
        return
    warn_of_form(path, [_record(path, row, columns) for row in sample], is_prose)
    if unlike := [place for place in columns.references if not hold_pairs(sample, columns.source, place)]:
        log.warning(
            "%s: column %d hardly resembles column %d; check that the rows are in step and that it holds corrections",
            *(path, unlike[0] + 1, columns.source + 1),
        )
    yield from warning_of_blanks([path], numbered_records())


def write_pairs(path: Path, pairs: Iterable[Pair]) -> None:
    """Write a TSV file that `iter_pairs` reads back exactly."""
    write_lines(path, _lines(iter(pairs)))


def _is_m2(path: Path) -> bool:
    if extension(path) in (".m2", ".parquet", *OTHER_FILES):
        return extension(path) == ".m2"
    first = first_line(path)
    return first.startswith("S ") and "\t" not in first and not (extension(path) == ".csv" and "," in first)


def _starts_with_header(path: Path, sample: Sequence[Row], choice: ColumnChoice | None) -> bool:
    # A spreadsheet saves a title as a row with an empty target, so a header may still follow one.
    row = next((row for row in sample if any(row.cells[1:])), sample[0])
    if has_known_names(row.cells) and row is not sample[0]:
        raise GecflowError(f"{path}:{row.line}: text stands above this header row; delete that text")
    first = sample[0].cells
    return has_known_names(first) or has_header_words(first) or any(isinstance(name, str) for name in choice or ())


def _width(sample: Sequence[Row]) -> int:
    """Without a header: as many columns as the first row has, less those that are empty throughout."""
    return max(2, *(_filled_width(row.cells) for row in sample if len(row.cells) == len(sample[0].cells)))


def _filled_width(cells: Sequence[str]) -> int:
    return max((index for index, cell in enumerate(cells, start=1) if cell), default=0)


def _check_cell_count(path: Path, row: Row, needed: int, width: int, separator: str) -> None:
    if len(row.cells) == 1:
        raise GecflowError(
            f"{path}:{row.line}: no {separator}; each row must be a source, a {separator} and its correction, on one "
            "line. A file named .csv is separated by commas, and one named .tsv by tabs"
        )
    if len(row.cells) < needed or (len(row.cells) > width and _filled_width(row.cells) > width):
        raise GecflowError(
            f"{path}:{row.line}: {_filled_width(row.cells)} columns where {width} are expected; remove or quote "
            f"stray {separator}s, or add a header row that names the `source` and `target` columns"
        )


def _unnamed_columns(path: Path, sample: Sequence[Row], width: int, quiet: bool) -> Columns:
    """The first column that is not empty is the source, and each further one must hold corrections of it."""
    first = sample[0]
    filled = [place for place in range(width) if any(any(texts_of(row, place)) for row in sample)]
    if len(filled) < 2:
        side = "correction" if filled == [0] else "source"
        raise GecflowError(f"{path}: not sentence pairs: the {side} is empty in each of the first rows")
    source, *references = filled
    for place in references:
        if hold_pairs(sample, source, place):
            continue
        if len(sample) > 1 and width > 2 and may_be_header(sample):
            raise unknown_names_error(path, first.cells)
        raise GecflowError(
            f"{path}: not sentence pairs: column {place + 1} does not hold corrections of column {source + 1}, as in "
            f"{listed(sample[-1].cells[:width])}; if the pairs are in other columns, {HOW_TO_NAME}"
        )
    if may_be_header(sample) and not quiet:
        log.warning(
            "%s:%d: read as a sentence and its correction; if this is a header, %s\n    its cells are %s",
            *(path, first.line, HOW_TO_NAME, listed(first.cells[:width])),
        )
    return Columns(source, references)


def _refuse_labels(path: Path, sample: Sequence[Row], columns: Columns) -> None:
    """Whatever the columns are called."""
    for place in columns.references:
        if holds_labels(sample, columns.source, place):
            raise GecflowError(
                f"{path}: not sentence pairs: column {columns.source + 1} or {place + 1} holds numbers or labels, "
                f"as in {listed([*texts_of(sample[-1], columns.source), *texts_of(sample[-1], place)])}; {HOW_TO_NAME}"
            )
        if sample and all(_PRINTED_LIST.fullmatch("".join(texts_of(row, place))) for row in sample):
            raise GecflowError(
                f"{path}: column {place + 1} holds lists written as text; "
                "give each reference a column, or save the table as JSON Lines or Parquet"
            )


def _record(path: Path, row: Row, columns: Columns) -> CorpusSentence:
    """Beside a reference, an empty cell is one that the row lacks. With none, the sentence is deleted."""
    sources = texts_of(row, columns.source)
    references = [text for place in columns.references for text in texts_of(row, place) if text]
    for place in (columns.source, *columns.references):
        cell = row.cells[place] if place < len(row.cells) else None
        is_nested = isinstance(cell, list) and (place == columns.source or not all(map(_is_plain, cell)))
        if is_nested or not (isinstance(cell, list) or _is_plain(cell)):
            raise GecflowError(f"{path}:{row.line}: column {place + 1} is not a sentence: {str(cell)[:60]!r}")
    if not sources:
        raise GecflowError(f"{path}:{row.line}: this row has no source")
    return CorpusSentence(sources[0], tuple(references) or ("",))


def _is_plain(value: object) -> bool:
    """JSON can spell half a character, which no file can then hold."""
    if isinstance(value, str):
        return value.isascii() or not _HALF_CHARACTER.search(value)
    return value is None or isinstance(value, int | float)


def _lines(pairs: Iterator[Pair]) -> Iterator[str]:
    first_pairs = list(islice(pairs, SAMPLE_ROWS))
    sample = [Row(0, [" ".join(text.split()) for text in pair]) for pair in first_pairs]
    if sample and _needs_header(sample):
        yield _HEADER
    for pair in chain(first_pairs, pairs):
        line = "\t".join(map(_write_cell, pair)) if any(pair) else '""\t""'
        yield f"{line}\t" if line == _HEADER else line  # so that it is not the header repeated


def _needs_header(sample: Sequence[Row]) -> bool:
    """Only rows that could be taken for a header, a title or something other than pairs need a header above them."""
    first = sample[0].cells
    is_like_header = has_known_names(first) or has_header_words(first) or may_be_header(sample)
    return is_like_header or not all(first) or not hold_pairs(sample, 0, 1)


def _write_cell(text: str) -> str:
    text = " ".join(text.split())
    if QUOTED_CELL.fullmatch(text) or text.startswith("\ufeff"):
        return '"' + text.replace('"', '""') + '"'
    return text
