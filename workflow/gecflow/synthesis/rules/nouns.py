"""Noun number, inflection and possessives."""

from collections.abc import Iterator
from random import Random

from gecflow.synthesis.lexicon import inflect, is_word, word_set
from gecflow.synthesis.slips import Slip, drop, insert_before, replace
from gecflow.synthesis.words import Word

UNCOUNTABLE = word_set(
    "advice baggage clothing equipment evidence feedback furniture garbage homework housework information knowledge "
    "luggage music pollution progress research software traffic transportation violence wealth "
    "assistance awareness employment electricity happiness health hardware machinery poverty safety scenery spam"
)


def number(word: Word, rng: Random) -> Iterator[Slip]:
    if word.tag not in ("NN", "NNS") or not word.is_plain or word.dep == "compound":
        return
    if word.tag == "NNS" and word.lemma != word.lower and is_word(word.lemma) and word.after.tag != "POS":
        yield replace("R:NOUN:NUM", word, word.lemma, 3)
    elif word.tag == "NN" and is_word(plural := inflect(word.lemma, "NNS")) and not word.lower.endswith("ing"):
        yield replace("R:NOUN:NUM", word, plural)


def regularised(word: Word, rng: Random) -> Iterator[Slip]:
    """A plain -s where English has another plural or none: childs, lifes, informations."""
    irregular = word.tag == "NNS" and not word.lower.endswith(("ies", "ches", "shes", "xes"))  # Those are spelling.
    takes_no_s = irregular or (word.tag == "NN" and word.lower in UNCOUNTABLE and word.dep != "compound")
    if takes_no_s and word.is_plain and not word.lemma.endswith("s") and is_word(word.lemma):
        wrong = word.lemma + "s"
        if not is_word(wrong):
            yield replace("R:NOUN:INFL", word, wrong)


def possessive(word: Word, rng: Random) -> Iterator[Slip]:
    owner = word.before
    if word.tag == "POS":
        yield drop("M:NOUN:POSS", word)
        if owner.tag == "NN" and owner.is_plain and word.lower == "'s":
            yield replace("R:NOUN:POSS", owner, owner.lower + "s", length=2)
        elif owner.tag == "NNS" and owner.is_plain:
            yield replace("R:NOUN:POSS", word, "'s" if word.lower == "'" else "'")
    elif word.tag == "NNS" and word.is_plain and word.dep == "pobj" and word.lower == word.lemma + "s":
        yield replace("R:NOUN:POSS", word, f"{word.lemma} 's", 0.05)
    if word.tag in ("NN", "NNS") and owner.dep == "compound" and owner.head is word and owner.tag in ("NN", "NNP"):
        yield insert_before("U:NOUN:POSS", word, "'s")


def missing_or_redundant(word: Word, rng: Random) -> Iterator[Slip]:
    if word.tag not in ("NN", "NNS") or not word.is_plain:
        return
    if word.dep == "compound" or (word.before.head is word and word.before.dep in ("amod", "compound", "nummod")):
        yield drop("M:NOUN", word)
    if word.tag == "NN" and word.dep in ("dobj", "pobj") and word.after.tag in (".", ",", "IN"):
        if word.lower.endswith(("tion", "ment", "ing")):
            yield insert_before("U:NOUN", word.after, rng.choice(("process", "problem", "activity")), 0.3)
        elif word.lower in ("day", "night", "morning", "evening", "summer", "winter", "year", "week", "future"):
            yield insert_before("U:NOUN", word.after, "time")


RULES = (number, regularised, possessive, missing_or_redundant)
