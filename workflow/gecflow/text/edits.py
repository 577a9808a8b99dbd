"""Token-span edits: applying them to a sentence, and finding them without a parser."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rapidfuzz.distance import Indel

# These mark a span without correcting it: ERRANT's "unknown", NUCLE's "unclear meaning", and "no error".
DETECTION_TAGS = frozenset({"UNK", "Um", "noop"})
ERRANT_TAG = re.compile(r"[MRU]:[A-Z:]+|UNK")
# Missing, replaced and unnecessary: the tags of a language that ERRANT cannot type.
OPERATIONS = ("M", "R", "U")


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


def word_edits(source: Sequence[str], output: Sequence[str]) -> list[Edit]:
    """The stretches between the tokens of a longest common subsequence. It needs no parser, so any language will do."""
    edits, source_at, output_at = [], 0, 0
    for kept in Indel.opcodes(source, output).as_matching_blocks():  # The last is empty, at the end of both.
        if (kept.a, kept.b) != (source_at, output_at):
            edits.append(Edit(source_at, kept.a, " ".join(output[output_at : kept.b])))
        source_at, output_at = kept.a + kept.size, kept.b + kept.size
    return edits


def neutral_edits(source: Sequence[str], output: Sequence[str]) -> list[Edit]:
    """`word_edits`, tagged by operation. A stretch that keeps its length is an edit for each token."""
    edits = []
    for start, end, replacement, _ in word_edits(source, output):
        tokens = replacement.split()
        if len(tokens) == end - start:
            edits += [Edit(place, place + 1, token, "R") for place, token in enumerate(tokens, start)]
        else:
            edits.append(Edit(start, end, replacement, "M" if start == end else "R" if tokens else "U"))
    return edits
