"""Adjectives and adverbs: their presence, form and place."""

from collections.abc import Iterator
from random import Random

from gecflow.synthesis.lexicon import inflect, is_word, word_set
from gecflow.synthesis.slips import Slip, drop, insert_before, replace
from gecflow.synthesis.words import Word

# Adjectives that a sentence often needs; dropping a descriptive one leaves it correct.
_LIMITING = word_set("other same own few many last next first several whole only such")
_BEFORE_ADJECTIVE = ("very", "so", "quite", "too")


def adjective(word: Word, rng: Random) -> Iterator[Slip]:
    if not word.tag.startswith("JJ") or not word.is_plain:
        return
    attributive = word.dep == "amod" and word.head is word.after and word.before.tag not in ("RB", "RBR", "RBS", ",")
    if attributive and not word.children:
        yield drop("M:ADJ", word, 5 if word.lower in _LIMITING else 1)
        if word.after.is_plain and word.after.dep != "compound" and word.lower not in _LIMITING:
            yield replace("R:WO", word, f"{word.after.lower} {word.lower}", 0.5, length=2)
    if word.tag == "JJ" and word.dep == "acomp" and word.before.lemma == "be" and not word.children:
        yield insert_before("U:ADV", word, rng.choice(_BEFORE_ADJECTIVE), 0.5)
    if word.tag == "JJR" and word.lower not in ("more", "less") and not word.child("advmod"):
        yield insert_before("U:ADV", word, "more", 3)


def comparison(word: Word, rng: Random) -> Iterator[Slip]:
    if word.tag in ("JJR", "JJS") and word.is_plain and word.lower not in ("more", "most", "less", "least"):
        plain = {"better": "good", "best": "good"}.get(word.lower, word.lemma)
        if plain != word.lower and is_word(plain):
            yield replace("R:ADJ:FORM", word, f"{'more' if word.tag == 'JJR' else 'most'} {plain}")
            yield replace("R:ADJ:FORM", word, plain)
            if other := inflect(plain, "JJS" if word.tag == "JJR" else "JJR"):
                yield replace("R:ADJ:FORM", word, other)


def redundant_adjective(word: Word, rng: Random) -> Iterator[Slip]:
    if word.tag in ("NN", "NNS") and word.is_plain and word.before.head is word:
        if word.before.tag == "PRP$":
            yield insert_before("U:ADJ", word, "own")
        elif word.before.lower == "the":
            wrong = rng.choice(("whole", "certain") if word.tag == "NN" else ("different", "various"))
            yield insert_before("U:ADJ", word, wrong, 0.1)


def adverb(word: Word, rng: Random) -> Iterator[Slip]:
    if word.lemma in ("return", "repeat", "reply") and word.tag.startswith("VB") and word.after.tag in ("IN", "."):
        yield insert_before("U:ADV", word.after, "again" if word.lemma == "repeat" else "back", 3)
    if not word.tag.startswith("RB") or word.dep != "advmod" or not word.is_plain or word.children:
        return
    if word.after.text != ",":
        yield drop("M:ADV", word, 0.3 if word.lower.endswith("ly") else 1)
    if word.head.tag.startswith("VB") and word.before.is_auxiliary and word.before.is_plain:
        yield replace("R:WO", word.before, f"{word.lower} {word.before.lower}", 2, length=2)
    elif word.head is word.after and word.after.tag.startswith("VB") and word.after.is_plain:
        yield replace("R:WO", word, f"{word.after.lower} {word.lower}", 2, length=2)


RULES = (adjective, comparison, redundant_adjective, adverb)
