"""Prepositions, and the particles of phrasal verbs."""

from collections.abc import Iterator
from random import Random

from gecflow.synthesis.lexicon import confusable
from gecflow.synthesis.slips import Slip, drop, insert_before, replace
from gecflow.synthesis.words import Word

_PREPOSITIONS = confusable(
    "in on at", "for to", "of for", "of from", "by with", "about of", "in into", "during in", "since from",
    "among between", "to at", "over on", "through by", "than from",
)  # fmt: skip
_PARTICLES = confusable("up out", "out off", "down off", "up on", "out over")
_EXTRA_PREPOSITION = {
    "about": "consider describe discuss explain know learn mention study understand",
    "for": "await order request seek",
    "on": "affect emphasise emphasize influence stress",
    "to": "answer ask attend call enter help join reach tell visit",
    "with": "contact face marry meet",
}
_EXTRA_PARTICLE = {
    "up": "add build choose collect create develop finish grow improve increase keep meet open raise start use",
    "out": "describe discover explain find help list lose make produce see show solve try",
    "down": "cut drop lower reduce write",
}
_PREPOSITION_AFTER = {verb: extra for extra, verbs in _EXTRA_PREPOSITION.items() for verb in verbs.split()}
_PARTICLE_AFTER = {verb: extra for extra, verbs in _EXTRA_PARTICLE.items() for verb in verbs.split()}


def present(word: Word, rng: Random) -> Iterator[Slip]:
    if not word.is_plain:
        return
    if word.tag == "RP":
        yield drop("M:PART", word)
        if word.lower in _PARTICLES:
            yield replace("R:PART", word, rng.choice(_PARTICLES[word.lower]))
    elif word.tag == "IN" and word.dep in ("prep", "agent", "dative") and word.lower in _PREPOSITIONS:
        yield drop("M:PREP", word, 2 if word.head is word.before and word.head.tag.startswith("VB") else 0.5)
        yield replace("R:PREP", word, rng.choice(_PREPOSITIONS[word.lower]))


def after_verb(word: Word, rng: Random) -> Iterator[Slip]:
    """A word between a verb and its direct object."""
    if not word.tag.startswith("VB") or word.child("prt") or word.after.tag not in ("DT", "PRP$", "JJ", "NN", "NNS"):
        return
    if not word.is_plain or not word.child("dobj") or word.lemma in ("have", "do"):
        return
    if word.lemma in _PREPOSITION_AFTER:
        yield insert_before("U:PREP", word.after, _PREPOSITION_AFTER[word.lemma], 5)
    else:
        yield insert_before("U:PREP", word.after, rng.choice(("to", "for", "with", "of")), 0.2)
    if word.lemma in _PARTICLE_AFTER:
        yield insert_before("U:PART", word.after, _PARTICLE_AFTER[word.lemma])


def before_time_or_place(word: Word, rng: Random) -> Iterator[Slip]:
    if word.lower in ("last", "next", "every", "this") and word.head.dep == "npadvmod":
        yield insert_before("U:PREP", word, "in", 3)
    elif word.lower in ("home", "abroad", "there") and word.before.lemma in ("go", "come", "return"):
        yield insert_before("U:PREP", word, "to", 5)


RULES = (present, after_verb, before_time_or_place)
