"""spaCy's analysis as plain objects, which rules read many times faster than spaCy's tokens."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spacy.tokens import Doc


@dataclass(slots=True, eq=False, repr=False)
class Word:
    """Beyond each end of a sentence stands an empty word, so that rules need no bounds checks."""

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
