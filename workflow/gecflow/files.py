"""Reading users' text files, and writing files that appear whole or not at all."""

import errno
import hashlib
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from gecflow.errors import GecflowError


def iter_lines(path: Path | int) -> Iterator[str]:
    """Stream the lines of a UTF-8 file or descriptor. Only LF, CRLF and CR end one: U+2028 and form feeds are text."""
    try:
        with open(path, encoding="utf-8-sig", closefd=not isinstance(path, int)) as file:
            for line in file:
                yield line.removesuffix("\n")
    except UnicodeDecodeError as error:
        name = "standard input" if isinstance(path, int) else path
        raise GecflowError(f"{name}: not UTF-8 text ({error.reason}); save it as UTF-8") from None


def read_lines(path: Path) -> list[str]:
    return list(iter_lines(path))


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path, for a file or a folder, that replaces `path` if the block succeeds.

    The scratch name is fixed, so that a rerun clears what a killed process left.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial.{path.name}")
    _remove(scratch)
    try:
        yield scratch
        if scratch.is_dir() and path.is_dir():
            shutil.rmtree(path)
        scratch.replace(path)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):  # these come without a file's name
            raise GecflowError(f"{path}: could not be written: {error.strerror}; make room and run again") from None
        raise
    finally:
        _remove(scratch)


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with atomic_path(path) as scratch, open(scratch, "w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in lines)


def sha256_of(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
