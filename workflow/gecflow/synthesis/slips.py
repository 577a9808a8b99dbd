"""What the rules read and write: a clean sentence's words, and the errors that a writer might make in them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from gecflow.text.edits import Edit

if TYPE_CHECKING:
    from spacy.tokens import Doc


@dataclass(slots=True, eq=False, repr=False)
class Word:
    """spaCy's analysis as a plain object, which rules read many times faster than spaCy's tokens.

    Beyond each end of a sentence stands an empty word, so that rules need no bounds checks.
    """

    index: int
    text: str = ""
    lower: str = ""
    lemma: str = ""
    tag: str = ""  # Penn Treebank
    dep: str = ""
    children: list["Word"] = field(default_factory=list)
    head: "Word" = field(init=False)
    before: "Word" = field(init=False)
    after: "Word" = field(init=False)
    is_plain: bool = field(init=False)  # letters only, and no part of a name or title
    is_auxiliary: bool = field(init=False)

    def __post_init__(self) -> None:
        self.head = self.before = self.after = self
        opens_sentence = self.index == 0 and not self.tag.startswith("NNP")
        self.is_plain = self.text.isalpha() and (self.text.islower() or opens_sentence)
        self.is_auxiliary = self.dep in ("aux", "auxpass")

    def child(self, *deps: str) -> "Word | None":
        return next((child for child in self.children if child.dep in deps), None)


def words_of(doc: "Doc") -> list[Word]:
    words = [Word(token.i, token.text, token.lower_, token.lemma_.lower(), token.tag_, token.dep_) for token in doc]
    for word, token in zip(words, doc, strict=True):
        word.head = words[token.head.i]
        if word.head is not word:
            word.head.children.append(word)
    for left, right in pairwise([Word(-1), *words, Word(len(words))]):
        left.after, right.before = right, left
    return words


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
