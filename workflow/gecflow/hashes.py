"""The hashes that stamps are made of: of values, and of files."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

from pydantic_core import to_jsonable_python

from gecflow.files import sha256_of

# What is remembered here only saves time.
CACHE = Path(".snakemake", "gecflow", "cache")
_LARGE = 1_000_000
_DIGITS = 16


def digest(value: object) -> str:
    """A short hash of anything that can be written as JSON. The order of a dictionary's keys counts."""
    return hashlib.sha256(json.dumps(to_jsonable_python(value)).encode()).hexdigest()[:_DIGITS]


def content_hash(path: Path) -> str | None:
    """The start of a file's SHA-256, or None if it is not there. A large file is read once until it changes."""
    try:
        status = path.stat()
        if status.st_size < _LARGE:
            return sha256_of(path)[:_DIGITS]
        # `mv`, `cp -p` and rsync can keep a file's size and date, but nothing can set its time of last status change.
        state = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
        note = CACHE / "files" / digest(str(path.resolve()))
        with suppress(FileNotFoundError):
            # The state comes last, so a note that another job is still writing does not match.
            known, _, noted = note.read_text(encoding="ascii").partition(" ")
            if noted == state:
                return known
        found = sha256_of(path)[:_DIGITS]
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None
    note.parent.mkdir(parents=True, exist_ok=True)
    note.write_text(f"{found} {state}", encoding="ascii")
    return found
