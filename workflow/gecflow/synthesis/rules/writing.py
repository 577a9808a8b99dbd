"""Spelling, capitals, spacing and punctuation."""

import re
from collections.abc import Iterator
from random import Random

from gecflow.synthesis.lexicon import is_word, word_set
from gecflow.synthesis.slips import Slip, Word, drop, insert_before, replace

_MISSPELLINGS = tuple(
    (re.compile(pattern), written)
    for pattern, written in (
        (r"([a-z])\1", r"\1"),  # a double letter written once
        (r"(?<=[aeiou])([lmnprst])(?=[aeiou])", r"\1\1"),
        (r"(?<=.)(i)(e)|(?<=.)(e)([ia])", r"\2\1\4\3"),
        (r"(?<=..[^aeiou])[ai](?=[^aeiou].)", "e"),  # an unstressed vowel written by ear
        (r"(?<=..[^aeiou])e(?=[nr][a-z])", "a"),
        (r"(?<=...)e(?=[^aeiou][aeiouy])", ""),
        (r"(?<=.)c(?=[ei])", "s"),
        (r"(?<=.)ph", "f"),
        (r"(?<=[cgw])h", ""),
        (r"(?<=.)ou", "o"),
    )
)
_SHORTEST_MISSPELT = 5
_JOINED = word_set("a_lot in_fact at_least every_day of_course as_well even_though each_other no_one in_front")
_SPLIT = re.compile(r"(any|every|some|with|them|your|my|may|week|home|work|life|over|under|out|news|world)(.{3,})")


def spelling(word: Word, rng: Random) -> Iterator[Slip]:
    if not word.is_plain or len(word.lower) < _SHORTEST_MISSPELT:
        return
    pattern, written = rng.choice(_MISSPELLINGS)
    wrong = pattern.sub(written, word.lower, count=1)
    if not is_word(wrong) and is_word(word.lower):
        yield replace("R:SPELL", word, wrong, len(wrong) / _SHORTEST_MISSPELT)


def capitals_and_spaces(word: Word, rng: Random) -> Iterator[Slip]:
    if word.text.istitle() and word.text.isalpha():
        yield replace("R:ORTH", word, word.lower, 3 if word.text == "I" or word.tag == "JJ" else 1)
    elif word.is_plain:
        if word.tag == "NN":
            yield replace("R:ORTH", word, word.lower.capitalize(), 0.2)
        if f"{word.lower}_{word.after.text}" in _JOINED:
            yield replace("R:ORTH", word, word.text + word.after.text, 5, length=2)
        if (parts := _SPLIT.fullmatch(word.text)) and word.tag != "VBG" and is_word(parts[2]):
            yield replace("R:ORTH", word, f"{parts[1]} {parts[2]}", 3)


def punctuation(word: Word, rng: Random) -> Iterator[Slip]:
    if word.text == ",":
        yield drop("M:PUNCT", word, 3)
        yield replace("R:PUNCT", word, rng.choice(".;"), 0.3)
    elif word.text in (";", ":"):
        yield replace("R:PUNCT", word, ",", 3)
    elif word.text in (".", "?") and not word.after.text:
        yield drop("M:PUNCT", word, 0.3)
        yield replace("R:PUNCT", word, "," if word.text == "." else ".", 0.1 if word.text == "." else 3)
    elif word.before.text.isalpha():
        if word.dep == "mark" or word.tag in ("CC", "WDT"):
            yield insert_before("U:PUNCT", word, ",", 2 if word.lower == "that" else 1)
        elif word.dep == "ROOT" and word.before.tag.startswith("NN") and word.is_plain:
            yield insert_before("U:PUNCT", word, ",")


RULES = (spelling, capitals_and_spaces, punctuation)
