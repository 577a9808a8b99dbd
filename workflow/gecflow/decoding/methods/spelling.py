"""A spell-checker for sources. A model that sees only subwords often turns a misspelling into an unrelated word."""

from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

from pydantic import Field

from gecflow.decoding.method import METHODS, Method
from gecflow.synthesis.lexicon import is_word, word_classes

_SHORTEST_WORD, _LONGEST_WORD = 4, 30


@METHODS.register("spelling")
class Spelling(Method):
    spell: bool = Field(default=False, description="Respell unknown words before the model reads them.")

    order = 40

    @property
    def is_beyond_papers(self) -> bool:
        return False  # it prepares the input of any method, the papers' included

    def read(self, source: str) -> str:
        return respell(source)


def respell(sentence: str) -> str:
    """Word for word. A capital marks a name, except at the sentence's start."""
    words = sentence.split()
    return " ".join(
        _respell(word.lower()).capitalize() if not place and word.istitle() else _respell(word)
        for place, word in enumerate(words)
    )


@lru_cache(100_000)
def _respell(word: str) -> str:
    is_plain = word.isascii() and word.isalpha() and word.islower()
    if not is_plain or not _SHORTEST_WORD <= len(word) <= _LONGEST_WORD or _is_known(word):
        return word
    from symspellpy import Verbosity

    # Writers seldom miss the first letter, and leave letters out more often than they add them.
    scores: dict[str, float] = {
        found.term: found.count * (20 if found.term[0] == word[0] else 1) * (10 if len(found.term) > len(word) else 1)
        for found in _checker().lookup(word, Verbosity.CLOSEST)
    }
    best = max(scores, key=scores.__getitem__, default=word)
    return best if best.isalpha() else word  # a contraction would need tokenising, and models restore those well


def _is_known(word: str) -> bool:
    """ERRANT's list and SymSpell's lack many American spellings, which LemmInflect has."""
    return is_word(word) or word in _checker().words or bool(word_classes(word))


@cache
def _checker() -> Any:
    from symspellpy import SymSpell

    checker = SymSpell(max_dictionary_edit_distance=2)
    checker.load_dictionary(str(files("symspellpy") / "frequency_dictionary_en_82_765.txt"), 0, 1, encoding="utf-8")
    return checker
