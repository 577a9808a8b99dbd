"""The record, kept with every artifact, of what made it."""

import json
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from typing import Any

from gecflow import __version__
from gecflow.errors import GecflowError
from gecflow.files import write_text

MANIFEST = "manifest.json"


def make_manifest(kind: str, format_version: int, libraries: Iterable[str] = (), **facts: Any) -> dict[str, Any]:
    versions = {"gecflow": __version__} | {name: metadata.version(name) for name in libraries}
    return {"kind": kind, "format": format_version, **facts, "versions": versions}


def write_manifest(path: Path, manifest: dict[str, Any]) -> None:
    write_text(path, json.dumps(manifest, indent=1, ensure_ascii=False) + "\n")


def read_manifest(path: Path, kind: str, format_version: int) -> dict[str, Any]:
    """Read a manifest, refusing another kind of artifact or a format from a later release."""
    manifest = read_json_object(path, kind)
    if manifest.get("kind") != kind:
        raise GecflowError(f"{path}: does not describe a gecflow {kind}")
    if not isinstance(manifest.get("format"), int):
        raise GecflowError(f"{path}: damaged (it has no format number); build the {kind} again")
    if manifest["format"] > format_version:
        raise GecflowError(f"{path}: format {manifest['format']} needs a later gecflow than {__version__}")
    return manifest


def read_json_object(path: Path, kind: str = "artifact") -> dict[str, Any]:
    """A manifest of any kind and format. `kind` is for the messages."""
    try:
        manifest = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        raise GecflowError(f"{path.parent}: not a gecflow {kind}, as it has no {path.name}") from None
    except ValueError as error:
        raise GecflowError(f"{path}: damaged ({error}); build the {kind} again") from None
    if not isinstance(manifest, dict):
        raise GecflowError(f"{path}: does not describe a gecflow {kind}")
    return manifest
