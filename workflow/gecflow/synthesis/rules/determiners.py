"""Articles and other determiners."""

from collections.abc import Iterator
from random import Random

from gecflow.synthesis.lexicon import confusable
from gecflow.synthesis.slips import Slip, article_for, drop, insert_before, replace
from gecflow.synthesis.words import Word

_CONFUSED = confusable("this these", "that those", "its their", "some any", "each every", "every all")


def present(word: Word, rng: Random) -> Iterator[Slip]:
    if not word.is_plain or word.dep not in ("det", "poss") or word.tag not in ("DT", "PRP$"):
        return
    if word.lower in ("a", "an", "the") or word.tag == "PRP$":
        yield drop("M:DET", word, 1 if word.tag == "DT" else 0.2)
    if word.lower in ("a", "an"):
        yield replace("R:DET", word, "the", 2)
        yield replace("R:DET", word, "a" if word.lower == "an" else "an", 1 if word.lower == "an" else 0.1)
    elif word.lower == "the" and word.head.tag == "NN":
        yield replace("R:DET", word, article_for(word.after.text))
    elif word.tag == "PRP$":
        yield replace("R:DET", word, "the", 0.5)
    if word.lower in _CONFUSED:
        yield replace("R:DET", word, rng.choice(_CONFUSED[word.lower]))


def absent(word: Word, rng: Random) -> Iterator[Slip]:
    """An article before a bare noun phrase."""
    if not word.tag.startswith("NN") or word.dep not in ("nsubj", "nsubjpass", "dobj", "pobj", "attr"):
        return
    if word.child("det", "poss", "nummod", "predet"):
        return
    first = word
    while first.children and first.children[0].index < first.index:
        first = first.children[0]
    if first.tag in ("JJ", "NN", "NNS", "NNP") and first.text.isalpha() and first.before.tag != "DT":
        article = article_for(first.text) if word.tag == "NN" and rng.random() < 0.3 else "the"
        yield insert_before("U:DET", first, article, 0.2 if word.tag == "NNP" else 1)


RULES = (present, absent)
