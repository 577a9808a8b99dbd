"""A correction as lines for a person to read."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gecflow.correction.corrector import Correction

_RED, _GREEN, _DIM = "31", "32", "2"


def describe(correction: "Correction", explain: bool, has_datastore: bool, in_colour: bool) -> Iterator[str]:
    """The corrected line, then, indented, its edits and any alternatives."""

    def paint(text: str, colour: str) -> str:
        return f"\033[{colour}m{text}\033[0m" if in_colour else text

    yield correction.correction
    for edit in correction.edits if explain else []:
        old, new = correction.source[edit.start : edit.end].strip() or "∅", edit.replacement.strip() or "∅"
        share = "" if edit.confidence is None else f"  {edit.confidence:.0%}"
        yield f"    {paint(old, _RED)} → {paint(new, _GREEN)}  {edit.type}{share}"
        if has_datastore:
            example = f"example: {edit.example.marked()}" if edit.example else "no neighbour supports this edit"
            yield f"        {paint(example, _DIM)}"
    for rank, candidate in enumerate(correction.candidates[1:], 2):
        yield f"    {paint(f'{rank}. ({candidate.score:.3f})', _DIM)} {candidate.text}"
