"""A word of similar meaning, or of the same family, in place of the right one."""

from collections.abc import Iterator
from random import Random

from gecflow.synthesis.lexicon import confusable, inflect, word_classes
from gecflow.synthesis.slips import Slip, Word, replace

# Model-written, so that a small profile still gives these tags.
_NEAR_SYNONYMS = {
    "NN": ("R:NOUN", confusable(
        "job work", "trip travel", "house home", "place room", "way method", "problem trouble", "chance possibility",
        "price cost", "number amount", "city town", "story history", "error fault", "reason cause", "road street",
    )),
    "VB": ("R:VERB", confusable(
        "make do", "say tell", "see watch", "bring take", "lend borrow", "learn study", "hear listen", "get take",
        "win earn", "speak talk", "come go", "spend pass", "keep hold", "give provide", "meet know",
    )),
    "JJ": ("R:ADJ", confusable(
        "big large", "high tall", "small little", "many much", "big great", "strong heavy", "fast quick",
        "last latest", "few little", "hard heavy", "wide large", "low small", "good nice",
    )),
    "RB": ("R:ADV", confusable(
        "very too", "very so", "still yet", "ago before", "also too", "already still", "almost mostly", "ever never",
        "actually currently", "only just",
    )),
}  # fmt: skip
# For each word class: its ending, the ending that a learner writes for it, and the class of that word.
_DERIVATIONS = {
    "RB": (("ly", "", "ADJ"), ("ily", "y", "ADJ"), ("bly", "ble", "ADJ")),
    "JJ": (("", "ly", "ADV"), ("ant", "ance", "NOUN"), ("ent", "ence", "NOUN"), ("al", "", "NOUN"),
           ("ful", "", "NOUN"), ("ous", "", "NOUN"), ("ive", "ion", "NOUN")),
    "NN": (("ance", "ant", "ADJ"), ("ence", "ent", "ADJ"), ("ness", "", "ADJ"), ("ity", "", "ADJ"),
           ("ment", "", "VERB"), ("ation", "ate", "VERB"), ("ction", "ct", "VERB")),
}  # fmt: skip
_SHORTEST_STEM = 4  # Below it, endings are accidents: "only", "real", "city".
_PARAPHRASES = {
    "many": "a lot", "if": "in case", "about": "more or less", "not": "no", "now": "in these days",
    "often": "many times", "today": "this day", "also": "as well as", "after": "next to", "always": "all the time",
    "because": "for the reason", "later": "after time", "since": "from when", "during": "in time of", "when": "at time",
    "most": "almost all", "several": "a few of", "first": "number one", "both": "the two", "another": "one more",
}  # fmt: skip
_OTHER_CLASS = {
    ("and", "cc"): ",", ("their", "poss"): "they", ("his", "poss"): "him", ("with", "prep"): "have",
    ("no", "det"): "not", ("other", "amod"): "others",
}  # fmt: skip


def near_synonym(word: Word, rng: Random) -> Iterator[Slip]:
    if not word.is_plain or word.is_auxiliary or word.tag[:2] not in _NEAR_SYNONYMS:
        return
    tag, groups = _NEAR_SYNONYMS[word.tag[:2]]
    if word.lemma in groups:
        lemma = rng.choice(groups[word.lemma])
        if wrong := lemma if word.lower == word.lemma and word.tag != "VBN" else inflect(lemma, word.tag):
            yield replace(tag, word, wrong, 3)


def derivation(word: Word, rng: Random) -> Iterator[Slip]:
    if not word.is_plain:
        return
    for ending, wrong_ending, wrong_class in _DERIVATIONS.get(word.tag, ()):
        stem = word.lower.removesuffix(ending)
        if word.lower.endswith(ending) and len(stem) >= _SHORTEST_STEM:
            wrong = stem + wrong_ending
            if wrong_class in word_classes(wrong):
                yield replace("R:MORPH", word, wrong, 3 if ending else 0.5)


def paraphrase(word: Word, rng: Random) -> Iterator[Slip]:
    if word.is_plain and word.lower in _PARAPHRASES:
        yield replace("R:OTHER", word, _PARAPHRASES[word.lower])


def wrong_word_class(word: Word, rng: Random) -> Iterator[Slip]:
    """A function word from another class, or a phrase for an adverb."""
    if word.is_plain and (word.lower, word.dep) in _OTHER_CLASS:
        yield replace("R:OTHER", word, _OTHER_CLASS[word.lower, word.dep])
    elif word.tag == "RB" and word.is_plain and word.lower.endswith("ly") and word.head is word.before:
        adjective = word.lower.removesuffix("ly")
        if "ADJ" in word_classes(adjective):
            yield replace("R:OTHER", word, f"in {adjective} way", 3)


RULES = (near_synonym, derivation, paraphrase, wrong_word_class)
