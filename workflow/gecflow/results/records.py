"""Text-free facts that jobs leave for the report. They are committed, so a clone can rebuild every table."""

import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gecflow.manifest import MANIFEST, make_manifest, read_manifest, write_manifest

RECORD_FORMAT = 1
_KIND = "study record"


def write_record(path: Path, libraries: Iterable[str] = (), /, **facts: Any) -> None:
    write_manifest(path, make_manifest(_KIND, RECORD_FORMAT, libraries, **facts))


def read_record(path: Path) -> dict[str, Any]:
    return read_manifest(path, _KIND, RECORD_FORMAT)


def record_model(folder: Path, path: Path, libraries: Iterable[str]) -> None:
    from gecflow.models.loading.checkpoint import MODEL_FORMAT

    manifest = read_manifest(folder / MANIFEST, "model", MODEL_FORMAT)
    facts = {key: value for key, value in manifest.items() if key not in ("kind", "format", "versions")}
    write_record(path, libraries, commit=current_commit(), **facts)


def current_commit() -> str | None:
    """The study folder's commit, if it is under git."""
    try:
        return subprocess.run(["git", "rev-parse", "HEAD"], capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None
