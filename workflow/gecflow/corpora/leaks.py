"""Finding the sentences of dev and test sets in pairs that are meant for training or for a datastore."""

import re
from collections.abc import Iterable, Mapping
from itertools import accumulate

from gecflow.text.pair import Pair

_WORD = re.compile(r"[^\W_]+")
_SENTENCE_END = re.compile(r"[.!?…。！？]")
_CLAUSE_END = re.compile(r"[.!?…。！？,;，；]")
# The shorter a sentence, the likelier that another writer used the same words, as in "Thank you". So it needs this
# many letters to count as a copy where it is less than the whole side of a pair.
_LETTERS_AS_SENTENCE = 10
_LETTERS_AS_CLAUSE = 20
_LETTERS_ANYWHERE = 50


class HeldOutSentences:
    """Sentences are compared by their letters and digits, so case, punctuation and tokenisation do not hide a copy.

    A search takes one look-up for each word of the pair, however many sentences are held out.
    """

    def __init__(self, sets: Mapping[str, Iterable[str]]) -> None:
        """`sets` has every source and reference of each set. A sentence of several sets counts for the first."""
        self._set_of: dict[str, str] = {}
        for name, texts in sets.items():
            for text in texts:
                # A set's line may hold several sentences, of which a pair has just one.
                parts = [part for part in _letters_between(_SENTENCE_END, text) if len(part) >= _LETTERS_AS_CLAUSE]
                for letters in filter(None, ["".join(_words(text)), *parts]):
                    self._set_of.setdefault(letters, name)
        self._by_opening: dict[str, list[str]] = {}
        for letters in self._set_of:
            if len(letters) >= _LETTERS_AS_SENTENCE:
                self._by_opening.setdefault(letters[:_LETTERS_AS_SENTENCE], []).append(letters)

    def set_found_in(self, pair: Pair) -> str | None:
        """The name of a set that has a sentence in the pair's source or target."""
        return self._set_found_in(pair.source) or self._set_found_in(pair.target)

    def _set_found_in(self, text: str) -> str | None:
        words = _words(text)
        letters = "".join(words)
        if letters in self._set_of:
            return self._set_of[letters]
        for start in _bounds(words):
            for held_out in self._by_opening.get(letters[start : start + _LETTERS_AS_SENTENCE], ()):
                if letters.startswith(held_out, start) and _stands_apart(text, start, len(held_out)):
                    return self._set_of[held_out]
        return None


def _stands_apart(text: str, start: int, length: int) -> bool:
    """Whether so many of the text's letters, from the `start`th on, count as a copy where they stand."""
    if length >= _LETTERS_ANYWHERE:
        return True
    bounds = _bounds(_letters_between(_CLAUSE_END if length >= _LETTERS_AS_CLAUSE else _SENTENCE_END, text))
    return start in bounds and start + length in bounds


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _letters_between(marks: re.Pattern[str], text: str) -> list[str]:
    return ["".join(_words(piece)) for piece in marks.split(text)]


def _bounds(pieces: Iterable[str]) -> list[int]:
    """Where each piece starts once they are joined, and where the last ends."""
    return list(accumulate(map(len, pieces), initial=0))
