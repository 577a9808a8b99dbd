"""Systems' outputs as edits of their source, in a form that can go into git, and the way back to the text.

The edits of a shifted or rewritten output spell out whole sentences, and some corpora may not be passed on at all. So
they are encrypted with a key that is made from the set's sentences: whoever can read them has the corpus already.
"""

import hashlib
import json
import lzma
from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from itertools import chain, repeat
from pathlib import Path
from typing import TYPE_CHECKING

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from pydantic import TypeAdapter

from gecflow.errors import GecflowError
from gecflow.files import atomic_path, read_lines, write_lines
from gecflow.text.edits import Edit, apply_edits, word_edits

if TYPE_CHECKING:
    from gecflow.study.plan.plan import Plan

_FORMAT = 2
# By system, for each sentence: each edit's start, end and replacement.
_EDITS = TypeAdapter(dict[str, list[list[tuple[int, int, str]]]])


def restore_set(plan: "Plan", experiment: str, model: str, set_name: str) -> None:
    """Write the best outputs of a run, which another machine may have decoded."""
    layout, source = plan.layout, plan.layout.source(set_name)
    for name, lines in restore_outputs(layout.edits(experiment, model, set_name), read_lines(source), source).items():
        write_lines(layout.outputs(experiment, model, set_name) / f"{name}.txt", lines)


def save_output_edits(path: Path, sources: Sequence[str], outputs: Mapping[str, Sequence[str]]) -> None:
    systems = {
        name: [
            [edit[:3] for edit in word_edits(source.split(), line.split())]
            for source, line in zip(sources, lines, strict=True)
        ]
        for name, lines in outputs.items()
    }
    sealed = _cipher(sources).encrypt(lzma.compress(_EDITS.dump_json(systems)), None)
    content = {"format": _FORMAT, "source": _digest(sources), "sealed": b64encode(sealed).decode()}
    with atomic_path(path) as scratch:
        scratch.write_bytes(lzma.compress(json.dumps(content).encode()))


def restore_outputs(path: Path, sources: Sequence[str], source_path: Path) -> dict[str, list[str]]:
    """Each system's tokenised sentences."""
    try:
        stored = json.loads(lzma.decompress(path.read_bytes()))
        if stored["format"] > _FORMAT:
            raise GecflowError(f"{path}: written by a later gecflow")
        if stored["source"] != _digest(sources):
            raise GecflowError(
                f"{source_path}: not the source of {path}; "
                "it must have the set's sentences, in its order and tokenisation"
            )
        if stored["format"] == 1:
            systems = _EDITS.validate_python(stored["systems"])
        else:
            systems = _EDITS.validate_json(lzma.decompress(_cipher(sources).decrypt(b64decode(stored["sealed"]), None)))
    except (lzma.LZMAError, InvalidTag, ValueError, KeyError, TypeError):
        raise GecflowError(f"{path}: not a study's file of edits, or damaged") from None
    return {
        name: [
            " ".join(apply_edits(source.split(), (Edit(*edit) for edit in edits)))
            for source, edits in zip(chain(sources, repeat("")), sentences, strict=False)
        ]
        for name, sentences in systems.items()
    }


def _cipher(sources: Sequence[str]) -> AESSIV:
    """AES-SIV needs no random number, so the same outputs give the same file."""
    return AESSIV(hashlib.sha512(_text(sources)).digest())


def _digest(sources: Sequence[str]) -> str:
    return hashlib.sha256(_text(sources)).hexdigest()


def _text(sources: Sequence[str]) -> bytes:
    """Blank lines at the end, which editors add and remove, do not count."""
    return "\n".join(" ".join(source.split()) for source in sources).rstrip().encode()
