"""Verb agreement, tense, form and inflection."""

from collections.abc import Iterator
from random import Random

from gecflow.synthesis.lexicon import inflect, is_word
from gecflow.synthesis.slips import Slip, Word, drop, insert_before, replace

_OTHER_NUMBER = {"is": "are", "are": "is", "am": "is", "was": "were", "were": "was"}
_OTHER_TENSE = {"is": "was", "are": "were", "am": "was", "was": "is", "were": "are"}
_OTHER_MODAL = {"will": "would", "would": "will", "can": "could", "could": "can", "may": "might", "might": "may"}


def agreement(word: Word, rng: Random) -> Iterator[Slip]:
    if not word.is_plain:
        return
    if word.lower in _OTHER_NUMBER:
        yield replace("R:VERB:SVA", word, _OTHER_NUMBER[word.lower])
    elif word.tag in ("VBZ", "VBP") and (wrong := inflect(word.lemma, "VBP" if word.tag == "VBZ" else "VBZ")):
        yield replace("R:VERB:SVA", word, wrong, 2)


def tense(word: Word, rng: Random) -> Iterator[Slip]:
    if not word.is_plain:
        return
    if wrong := _OTHER_TENSE.get(word.lower) or (word.tag == "MD" and _OTHER_MODAL.get(word.lower)):
        yield replace("R:VERB:TENSE", word, wrong)
    elif word.tag == "VBD" and (subject := _subject(word)):
        singular = subject.tag in ("NN", "NNP") or subject.lower in ("he", "she", "it", "this")
        if wrong := inflect(word.lemma, "VBZ" if singular and not subject.child("conj") else "VBP"):
            yield replace("R:VERB:TENSE", word, wrong)
    elif word.tag in ("VBZ", "VBP") and _subject(word) and (wrong := inflect(word.lemma, "VBD")):
        yield replace("R:VERB:TENSE", word, wrong, 0.5)


def auxiliary(word: Word, rng: Random) -> Iterator[Slip]:
    if not word.is_plain:
        return
    if word.is_auxiliary and word.tag != "TO" and word.after.lower not in ("n't", "n’t"):
        # Without a modal, the verb would often need another ending as well.
        yield drop("M:VERB:TENSE", word, 0.2 if word.tag == "MD" else 1)
    elif word.tag in ("VBD", "VBP") and word.lemma != "be" and (subject := word.child("nsubj")) is word.before:
        plural = subject.tag == "NNS" or subject.lower in ("we", "they", "you")
        if word.tag == "VBP":
            yield insert_before("U:VERB:TENSE", word, rng.choice(("will", "would", "can")))
        elif word.lower == inflect(word.lemma, "VBN"):
            yield insert_before("U:VERB:TENSE", word, rng.choice(("had", "were" if plural else "was")))


def form(word: Word, rng: Random) -> Iterator[Slip]:
    if not word.is_plain or word.tag not in ("VB", "VBG", "VBN"):
        return
    helper = word.child("aux", "auxpass")
    if word.tag == "VB" and helper:
        if wrong := inflect(word.lemma, rng.choice(("VBG", "VBG", "VBN") if helper.tag == "TO" else ("VBG", "VBZ"))):
            yield replace("R:VERB:FORM", word, wrong)
        if word.before.tag == "TO" and word.dep == "xcomp" and (gerund := inflect(word.lemma, "VBG")):
            yield replace("R:VERB:FORM", word.before, gerund, length=2)
    elif word.tag != "VB" and (helper or word.dep in ("pcomp", "xcomp")):
        yield replace("R:VERB:FORM", word, word.lemma, 1.5)
        if word.tag == "VBG" and word.dep == "xcomp" and not helper:
            yield replace("R:VERB:FORM", word, f"to {word.lemma}")


def infinitive_marker(word: Word, rng: Random) -> Iterator[Slip]:
    if word.tag == "TO" and word.is_auxiliary:
        yield drop("M:VERB:FORM", word)
    elif word.tag == "VB" and word.is_plain and not any(child.tag == "TO" for child in word.children):
        causative = word.dep == "ccomp" and word.head.lemma in ("make", "let") and not word.child("aux")
        if causative or (word.before.tag == "MD" and word.before.is_plain):
            yield insert_before("U:VERB:FORM", word, "to", 3 if causative else 1)


def regularised(word: Word, rng: Random) -> Iterator[Slip]:
    """The plain ending where English has another: buyed, stoped, studys."""
    ending = {"VBD": "ed", "VBN": "ed", "VBG": "ing", "VBZ": "s"}.get(word.tag)
    if not ending or not word.is_plain or word.lemma in ("be", "have", "do") or word.dep == "amod":
        return
    wrong = (word.lemma.removesuffix("e") if ending == "ed" else word.lemma) + ending
    if not is_word(wrong) and inflect(word.lemma, word.tag):
        yield replace("R:VERB:INFL", word, wrong, 1 if ending == "ed" else 0.1)


def _subject(verb: Word) -> Word | None:
    return (verb.head if verb.is_auxiliary else verb).child("nsubj", "nsubjpass")


RULES = (agreement, tense, auxiliary, form, infinitive_marker, regularised)
