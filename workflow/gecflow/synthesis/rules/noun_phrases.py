"""Determiners, adjectives and adverbs, nouns, and prepositions with the particles of phrasal verbs."""

from collections.abc import Iterator
from random import Random

from gecflow.synthesis.lexicon import confusable, inflect, is_word, word_set
from gecflow.synthesis.slips import Slip, Word, article_for, drop, insert_before, replace

_DETERMINERS = confusable("this these", "that those", "its their", "some any", "each every", "every all")
# Adjectives that a sentence often needs; dropping a descriptive one leaves it correct.
_LIMITING = word_set("other same own few many last next first several whole only such")
_BEFORE_ADJECTIVE = ("very", "so", "quite", "too")
_UNCOUNTABLE = word_set(
    "advice baggage clothing equipment evidence feedback furniture garbage homework housework information knowledge "
    "luggage music pollution progress research software traffic transportation violence wealth "
    "assistance awareness employment electricity happiness health hardware machinery poverty safety scenery spam"
)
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


def determiner(word: Word, rng: Random) -> Iterator[Slip]:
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
    if word.lower in _DETERMINERS:
        yield replace("R:DET", word, rng.choice(_DETERMINERS[word.lower]))


def redundant_determiner(word: Word, rng: Random) -> Iterator[Slip]:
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


def number(word: Word, rng: Random) -> Iterator[Slip]:
    if word.tag not in ("NN", "NNS") or not word.is_plain or word.dep == "compound":
        return
    if word.tag == "NNS" and word.lemma != word.lower and is_word(word.lemma) and word.after.tag != "POS":
        yield replace("R:NOUN:NUM", word, word.lemma, 3)
    elif word.tag == "NN" and is_word(plural := inflect(word.lemma, "NNS")) and not word.lower.endswith("ing"):
        yield replace("R:NOUN:NUM", word, plural)


def regularised_plural(word: Word, rng: Random) -> Iterator[Slip]:
    """A plain -s where English has another plural or none: childs, lifes, informations."""
    irregular = word.tag == "NNS" and not word.lower.endswith(("ies", "ches", "shes", "xes"))  # Those are spelling.
    takes_no_s = irregular or (word.tag == "NN" and word.lower in _UNCOUNTABLE and word.dep != "compound")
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


def missing_or_redundant_noun(word: Word, rng: Random) -> Iterator[Slip]:
    if word.tag not in ("NN", "NNS") or not word.is_plain:
        return
    if word.dep == "compound" or (word.before.head is word and word.before.dep in ("amod", "compound", "nummod")):
        yield drop("M:NOUN", word)
    if word.tag == "NN" and word.dep in ("dobj", "pobj") and word.after.tag in (".", ",", "IN"):
        if word.lower.endswith(("tion", "ment", "ing")):
            yield insert_before("U:NOUN", word.after, rng.choice(("process", "problem", "activity")), 0.3)
        elif word.lower in ("day", "night", "morning", "evening", "summer", "winter", "year", "week", "future"):
            yield insert_before("U:NOUN", word.after, "time")


def preposition(word: Word, rng: Random) -> Iterator[Slip]:
    if not word.is_plain:
        return
    if word.tag == "RP":
        yield drop("M:PART", word)
        if word.lower in _PARTICLES:
            yield replace("R:PART", word, rng.choice(_PARTICLES[word.lower]))
    elif word.tag == "IN" and word.dep in ("prep", "agent", "dative") and word.lower in _PREPOSITIONS:
        yield drop("M:PREP", word, 2 if word.head is word.before and word.head.tag.startswith("VB") else 0.5)
        yield replace("R:PREP", word, rng.choice(_PREPOSITIONS[word.lower]))


def preposition_after_verb(word: Word, rng: Random) -> Iterator[Slip]:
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


def preposition_before_time_or_place(word: Word, rng: Random) -> Iterator[Slip]:
    if word.lower in ("last", "next", "every", "this") and word.head.dep == "npadvmod":
        yield insert_before("U:PREP", word, "in", 3)
    elif word.lower in ("home", "abroad", "there") and word.before.lemma in ("go", "come", "return"):
        yield insert_before("U:PREP", word, "to", 5)


RULES = (
    determiner,
    redundant_determiner,
    adjective,
    comparison,
    redundant_adjective,
    adverb,
    number,
    regularised_plural,
    possessive,
    missing_or_redundant_noun,
    preposition,
    preposition_after_verb,
    preposition_before_time_or_place,
)
