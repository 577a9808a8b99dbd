"""C4_200M (Stahlberg and Kumar 2021), streamed in either of its forms. The pairs are untokenised."""

import logging
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from gecflow.errors import GecflowError
from gecflow.files import iter_lines

log = logging.getLogger(__name__)


def iter_assembled(path: Path) -> Iterator[tuple[str, str]]:
    """Read `source TAB target`. Nothing is quoted in this form, so every quotation mark is text."""
    skipped = 0
    for number, line in enumerate(iter_lines(path), start=1):
        cells = line.split("\t")
        if len(cells) == 2:
            yield cells[0], cells[1]
        elif number == 1:
            raise GecflowError(f"{path}:1: expected a source, a tab and a target")
        elif line:  # web text may hold a tab of its own, and one such row must not end a run over millions
            skipped += 1
    if skipped:
        log.warning("%s: skipped %d rows without exactly one tab", path, skipped)


def iter_from_edits(edits_path: Path, targets_path: Path) -> Iterator[tuple[str, str]]:
    """Join a shard of edits with its `md5 TAB clean line` shard. Both are sorted by md5, so nothing is held."""
    targets = _iter_sorted_rows(targets_path)
    target_md5, target, skipped = "", "", 0
    for md5, rows in groupby(_iter_sorted_rows(edits_path), key=itemgetter(0)):
        while target_md5 < md5:
            target_md5, target, _ = next(targets, ("~", "", 0))  # "~" sorts after every md5
        edits = [_parse_edit(rest, edits_path, number) for _, rest, number in rows]
        source = _apply_byte_edits(target, edits) if target_md5 == md5 else None
        if source is None:
            skipped += 1
        else:
            yield source, target
    if skipped:
        log.warning(
            "%s: skipped %d sentences that %s lacks or whose edits do not fit", edits_path, skipped, targets_path
        )


def _iter_sorted_rows(path: Path) -> Iterator[tuple[str, str, int]]:
    previous = ""
    for number, line in enumerate(iter_lines(path), start=1):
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
