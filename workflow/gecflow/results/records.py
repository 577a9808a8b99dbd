"""Text-free facts that jobs leave for the report. They are committed, so a clone can rebuild every table."""

import json
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from gecflow.manifest import MANIFEST, make_manifest, read_json_object, read_manifest, write_manifest

RECORD_FORMAT = 1
_KIND = "study record"


def write_record(path: Path, libraries: Iterable[str] = (), /, **facts: Any) -> None:
    write_manifest(path, make_manifest(_KIND, RECORD_FORMAT, libraries, **facts))


def read_record(path: Path) -> dict[str, Any]:
    return read_manifest(path, _KIND, RECORD_FORMAT)


class _Record(BaseModel):
    """The facts of a record that the report reads. The record may hold more."""

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.model_validate(read_record(path))


class DatasetRecord(_Record):
    pairs: int
    changed: int
    leaks: dict[str, int]  # by dev or test set, the pairs that were dropped for holding one of its sentences
    skipped: int | None = None
    unaligned: int | None = None


class StoreRecord(_Record):
    pairs: int
    entries: int
    bytes: int
    index: str
    seconds: float


class TargetedRecord(_Record):
    per_tag: int
    pairs: dict[str, int]  # by tag


class GateRecord(_Record):
    auc: float
    alpha_kept: float
    alpha_edited: float


def shown_path(path: Path | str) -> str:
    """A path as a committed file may hold it: relative to the study's folder, or else without the folders above it."""
    if not Path(path).is_absolute():
        return str(path)
    return str(Path(path).relative_to(Path.cwd())) if Path(path).is_relative_to(Path.cwd()) else Path(path).name


def without_absolute_paths(text: str, config: BaseModel) -> str:
    """The text with each absolute path of the config as `shown_path` gives it."""
    strings = map(json.loads, re.findall(r'"(?:[^"\\]|\\.)*"', config.model_dump_json()))
    for path in sorted((one for one in strings if one.startswith("/") and one.strip("/")), key=len, reverse=True):
        text = text.replace(str(Path(path)), shown_path(path))
    return text


def record_model(folder: Path, path: Path, libraries: Iterable[str], config: BaseModel) -> None:
    manifest = read_json_object(folder / MANIFEST, "model")
    # `adapts` has the way from an adapter's folder to its base, which tells of this machine's folders.
    facts = {key: value for key, value in manifest.items() if key not in ("kind", "format", "versions", "adapts")}
    shown = json.loads(without_absolute_paths(json.dumps(facts, ensure_ascii=False), config))
    write_record(path, libraries, commit=current_commit(), **shown)


def current_commit() -> str | None:
    """The study folder's commit, if it is under git."""
    try:
        return subprocess.run(["git", "rev-parse", "HEAD"], capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None
