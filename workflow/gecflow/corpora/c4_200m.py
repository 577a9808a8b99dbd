"""C4_200M (Stahlberg and Kumar 2021), streamed in either of its forms. The pairs are untokenised."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, groupby, islice
from operator import itemgetter
from pathlib import Path

from gecflow.corpora.tables import SAMPLE_ROWS
from gecflow.errors import GecflowError
from gecflow.files import iter_lines

log = logging.getLogger(__name__)


def iter_assembled(path: Path, tally: Counter[str] | None = None) -> Iterator[tuple[str, str]]:
    """Read `source TAB target`. Nothing is quoted in this form, so every quotation mark is text."""
    yield from _sound_pairs(path, _assembled_rows(path), tally, "rows without exactly one tab or with an empty side")


def iter_from_edits(
    edits_path: Path, targets_path: Path, tally: Counter[str] | None = None
) -> Iterator[tuple[str, str]]:
    """Join a shard of edits with its `md5 TAB clean line` shard. Both are sorted by md5, so nothing is held."""
    fault = f"sentences that {targets_path} lacks, whose edits do not fit or that have an empty side"
    yield from _sound_pairs(edits_path, _edited_rows(edits_path, targets_path), tally, fault)


def _sound_pairs(
    path: Path, rows: Iterable[Sequence[str]], tally: Counter[str] | None, fault: str
) -> Iterator[tuple[str, str]]:
    """Web text holds anything, and one bad row must not end a run over millions."""
    skipped = 0
    with suppress(GeneratorExit):  # a dataset may stop at its size
        for cells in rows:
            if len(cells) == 2 and all(map(str.strip, cells)):
                yield cells[0], cells[1]
                continue
            skipped += 1
            if tally is not None:
                tally["skipped"] += 1
    if skipped:
        log.warning("%s: skipped %d %s", path, skipped, fault)


def _lines(path: Path) -> Iterator[str]:
    """A carriage return inside a line of the web is text."""
    return (line.removesuffix("\r") for line in iter_lines(path, newline="\n"))


def _assembled_rows(path: Path) -> Iterator[list[str]]:
    rows = (line.split("\t") for line in _lines(path) if line)
    sample = list(islice(rows, SAMPLE_ROWS))
    if sample and 2 not in map(len, sample):
        raise GecflowError(f"{path}:1: expected a source, a tab and a target")
    return chain(sample, rows)


def _edited_rows(edits_path: Path, targets_path: Path) -> Iterator[tuple[str, str]]:
    """The source is empty where it cannot be made."""
    targets = _iter_sorted_rows(targets_path)
    target_md5, target = "", ""
    for md5, rows in groupby(_iter_sorted_rows(edits_path), key=itemgetter(0)):
        while target_md5 < md5:
            target_md5, target, _ = next(targets, ("~", "", 0))  # "~" sorts after every md5
        edits = [_parse_edit(rest, edits_path, number) for _, rest, number in rows]
        source = _apply_byte_edits(target, edits) if target_md5 == md5 else None
        yield source or "", target


def _iter_sorted_rows(path: Path) -> Iterator[tuple[str, str, int]]:
    previous = ""
    for number, line in enumerate(_lines(path), start=1):
        if not line:
            continue
        md5, tab, rest = line.partition("\t")
        if len(md5) != 32 or not tab:
            raise GecflowError(f"{path}:{number}: expected an md5 and a tab at the start of the row")
        if md5 < previous:
            raise GecflowError(f"{path}:{number}: the rows are not sorted by md5")
        previous = md5
        yield md5, rest, number


def _parse_edit(row: str, path: Path, number: int) -> tuple[int, int, bytes]:
    try:
        start, end, *replacement = row.split("\t", 2)
        return int(start), int(end), "".join(replacement).encode()
    except ValueError:
        raise GecflowError(f"{path}:{number}: expected md5, byte start, byte end and replacement") from None


def _apply_byte_edits(clean: str, edits: list[tuple[int, int, bytes]]) -> str | None:
    data, pieces, position = clean.encode(), [], 0
    for start, end, replacement in sorted(edits, key=itemgetter(0, 1)):
        if not position <= start <= end <= len(data):
            return None
        pieces += [data[position:start], replacement]
        position = end
    try:
        return b"".join([*pieces, data[position:]]).decode()
    except UnicodeDecodeError:
        return None
