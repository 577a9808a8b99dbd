"""Text-free facts that jobs leave for the report. They are committed, so a clone can rebuild every table."""

import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gecflow.manifest import make_manifest, read_manifest, write_manifest

RECORD_FORMAT = 1
_KIND = "study record"


def write_record(path: Path, libraries: Iterable[str] = (), /, **facts: Any) -> None:
    write_manifest(path, make_manifest(_KIND, RECORD_FORMAT, libraries, **facts))


def read_record(path: Path) -> dict[str, Any]:
    return read_manifest(path, _KIND, RECORD_FORMAT)


def current_commit() -> str | None:
    """The study folder's commit, if it is under git."""
    try:
        return subprocess.run(["git", "rev-parse", "HEAD"], capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None
