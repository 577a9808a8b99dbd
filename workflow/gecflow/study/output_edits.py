"""Systems' outputs as edits of their source. Without the source they hold no sentence, so they can go into git."""

import hashlib
import json
import lzma
from collections.abc import Mapping, Sequence
from itertools import chain, repeat
from pathlib import Path

from pydantic import BaseModel, ValidationError

from gecflow.decoding.ensemble import word_edits
from gecflow.errors import GecflowError
from gecflow.files import atomic_path
from gecflow.text.edits import Edit, apply_edits

_FORMAT = 1


class _Content(BaseModel):
    format: int
    source: str
    # By system, for each sentence: each edit's start, end and replacement.
    systems: dict[str, list[list[tuple[int, int, str]]]]


def save_output_edits(path: Path, sources: Sequence[str], outputs: Mapping[str, Sequence[str]]) -> None:
    systems = {
        name: [
            [edit[:3] for edit in word_edits(source.split(), line.split())]
            for source, line in zip(sources, lines, strict=True)
        ]
        for name, lines in outputs.items()
    }
    content = _Content(format=_FORMAT, source=_digest(sources), systems=systems)
    with atomic_path(path) as scratch:
        scratch.write_bytes(lzma.compress(content.model_dump_json().encode()))


def restore_outputs(path: Path, sources: Sequence[str], source_path: Path) -> dict[str, list[str]]:
    """Each system's tokenised sentences."""
    try:
        stored = json.loads(lzma.decompress(path.read_bytes()))
        if stored["format"] > _FORMAT:
            raise GecflowError(f"{path}: written by a later gecflow")
        content = _Content.model_validate(stored)
    except (lzma.LZMAError, ValidationError, ValueError, KeyError, TypeError):
        raise GecflowError(f"{path}: not a study's file of edits, or damaged") from None
    if content.source != _digest(sources):
        raise GecflowError(
            f"{source_path}: not the source of {path}; it must have the set's sentences, in its order and tokenisation"
        )
    return {
        name: [
            " ".join(apply_edits(source.split(), (Edit(*edit) for edit in edits)))
            for source, edits in zip(chain(sources, repeat("")), sentences, strict=False)
        ]
        for name, sentences in content.systems.items()
    }


def _digest(sources: Sequence[str]) -> str:
    """Blank lines at the end, which editors add and remove, do not count."""
    return hashlib.sha256("\n".join(" ".join(source.split()) for source in sources).rstrip().encode()).hexdigest()
