"""A possible error, and turning it into an edit that fits its sentence."""

from collections.abc import Sequence
from typing import NamedTuple

from gecflow.synthesis.words import Word
from gecflow.text.edits import Edit


class Slip(NamedTuple):
    """Write `wrong` for the words `start:end`. The weight ranks it against other slips of its tag."""

    tag: str
    start: int
    end: int
    wrong: str
    weight: float = 1.0


def replace(tag: str, word: Word, wrong: str, weight: float = 1.0, length: int = 1) -> Slip:
    return Slip(tag, word.index, word.index + length, wrong, weight)


def drop(tag: str, word: Word, weight: float = 1.0, length: int = 1) -> Slip:
    return replace(tag, word, "", weight, length)


def insert_before(tag: str, word: Word, wrong: str, weight: float = 1.0) -> Slip:
    return replace(tag, word, wrong, weight, length=0)


def article_for(text: str) -> str:
    """Either "a" or "an", judged by spelling."""
    text = text.lower()
    if text.startswith(("hour", "hono", "honest")):
        return "an"
    return "an" if text.startswith(tuple("aeiou")) and not text.startswith(("uni", "us", "eu", "one")) else "a"


def as_edit(slip: Slip, words: Sequence[Word]) -> Edit | None:
    """The edit, with the sentence's capital kept. None if it changes nothing or would add a second error."""
    tag, start, end, wrong, _ = slip
    following = words[end].text if end < len(words) else ""
    if start and words[start - 1].lower in ("a", "an") and article_for(wrong or following) != words[start - 1].lower:
        return None
    if start == 0 and words[0].text[0].isupper() and tag != "R:ORTH":
        if not wrong:
            if not following.isalpha():
                return None
            if following.islower():
                wrong, end = following, end + 1
        elif end == 0 and words[0].is_plain and following != "I":
            wrong, end = f"{wrong} {following.lower()}", 1
        wrong = wrong[:1].upper() + wrong[1:]
    if tag != "R:ORTH" and (wrong == "i" or not wrong.isalpha()):
        wrong = " ".join(["I" if token == "i" else token for token in wrong.split()])
    if wrong == " ".join([word.text for word in words[start:end]]):
        return None
    return Edit(start, end, wrong, tag)
