"""The hashes that stamps are made of: of values, and of files."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

from pydantic_core import to_jsonable_python

from gecflow.files import sha256_of

_REMEMBERED = Path(".snakemake", "gecflow-hashes")
_LARGE = 20_000_000


def digest(value: object) -> str:
    """A short hash of anything that can be written as JSON. The order of a dictionary's keys counts."""
    return hashlib.sha256(json.dumps(to_jsonable_python(value)).encode()).hexdigest()[:16]


def content_hash(path: Path) -> str | None:
    """None for a file that is not there."""
    if not path.is_file():
        return None
    status = path.stat()
    if status.st_size < _LARGE:
        return sha256_of(path)
    # `mv`, `cp -p` and rsync can keep a file's size and date, but nothing can set its time of last status change.
    stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
    note = _REMEMBERED / hashlib.sha256(bytes(path.resolve())).hexdigest()
    with suppress(FileNotFoundError):
        # The stamp comes last, so a note that another job is still writing does not match.
        known, _, noted = note.read_text(encoding="ascii").partition(" ")
        if noted == stamp:
            return known
    found = sha256_of(path)
    note.parent.mkdir(parents=True, exist_ok=True)
    note.write_text(f"{found} {stamp}", encoding="ascii")
    return found
