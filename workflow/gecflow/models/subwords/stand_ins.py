"""Carrying words through a model whose vocabulary cannot write them."""

import re
import unicodedata
from collections.abc import Callable
from difflib import SequenceMatcher


def stand_in_for(word: str, spellable: Callable[[str], bool]) -> str:
    """A similar word that the model can write: accents go, and X replaces what is still unknown."""
    letters = (letter for letter in unicodedata.normalize("NFKD", word) if not unicodedata.combining(letter))
    similar = re.sub("X+", "X", "".join(letter if spellable(letter) else "X" for letter in letters))
    return similar if similar and spellable(similar) else "X"


def restore_words(source: str, spelled: str, output: str) -> str:
    """Put the source's own words back into an output written from `spelled`.

    An edit that touches a stand-in is dropped: the model never saw the word that it would change.
    """
    words, seen, written = source.split(), spelled.split(), output.split()
    if words == seen:
        return output
    restored: list[str] = []
    for operation, start, end, new_start, new_end in SequenceMatcher(None, seen, written, False).get_opcodes():
        keep = operation == "equal" or words[start:end] != seen[start:end]
        restored += words[start:end] if keep else written[new_start:new_end]
    return " ".join(restored)
