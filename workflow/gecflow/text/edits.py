"""Token-span edits, and applying them to a sentence."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

# These mark a span without correcting it: ERRANT's "unknown", NUCLE's "unclear meaning", and "no error".
DETECTION_TAGS = frozenset({"UNK", "Um", "noop"})
ERRANT_TAG = re.compile(r"[MRU]:[A-Z:]+|UNK")


class Edit(NamedTuple):
    """Replace the source tokens `start:end` by `replacement`, whose tokens are joined by single spaces."""

    start: int
    end: int
    replacement: str
    tag: str = ""


def apply_edits(tokens: Sequence[str], edits: Iterable[Edit]) -> list[str]:
    """Return the corrected tokens. Edits tagged UNK, Um or noop change nothing.

    Insertions at one position keep their order. Of overlapping edits, the one that starts first wins, then the
    longer: an annotator's rewrite of a phrase already covers the corrections nested in it. A deletion that overlaps
    a rewrite is dropped, because CoNLL's annotators left a correction empty when another edit held it.
    """
    corrections = [edit for edit in edits if edit.tag not in DETECTION_TAGS]
    rewritten = {index for edit in corrections if edit.replacement for index in range(edit.start, edit.end)}
    corrections = [
        edit for edit in corrections if edit.replacement or rewritten.isdisjoint(range(edit.start, edit.end))
    ]
    corrected: list[str] = []
    position = 0
    for edit in sorted(corrections, key=lambda edit: (edit.start, edit.end > edit.start, -edit.end)):
        if not 0 <= edit.start <= edit.end <= len(tokens):
            raise ValueError(f"{edit} lies outside a sentence of {len(tokens)} tokens")
        if edit.start >= position:
            corrected += tokens[position : edit.start]
            corrected += edit.replacement.split()
            position = edit.end
    corrected += tokens[position:]
    return corrected
