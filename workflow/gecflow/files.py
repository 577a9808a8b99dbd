"""Reading users' text files, and writing files that appear whole or not at all."""

import errno
import gzip
import hashlib
import os
import shutil
import stat
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from gecflow.errors import GecflowError

# Starts the name of whatever is still being written.
SCRATCH = ".partial."

_watchers: list[Callable[[list[Path]], None]] = []


def iter_lines(path: Path | int, newline: str | None = None) -> Iterator[str]:
    """Stream the lines of a UTF-8 file or descriptor, gzipped if its name ends in `.gz`.

    Only LF, CRLF and CR end a line, or only `newline` if it is given: U+2028 and form feeds are text.
    """
    opener: Any = gzip.open if str(path).lower().endswith(".gz") else partial(open, closefd=not isinstance(path, int))
    try:
        with opener(path, "rt", encoding="utf-8-sig", newline=newline) as file:
            for line in file:
                yield line.removesuffix("\n")
    except UnicodeDecodeError as error:
        name = "standard input" if isinstance(path, int) else path
        raise GecflowError(f"{name}: not UTF-8 text ({error.reason}); save it as UTF-8") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise GecflowError(f"{path}: not a whole gzip file ({error})") from None


def read_lines(path: Path) -> list[str]:
    return list(iter_lines(path))


@contextmanager
def atomic_path(path: Path, own: Sequence[str] = ()) -> Iterator[Path]:
    """Yield a scratch path, for a file or a folder, whose files replace those at `path` if the block succeeds.

    A symbolic link stays, and what it leads to is replaced. A folder may hold a user's files too, and those stay.
    `own` names the files that can be ours, in the order of their replacement; those that were not written are removed.
    The scratch name is fixed, so that a rerun clears what a killed process left.
    """
    place = _behind_link(path)
    place.parent.mkdir(parents=True, exist_ok=True)
    scratch = place.with_name(f"{SCRATCH}{place.name}")
    _announce([path.with_name(scratch.name)])
    remove(scratch)
    try:
        yield scratch
        names = sorted(file.relative_to(scratch).as_posix() for file in scratch.rglob("*") if file.is_file())
        _announce([path / name for name in names] if scratch.is_dir() else [path])
        if scratch.is_dir() and place.is_dir():
            _move_files(scratch, place, names, own)
        else:
            scratch.replace(place)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):  # these come without a file's name
            raise GecflowError(f"{path}: could not be written: {error.strerror}; make room and run again") from None
        raise
    finally:
        remove(scratch)


@contextmanager
def watching_writes(watcher: Callable[[list[Path]], None]) -> Iterator[None]:
    """Tell `watcher` of each file and scratch path just before `atomic_path` puts it in place."""
    _watchers.append(watcher)
    try:
        yield
    finally:
        _watchers.remove(watcher)


@contextmanager
def sole_writer(path: Path, wait: bool = False) -> Iterator[None]:
    """Refuse at once, or wait, if another process is writing `path`. The lock ends with its process, even if killed."""
    from filelock import FileLock, Timeout

    place = _behind_link(path)
    lock_file = place.with_name(f".lock.{place.name}")
    try:
        lock = FileLock(lock_file).acquire(blocking=wait)
    except Timeout:
        raise GecflowError(f"{path}: another gecflow is writing it; wait for that, or choose another place") from None
    with lock:
        try:
            yield
        finally:
            lock_file.unlink(missing_ok=True)  # while it is held: filelock does not accept a lock on a deleted file


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with atomic_path(path) as scratch, open(scratch, "w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in lines)


def sha256_of(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def remove(path: Path) -> None:
    """A file or a whole folder, if it is there."""
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _behind_link(path: Path) -> Path:
    """A link to a device, or to a read-only file as in DVC's cache, is itself what gets replaced."""
    if not path.is_symlink():
        return path
    is_writable_file = path.is_file() and path.stat().st_mode & stat.S_IWUSR
    return Path(os.path.realpath(path)) if is_writable_file or path.is_dir() or not path.exists() else path


def _announce(paths: list[Path]) -> None:
    for watcher in _watchers:
        watcher(paths)


def _move_files(scratch: Path, folder: Path, written: list[str], own: Sequence[str]) -> None:
    for name in [*(name for name in written if name not in own), *own]:
        if name in written:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(scratch / name, folder / name)  # the folder may be a mount point
        else:
            (folder / name).unlink(missing_ok=True)
