"""ERRANT's edits between two parses, with its slow alignment run only where the sentences differ."""

from typing import TYPE_CHECKING, Any

from rapidfuzz.distance import Postfix, Prefix

if TYPE_CHECKING:
    from spacy.tokens import Doc


def errant_edits(annotator: Any, source: "Doc", target: "Doc") -> list[Any]:
    """Exactly what ERRANT's `annotator.annotate(source, target)` returns."""
    old, new = list(source), list(target)
    start, shared_end = _shared_ends([token.text for token in old], [token.text for token in new])
    alignment = annotator.align(old[start : len(old) - shared_end], new[start : len(new) - shared_end])
    alignment.orig, alignment.cor = source, target
    alignment.align_seq = [(step, *(start + place for place in places)) for step, *places in alignment.align_seq]
    return [annotator.classify(edit) for edit in annotator.merge(alignment)]


def _shared_ends(old: list[str], new: list[str]) -> tuple[int, int]:
    """How many tokens at the start and at the end ERRANT is sure to match with each other.

    It traces its alignment back from the end and always matches equal tokens, so that holds for all of a shared end.
    It holds for a shared start unless the last word of that recurs, in any case, in the part that differs.
    """
    end = Postfix.similarity(old, new)
    old, new = old[: len(old) - end], new[: len(new) - end]
    start = Prefix.similarity(old, new)
    differing = {token.lower() for token in old[start:] + new[start:]}
    while start and old[start - 1].lower() in differing:
        start -= 1
    return start, end
