"""The parts that hold a clause together: pronouns, conjunctions, the copula and contractions."""

from collections.abc import Iterator
from random import Random

from gecflow.synthesis.lexicon import confusable
from gecflow.synthesis.slips import Slip, Word, drop, insert_before, replace

_PRONOUNS = confusable("he him", "she her", "it them", "it they", "they them", "who whom", "themselves them", "we us")
_CONJUNCTIONS = confusable("and or", "and but")
_CONTRACTED = {"not": "n't", "are": "'re", "am": "'m", "have": "'ve", "will": "'ll", "would": "'d", "is": "'s"}


def pronoun(word: Word, rng: Random) -> Iterator[Slip]:
    if word.tag in ("PRP", "WP", "EX") and word.text.isalpha():
        if word.after.text[:1] not in ("'", "’"):
            yield drop("M:PRON", word, 3 if word.lower in ("it", "who", "there") else 1)
        if word.lower in _PRONOUNS and word.is_plain:
            yield replace("R:PRON", word, rng.choice(_PRONOUNS[word.lower]))
    elif word.tag in ("VBZ", "VBP", "VBD", "MD") and word.before.tag.startswith("NN"):
        subject = (word.head if word.is_auxiliary else word).child("nsubj", "nsubjpass")
        if subject and subject.tag in ("NN", "NNS") and subject.index < word.index:
            yield insert_before("U:PRON", word, "they" if subject.tag == "NNS" else "it")


def conjunction(word: Word, rng: Random) -> Iterator[Slip]:
    if word.tag == "CC" and word.lower in _CONJUNCTIONS:
        yield drop("M:CONJ", word, 3 if word.before.text == "," else 1)
        yield replace("R:CONJ", word, rng.choice(_CONJUNCTIONS[word.lower]))
    elif word.text == "," and (clause := word.head.child("advcl")) and clause.index < word.index < word.head.index:
        if (marker := clause.child("mark", "advmod")) and word.after.tag in ("PRP", "DT", "EX"):
            concessive = marker.lower in ("although", "though", "while")
            yield insert_before("U:CONJ", word.after, "but" if concessive else "and", 5 if concessive else 1)
    elif word.index == 0 and word.tag in ("PRP", "DT"):
        yield insert_before("U:CONJ", word, rng.choice(("and", "but")), 0.1)


def main_verb(word: Word, rng: Random) -> Iterator[Slip]:
    if not word.tag.startswith("VB") or word.is_auxiliary or not word.is_plain:
        return
    if word.lemma in ("be", "have") and word.after.lower not in ("n't", "n’t"):
        yield drop("M:VERB", word, 1 if word.lemma == "be" else 0.2)
    elif word.tag == "VBG" and word.dep == "pcomp" and word.child("dobj"):
        yield drop("M:VERB", word, 0.5)
    if word.tag == "VB" and word.before.tag == "TO" and word.dep == "advcl":
        yield insert_before("U:VERB", word, rng.choice(("go", "help", "try")), 0.1)


def phrase(word: Word, rng: Random) -> Iterator[Slip]:
    """Two neighbouring function words, which ERRANT files under OTHER."""
    if not word.is_plain:
        return
    if word.dep == "prep" and word.after.lower in ("the", "a", "an"):
        yield drop("M:OTHER", word, 0.3, length=2)
    elif word.dep in ("nsubj", "expl") and word.lower in ("it", "there", "which", "who") and word.after.lemma == "be":
        yield drop("M:OTHER", word, length=2)
    elif word.lower in ("many", "some", "most", "all") and word.after.tag == "NNS" and word.head is word.after:
        yield insert_before("U:OTHER", word.after, "of the")
    elif word.dep == "acl" and word.tag == "VBN" and word.head is word.before:
        yield insert_before("U:OTHER", word, "that are" if word.head.tag == "NNS" else "that is", 0.5)


def contraction(word: Word, rng: Random) -> Iterator[Slip]:
    if word.lower in _CONTRACTED.values() and word.tag != "POS":
        yield drop("M:CONTR", word, 0.1 if word.lower == "n't" else 1)
    elif word.text == "not":
        if word.before.lower in ("do", "does", "did", "is", "are", "was", "were", "has", "have", "could", "would"):
            yield replace("R:CONTR", word, "n't")
    elif word.before.tag in ("PRP", "EX") and word.before.dep in ("nsubj", "nsubjpass", "expl"):
        if word.text in _CONTRACTED and (word.text != "have" or word.is_auxiliary):
            yield replace("R:CONTR", word, _CONTRACTED[word.text])
        elif word.tag in ("VBP", "VBZ") and word.lemma not in ("be", "have", "do"):
            wrong = "'s" if word.tag == "VBZ" else "'m" if word.before.text == "I" else "'re"
            yield insert_before("U:CONTR", word, wrong)


RULES = (pronoun, conjunction, main_verb, phrase, contraction)
