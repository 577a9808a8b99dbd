"""The rows of a TSV, CSV, JSON Lines or Parquet file, plain or gzipped. The extension says which it is."""

import csv
import gzip
import json
import re
import zlib
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from gecflow.errors import GecflowError
from gecflow.files import iter_lines

# What a file's columns are, and whether they hold pairs, is judged from so many rows.
SAMPLE_ROWS = 100
# A cell as a spreadsheet quotes it. The csv module would also take the quotation mark that opens a tokenised
# sentence for one, and swallow rows up to the next; such marks stand apart from the words, and none is doubled.
QUOTED_CELL = re.compile(r'"(?! (?!.*"")(?:.* )?"$)((?:[^"]|"")*+)"')
# Files that are not read, with what to do about them.
OTHER_FILES = {
    **dict.fromkeys((".xlsx", ".xls", ".ods"), "a spreadsheet; save it as CSV in UTF-8"),
    **dict.fromkeys((".zip", ".tar", ".tgz", ".bz2", ".xz", ".zst", ".7z"), "an archive; unpack it, or use gzip"),
}


class Row(NamedTuple):
    line: int  # in Parquet, the row's number
    cells: list[Any]  # strings, but in JSON Lines and Parquet any value


class TableFile(NamedTuple):
    rows: Iterator[Row]
    # JSON Lines and Parquet name their columns. TSV and CSV have a separator, and their first row may be a header.
    names: list[str] | None = None
    separator: str = ""


def open_table(path: Path) -> TableFile:
    """Blank rows are left out. A file with an extension that is not known here is TSV."""
    match extension(path):
        case ".parquet":
            return _parquet_table(path)
        case ".jsonl" | ".ndjson" | ".json":
            return _json_table(path)
        case other if other in OTHER_FILES:
            raise GecflowError(f"{path}: {OTHER_FILES[other]}")
        # Tab-separated files named .csv were read before CSV was, and still are.
        case ".csv" if "\t" not in first_line(path):
            return TableFile(_csv_rows(path), separator="comma")
        case _:
            return TableFile(_tsv_rows(path), separator="tab")


def extension(path: Path) -> str:
    """In lower case, and without `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def first_line(path: Path) -> str:
    if path.is_fifo():
        raise GecflowError(f"{path}: a pipe, but pairs are read more than once; save them to a file, gzipped or not")
    return next((line for line in iter_lines(path) if line.strip()), "")


def _tsv_rows(path: Path) -> Iterator[Row]:
    for number, line in enumerate(iter_lines(path), start=1):
        if line.strip():
            yield Row(number, [_unquoted(cell.strip()) for cell in line.split("\t")])


def _unquoted(cell: str) -> str:
    quoted = QUOTED_CELL.fullmatch(cell)
    return quoted[1].replace('""', '"').strip() if quoted else cell


def _csv_rows(path: Path) -> Iterator[Row]:
    reader = csv.reader((f"{line}\n" for line in iter_lines(path)), strict=True, skipinitialspace=True)
    first_line_of_row = 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield Row(first_line_of_row, [cell.strip() for cell in cells])
            first_line_of_row = reader.line_num + 1
    except csv.Error as error:
        raise GecflowError(
            f"{path}:{first_line_of_row}: not valid CSV ({error}); cells are separated by commas, and one that holds "
            "a comma or a quotation mark stands in quotation marks, with its own doubled"
        ) from None


def _json_table(path: Path) -> TableFile:
    objects = ((number, _json_object(path, number, line)) for number, line in enumerate(iter_lines(path), start=1))
    filled = ((number, fields) for number, fields in objects if fields)
    sample = list(islice(filled, SAMPLE_ROWS))
    names = list(dict.fromkeys(name for _, fields in sample for name in fields))
    return TableFile((Row(number, [*map(fields.get, names)]) for number, fields in chain(sample, filled)), names)


def _json_object(path: Path, number: int, line: str) -> dict[str, Any]:
    try:
        fields = json.loads(line) if line.strip() else {}
        if isinstance(fields, dict):
            return fields
        fault = "not an object"
    except (ValueError, RecursionError) as error:
        fault = getattr(error, "msg", "too large a value")
    raise GecflowError(
        f'{path}:{number}: not JSON Lines ({fault}); each line must be one object, as {{"source": …, "target": …}}'
    )


def _parquet_table(path: Path) -> TableFile:
    rows = _parquet_rows(path)
    return TableFile(rows, names=next(rows).cells)


def _parquet_rows(path: Path) -> Iterator[Row]:
    """The names of the columns come first."""
    import pyarrow
    from pyarrow.parquet import ParquetFile

    with gzip.open(path) if path.suffix.lower() == ".gz" else open(path, "rb") as file:
        try:
            parquet = ParquetFile(file)
            yield Row(0, parquet.schema_arrow.names)
            batches = (zip(*(column.to_pylist() for column in batch), strict=True) for batch in parquet.iter_batches())
            for number, cells in enumerate(chain.from_iterable(batches), start=1):
                yield Row(number, list(cells))
        except (pyarrow.ArrowException, OSError, EOFError, UnicodeError, zlib.error) as error:
            raise GecflowError(f"{path}: not a whole Parquet file ({error})") from None
