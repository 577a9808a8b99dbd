"""Users' files of sentence pairs: M2, or a table with a source and one or more references in each row.

Columns are found by their usual names. Where that leaves a doubt, the error lists them and asks.
"""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from gecflow.batching import chunks
from gecflow.corpora.pair_warnings import warn_of_form, warning_of_blanks
from gecflow.corpora.tables import SAMPLE_ROWS, WITH_NAMES, TableRow, extension, iter_rows
from gecflow.errors import GecflowError
from gecflow.text import tokenising
from gecflow.text.language import ENGLISH, Language, words_of
from gecflow.text.m2 import is_m2, iter_m2
from gecflow.text.pair import (
    LEAST_RESEMBLANCE,
    CorpusSentence,
    Pair,
    resemblance,
)

log = logging.getLogger(__name__)

# The source's column and then the references', by name or by number from 1.
ColumnChoice = Sequence[str | int]
# Sentences with the lines that they stand in.
Numbered = Iterable[tuple[int, CorpusSentence]]

_HOW_TO_NAME = "name the source's column and then the references' with --columns, or `columns` in a study or in Python"
# Of several in one header, the earliest here is taken: `error` may be an error's name, and `output` a system's.
_SOURCE_NAMES = ["source", "src", "original", "orig", "incorrect", "erroneous", "input", "sentence", "text", "error"]
_TARGET_NAMES = ["target", "tgt", "trg", "reference", "ref", "gold", "corrected", "correction", "cor", "expected"]
_TARGET_NAMES += ["correct", "output"]
_MOST_TITLE_ROWS = 10
# A few words without a closing stop, as a column's name is.
_CAPTION = re.compile(r"(\S+ ){0,5}\S*[^\s.!?,\"]|")
_NUMBER = re.compile(r"-?\d[\d.,]*")
_PRINTED_OBJECT = re.compile(r"""[\[{]['"].*['"].*[\]}]""")
# What pandas, R, databases and spreadsheets write for a missing value.
_MISSING = frozenset({"nan", "NaN", "<NA>", "NA", "N/A", "n/a", "#N/A", "None", "NULL", "null", "\\N", "#NAME?"})
# A word may be corrected to any other, so texts are expected to resemble each other only from this length on.
_SENTENCE_LETTERS = 10
_ROWS_PER_CHECK = 1000


def iter_pairs(
    path: Path | str,
    columns: ColumnChoice | None = None,
    *,
    tokenize: bool = False,
    quiet: bool = False,
    no_change: str | None = None,
    language: Language = ENGLISH,
) -> Iterator[Pair]:
    """Stream a table's pairs, one for each distinct reference, or an M2 file's as its first annotator corrected them.

    `columns` has the source's column and then the references', by name or by number from 1. With `tokenize` the file
    is prose. `quiet` leaves out the warnings. A target that reads `no_change` means that the source is correct.
    """
    path, tokenize = Path(path), tokenize or language.by_characters
    if not is_m2(path):
        sentences = iter_table(path, columns, no_change, is_prose=tokenize, quiet=quiet)
    elif columns:
        raise GecflowError(f"{path}: an M2 file has no columns to name")
    else:
        sentences = (CorpusSentence(sentence.source, (sentence.corrected(),)) for sentence in iter_m2(path))
    for source, references in sentences:
        for target in dict.fromkeys(references):
            pair = Pair(source, target)
            yield Pair(*(tokenising.tokenize(side, language) for side in pair)) if tokenize else pair


def iter_table(
    path: Path, choice: ColumnChoice | None, no_change: str | None, *, is_prose: bool, quiet: bool = False
) -> Iterator[CorpusSentence]:
    """Stream a table's rows as they stand, single-spaced. `is_prose` says that the caller will tokenise them."""
    if isinstance(choice, str):
        raise TypeError("columns takes a list, such as ['source', 'target'], not one string")
    rows = iter_rows(path)
    sample = list(islice(rows, SAMPLE_ROWS))
    start = _first_row_of_pairs(path, sample, choice or ())
    names = sample[start - 1].cells if start else []
    # Files that were joined end to end repeat their header.
    sample, rows = [row for row in sample[start:] if row.cells != names], (row for row in rows if row.cells != names)
    if not sample:
        return
    warnings = []
    if start and choice and not (_has_usual_names(names) or any(isinstance(column, str) for column in choice)):
        warnings.append(f"{path}: the first row is read as a header; if it is a pair, put a header above it")
    _check_width(path, sample[0], [0, 1], len(sample[0].cells))  # A wrong separator leaves only one column.
    corrected = [row for row in sample if no_change not in row.cells]
    columns = _chosen_columns(path, choice, names, sample) if choice else _usual_columns(path, names, corrected)
    for place in columns[1:]:
        if not _holds_corrections(corrected, columns[0], place):
            fault = f"column {place + 1} does not hold corrections of column {columns[0] + 1}"
            if not choice:
                example = _listed(sample[-1].cells)
                raise GecflowError(f"{path}: not sentence pairs: {fault}, as in {example}; {_HOW_TO_NAME}")
            warnings.append(f"{path}: {fault}, by the look of them; check that the rows are in step")
    width = max(_filled_width(names or sample[0].cells), max(columns) + 1)
    sentences = _sentences(path, chain(sample, rows), columns, width, takes_further_cells=not choice)
    numbered = without_stand_ins([path], sentences, no_change)
    if quiet:
        yield from (sentence for _, sentence in numbered)
        return
    for warning in warnings:
        log.warning("%s", warning)
    first = list(islice(numbered, SAMPLE_ROWS))
    warn_of_form(path, [sentence for _, sentence in first], is_prose)
    yield from warning_of_blanks([path], chain(first, numbered))


def without_stand_ins(paths: Sequence[Path], numbered: Numbered, no_change: str | None) -> Numbered:
    """Put the source where a reference reads `no_change`, and refuse any other text that stands in for a sentence.

    `paths` has the source's file and then each reference's, or the one file that holds them all.
    """
    for block in chunks(numbered, _ROWS_PER_CHECK):
        uses = defaultdict(list)
        for at, (line, (source, written)) in enumerate(block):
            references = tuple(source if text == no_change else text for text in written)
            block[at] = line, CorpusSentence(source, references)
            for place, text in enumerate((source, *references)):
                path = paths[min(place, len(paths) - 1)]
                if text in _MISSING and " " in source + "".join(references):
                    raise GecflowError(f"{path}:{line}: {text!r} marks a missing value; fill in or remove this row")
                if place and text:
                    uses[path, text].append((line, source))
        for (path, text), rows in uses.items():
            if len({source for _, source in rows}) > 1:
                lines = [line for line, source in rows if len(words_of(source)) > 2 and _is_unrelated(source, text)]
                # In a large corpus a few sentences are rewritten as the same short one, such as "Thanks .".
                if len(lines) >= max(2, len(block) / 100):
                    raise GecflowError(
                        f"{path}: the unrelated target {text[:40]!r} stands in {len(lines)} rows, first in line "
                        f"{lines[0]}; if it means that the source is correct, give it as --no-change, or as "
                        "`no_change` in a study or in Python; if not, remove those rows"
                    )
        yield from block


def _first_row_of_pairs(path: Path, sample: Sequence[TableRow], choice: ColumnChoice) -> int:
    """The index of the row below the header, or 0 if there is none. Whatever stands above a header is a title."""
    if extension(path) in WITH_NAMES:
        return min(1, len(sample))
    chosen_names = {column.casefold() for column in choice if isinstance(column, str)}
    for index, (_, cells) in enumerate(sample[:_MOST_TITLE_ROWS]):
        if _has_usual_names(cells) or not chosen_names.isdisjoint(map(str.casefold, cells)):
            return index + 1
        if sum(not _CAPTION.fullmatch(cell) for cell in cells) > 1:
            break  # Two sentences are a pair.
    index = next((index for index, row in enumerate(sample) if sum(map(bool, row.cells)) > 1), 0)
    return index + 1 if sample and _may_be_header(sample[index].cells, sample[index + 1 :]) else 0


def _may_be_header(cells: Sequence[str], below: Sequence[TableRow]) -> bool:
    """Whether a row of captions stands above sentences, and is not a heading with its slight correction."""
    names = [cell.casefold() for cell in cells if cell]
    if len(set(names)) < 2 or not all(map(_CAPTION.fullmatch, cells)):
        return False
    if " " in names[0] and resemblance(names[0], names[1]) > 0.7 and not names[0][-1].isdigit():
        return False
    has_usual_name = any(_stem(name) in _SOURCE_NAMES + _TARGET_NAMES for name in names)
    return has_usual_name or any(" " in cell and not _CAPTION.fullmatch(cell) for row in below for cell in row.cells)


def _has_usual_names(cells: Sequence[str]) -> bool:
    stems = set(map(_stem, cells))
    return not (stems.isdisjoint(_SOURCE_NAMES) or stems.isdisjoint(_TARGET_NAMES))


def _stem(name: str) -> str:
    """`Reference 2`, `references`, `referenceText` and `# reference:` are all `reference`."""
    unnumbered = re.sub(r"[ _.-]?\d+$|_[a-z]$", "", name.lower().strip("#: "))
    return re.sub(r"(?<=\w)[ _-]?(text|sentence)$", "", re.sub("(?<![iu])s$", "", unnumbered))


def _usual_columns(path: Path, names: Sequence[str], sample: Sequence[TableRow]) -> list[int]:
    """The places of the source and then of the references. Without a header, those are all that are not empty."""
    if not names:
        width = len(sample[0].cells) if sample else 0
        filled = [place for place in range(width) if any(_cell(row, place) for row in sample)]
        if len(filled) == 1:
            raise GecflowError(f"{path}: not sentence pairs: only column {filled[0] + 1} is filled in the first rows")
        return filled or [0, 1]
    if _has_usual_names(names):
        stems = list(map(_stem, names))
        source_name = next(name for name in _SOURCE_NAMES if name in stems)
        target_name = next(name for name in _TARGET_NAMES if name in stems)
        columns = [stems.index(source_name), *(place for place, stem in enumerate(stems) if stem == target_name)]
        # Beside `output`, a column of any name may be the real reference.
        rivals = [
            place
            for place, stem in enumerate(stems)
            if place not in columns and (target_name == "output" or stem in _TARGET_NAMES[:-1])
        ]
        if not any(_share_resembling(sample, columns[0], place) > 0.5 for place in rivals):
            return columns
    raise GecflowError(f"{path}: cannot tell source from correction among the columns {_listed(names)}; {_HOW_TO_NAME}")


def _chosen_columns(path: Path, choice: ColumnChoice, names: Sequence[str], sample: Sequence[TableRow]) -> list[int]:
    width = max(len(names), *(len(row.cells) for row in sample))
    places: dict[str | int, int] = {name.casefold(): place for place, name in reversed(list(enumerate(names)))}
    places |= {place + 1: place for place in range(width)}
    columns = []
    for column in choice:
        if (place := places.get(column.casefold() if isinstance(column, str) else column)) is None:
            raise GecflowError(f"{path}: no column {column!r}; its columns are {_listed(names or sample[0].cells)}")
        columns.append(place)
    if not 1 < len(columns) == len(set(columns)):
        raise GecflowError(f"{path}: {_listed(choice)} are not two or more different columns; {_HOW_TO_NAME}")
    return columns


def _sentences(
    path: Path, rows: Iterable[TableRow], columns: list[int], width: int, takes_further_cells: bool
) -> Numbered:
    """Beside a reference, an empty cell is one that the row lacks. With none, the sentence is deleted."""
    for row in rows:
        _check_width(path, row, columns, width)
        source, *cells = (_cell(row, place) for place in columns)
        if takes_further_cells:
            cells += row.cells[width:]
        references = [text for cell in cells for text in cell.splitlines()]
        if "\n" in source or any(map(_PRINTED_OBJECT.fullmatch, (source, *references))):
            raise GecflowError(
                f"{path}:{row.line}: a list stands where a sentence is expected; give the source as one text, and "
                "each reference a column of its own"
            )
        present = [text for text in references if text not in _MISSING] or references or [""]
        if source:
            yield row.line, CorpusSentence(source, tuple(present))
        elif references or any(" " in cell for cell in row.cells):
            raise GecflowError(f"{path}:{row.line}: this row has text, but no source; fill it in or remove the row")
    if any(map(_NUMBER.fullmatch, (source, present[0]))) and _is_unrelated(source, present[0]):
        raise GecflowError(f"{path}:{row.line}: the last row, {_listed(row.cells)}, looks like a total; remove it")


def _check_width(path: Path, row: TableRow, columns: Sequence[int], width: int) -> None:
    """A row may be wider than the first if its further cells are references too. If not, a sentence was cut in two."""
    if len(row.cells) <= max(columns[:2]):
        raise GecflowError(
            f"{path}:{row.line}: too few columns; each row must hold a source and its correction, on one line. A file "
            "named .csv is separated by commas or semicolons, one named .m2 is M2, and any other is separated by tabs"
        )
    further = [cell for cell in row.cells[width:] if cell]
    source = row.cells[columns[0]]
    if further and any(resemblance(source, cell) < LEAST_RESEMBLANCE for cell in (row.cells[columns[1]], *further)):
        raise GecflowError(
            f"{path}:{row.line}: {_filled_width(row.cells)} columns where {width} are expected; put a sentence that "
            "holds the separator in quotation marks, or add a header that names every column"
        )


def _holds_corrections(sample: Sequence[TableRow], source: int, target: int) -> bool:
    """False for numbers, labels and rows that are out of step, where hardly any two cells resemble each other."""
    pairs = _filled_pairs(sample, source, target)
    return sum(_is_unrelated(*pair) for pair in pairs) <= 0.9 * len(pairs)


def _share_resembling(sample: Sequence[TableRow], source: int, target: int) -> float:
    pairs = _filled_pairs(sample, source, target)
    return sum(resemblance(*pair) >= LEAST_RESEMBLANCE for pair in pairs) / max(len(pairs), 1)


def _filled_pairs(sample: Sequence[TableRow], source: int, target: int) -> list[tuple[str, str]]:
    pairs = ((_cell(row, source), _cell(row, target)) for row in sample)
    return [pair for pair in pairs if all(pair) and _MISSING.isdisjoint(pair)]


def _is_unrelated(source: str, target: str) -> bool:
    can_be_judged = any(len(text) >= _SENTENCE_LETTERS or _NUMBER.fullmatch(text) for text in (source, target))
    return can_be_judged and resemblance(source, target) < LEAST_RESEMBLANCE


def _cell(row: TableRow, place: int) -> str:
    return row.cells[place] if place < len(row.cells) else ""


def _filled_width(cells: Sequence[str]) -> int:
    return max((number for number, cell in enumerate(cells, 1) if cell), default=0)


def _listed(cells: Sequence[str | int]) -> str:
    return ", ".join(repr(cell[:40] if isinstance(cell, str) else cell) for cell in cells)
