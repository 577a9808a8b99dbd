"""ERRANT's error tags. M is missing, U unnecessary and R replaced, each seen from the erroneous side."""

from collections.abc import Iterable

from gecflow.errors import GecflowError

_WORD_CLASSES = ("ADJ", "ADV", "CONJ", "DET", "NOUN", "PART", "PREP", "PRON", "PUNCT", "VERB")
_WITH_ANY_OPERATION = (*_WORD_CLASSES, "CONTR", "NOUN:POSS", "OTHER", "VERB:FORM", "VERB:TENSE")
_REPLACED_ONLY = ("ADJ:FORM", "MORPH", "NOUN:INFL", "NOUN:NUM", "ORTH", "SPELL", "VERB:INFL", "VERB:SVA", "WO")

ERRANT_TAGS: tuple[str, ...] = tuple(
    sorted(
        [f"{operation}:{kind}" for operation in "MRU" for kind in _WITH_ANY_OPERATION]
        + [f"R:{kind}" for kind in _REPLACED_ONLY]
    )
)


def checked_tags(tags: Iterable[str]) -> tuple[str, ...]:
    """The distinct tags in their order, provided ERRANT has them all."""
    distinct = tuple(dict.fromkeys([tags] if isinstance(tags, str) else tags))
    if unknown := [tag for tag in distinct if tag not in ERRANT_TAGS]:
        raise GecflowError(f"not an ERRANT tag: {', '.join(unknown)}; the tags are {' '.join(ERRANT_TAGS)}")
    return distinct
