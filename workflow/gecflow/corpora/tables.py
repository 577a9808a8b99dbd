"""The rows of a table as people save it: TSV, CSV, Excel, JSON Lines or Parquet. The extension says which it is."""

import csv
import gzip
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, NamedTuple
from zipfile import BadZipFile

from gecflow.errors import GecflowError
from gecflow.files import iter_lines

# What a file's columns hold is judged from so many rows.
SAMPLE_ROWS = 100
# The first row of these files always names the columns.
WITH_NAMES = (".jsonl", ".ndjson", ".json", ".parquet")
# A TSV cell as a spreadsheet quotes it. The csv module would also take the quotation mark that opens a tokenised
# sentence for one, and swallow rows up to the next. Such marks stand apart from the words, and none is doubled.
_QUOTED_CELL = re.compile(r'"(?! (?!.*"")(?:.* )?"$)((?:[^"]|"")*+)"')


class TableRow(NamedTuple):
    """Cells are single-spaced text. Only a cell that holds a list has several lines, one for each item."""

    line: int  # in Parquet, the row's number
    cells: list[str]


def iter_rows(path: Path) -> Iterator[TableRow]:
    """Blank rows are left out. A file with an extension that is not known here is TSV."""
    if path.is_fifo():
        raise GecflowError(f"{path}: a pipe, but pairs are read more than once; save them to a file, gzipped or not")
    match extension(path):
        case ".csv":
            rows = _csv_rows(path)
        case ".xlsx":
            rows = _excel_rows(path)
        case ".jsonl" | ".ndjson" | ".json":
            rows = _json_rows(path)
        case ".parquet":
            rows = _parquet_rows(path)
        case ".xls" | ".ods":
            raise GecflowError(f"{path}: save this spreadsheet as .xlsx or as CSV")
        case ".zip" | ".tar" | ".tgz" | ".bz2" | ".xz" | ".zst" | ".7z":
            raise GecflowError(f"{path}: an archive; unpack it, or use gzip")
        case _:
            rows = _tsv_rows(path)
    for number, values in rows:
        if any(cells := list(map(_as_text, values))):
            yield TableRow(number, cells)


def extension(path: Path) -> str:
    """In lower case, and without `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _as_text(value: object) -> str:
    if isinstance(value, list):
        return "\n".join(" ".join(str(item).split()) for item in value if item)
    is_missing = value is None or value != value  # NaN is the one value that differs from itself.
    return "" if is_missing else " ".join(str(value).split())


def _tsv_rows(path: Path) -> Iterator[tuple[int, Iterable[object]]]:
    for number, line in enumerate(iter_lines(path), 1):
        yield number, map(_unquoted, line.split("\t"))


def _unquoted(cell: str) -> str:
    quoted = _QUOTED_CELL.fullmatch(cell.strip())
    return quoted[1].replace('""', '"') if quoted else cell


def _csv_rows(path: Path) -> Iterator[tuple[int, Iterable[object]]]:
    # Sentences hold commas and semicolons too, so the separator is the one that stands unquoted in the most rows.
    sample = re.sub(r'"[^"\t]*"', "", "\n".join(islice(iter_lines(path), SAMPLE_ROWS))).split("\n")
    separator = max("\t;,", key=lambda mark: sum(mark in line for line in sample))
    if separator == "\t":
        yield from _tsv_rows(path)
        return
    lines = (f"{line}\n" for line in iter_lines(path))
    reader = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=True)
    number = 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise GecflowError(
            f"{path}:{number}: not valid CSV ({error}); a cell that holds the separator or a quotation mark must "
            "stand in quotation marks, with its own doubled"
        ) from None


def _excel_rows(path: Path) -> Iterator[tuple[int, Iterable[object]]]:
    from openpyxl import load_workbook

    with _open_bytes(path) as file:
        try:
            sheets = [sheet for sheet in load_workbook(file, data_only=True) if any(map(any, sheet.values))]
        except (BadZipFile, KeyError, OSError, EOFError, SyntaxError, zlib.error) as error:
            raise GecflowError(f"{path}: not a whole Excel file ({error})") from None
    if len(sheets) > 1:
        titles = ", ".join(repr(sheet.title) for sheet in sheets)
        raise GecflowError(f"{path}: has several sheets ({titles}); save the one with the pairs as a file of its own")
    for sheet in sheets:
        yield from enumerate(sheet.values, 1)


def _json_rows(path: Path) -> Iterator[tuple[int, Iterable[object]]]:
    objects = ((number, _json_object(path, number, line)) for number, line in enumerate(iter_lines(path), 1))
    sample = list(islice(objects, SAMPLE_ROWS))
    names = list(dict.fromkeys(name for _, fields in sample for name in fields))
    yield 1, names
    for number, fields in chain(sample, objects):
        if fields and fields.keys().isdisjoint(names):
            raise GecflowError(f"{path}:{number}: this row has none of the keys of the first rows")
        yield number, map(fields.get, names)


def _json_object(path: Path, number: int, line: str) -> dict[str, object]:
    try:
        fields = json.loads(line) if line.strip() else {}
        json.dumps(fields, ensure_ascii=False).encode()  # JSON can spell half a character, which no file can hold.
        if isinstance(fields, dict):
            return fields
        fault = "not an object"
    except (ValueError, RecursionError) as error:
        fault = str(error)
    raise GecflowError(
        f'{path}:{number}: not JSON Lines ({fault}); each line must be one object, as {{"source": …, "target": …}}'
    )


def _parquet_rows(path: Path) -> Iterator[tuple[int, Iterable[object]]]:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    with _open_bytes(path) as file:
        try:
            parquet = ParquetFile(file)
            yield 0, parquet.schema_arrow.names
            batches = (zip(*(column.to_pylist() for column in batch), strict=True) for batch in parquet.iter_batches())
            yield from enumerate(chain.from_iterable(batches), 1)
        except (pyarrow.ArrowException, OSError, EOFError, UnicodeError, zlib.error) as error:
            raise GecflowError(f"{path}: not a whole Parquet file ({error})") from None


def _open_bytes(path: Path) -> IO[bytes] | gzip.GzipFile:
    return gzip.open(path) if path.suffix.lower() == ".gz" else open(path, "rb")
