"""Repeating a profile's confusions where a clean sentence has the same words."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from random import Random

from gecflow.synthesis.lexicon import is_word
from gecflow.synthesis.profile import LONGEST_PHRASE, Confusion, Profile
from gecflow.synthesis.slips import Slip, Word, insert_before, replace

# The Penn tags of the words that each type applies to. Inflection, case and order are left to the rules: they
# depend on the sentence's grammar, which a confusion does not record.
_PENN_TAGS = {
    "ADJ": ("JJ",),
    "ADV": ("RB", "WRB"),
    "CONJ": ("CC",),
    "DET": ("DT", "PRP$", "WDT"),
    "MORPH": ("JJ", "NN", "RB"),
    "NOUN": ("NN",),
    "OTHER": ("",),
    "PART": ("RP",),
    "PREP": ("IN",),
    "PRON": ("PRP", "WP", "EX"),
    "PUNCT": (",", ".", ":"),
    "SPELL": ("",),
    "VERB": ("VB",),
}
_OPEN_TYPES = ("ADJ", "ADV", "NOUN", "OTHER", "VERB")
_SMOOTHING = 10  # One mistake in a word seen once is no rate of 100%.
_WEIGHT_PER_RATE = 100  # A mistake made once in a hundred chances weighs as much as a rule's usual slip.

_Key = tuple[str | None, str, str | None]  # the word before, the correct phrase, the word after; None is any word


class LearnedErrors:
    def __init__(self, profile: Profile) -> None:
        seen: Counter[tuple[str, str]] = Counter()
        for confusion, count in profile.confusions.items():
            seen[confusion.correct, confusion.wrong] += count
        self._errors: dict[_Key, dict[tuple[str, str], float]] = {}  # the weight of each tag and wrong phrase
        for confusion, count in sorted(profile.confusions.items()):
            if _is_repeatable(confusion, seen[confusion.correct, confusion.wrong]):
                key, error = _key(confusion), (confusion.tag, confusion.wrong)
                chances = min((profile.word_counts.get(word, 0) for word in _words_in(key)), default=0) + _SMOOTHING
                weights = self._errors.setdefault(key, {})
                weights[error] = weights.get(error, 0) + _WEIGHT_PER_RATE * count / chances
        phrases = [phrase.split() for _, phrase, _ in self._errors]
        self._phrase_starts = {" ".join(words[:length]) for words in phrases for length in range(1, len(words) + 1)}

    def slips_at(self, word: Word, rng: Random) -> Iterator[Slip]:
        """A rule like those in `rules`, though it draws nothing."""
        before = word.before.lower
        if not word.is_auxiliary:
            for (tag, wrong), weight in self._errors.get((before, "", word.lower), {}).items():
                yield insert_before(tag, word, wrong, weight)
        span: list[Word] = []
        last = word
        while len(span) < LONGEST_PHRASE and (last.is_plain or (last.text and not last.text[0].isalnum())):
            span.append(last)
            last = last.after
            phrase = " ".join(member.lower for member in span)
            if phrase not in self._phrase_starts:
                break
            kinds = _fitting_kinds(tuple((member.tag, member.is_auxiliary) for member in span))
            for key in ((None, phrase, None), (before, phrase, None), (None, phrase, last.lower)):
                for (tag, wrong), weight in self._errors.get(key, {}).items():
                    if tag[2:] in kinds:
                        yield replace(tag, word, wrong, weight, len(span))


def _is_repeatable(confusion: Confusion, times_seen: int) -> bool:
    """Names, numbers and one-off rewordings belong to their own sentence. "A" and "an" depend on the next word."""
    kind, words = confusion.tag[2:], confusion.wrong.split()
    if kind not in _PENN_TAGS or confusion.wrong in ("a", "an") or confusion.correct == confusion.wrong:
        return False
    if times_seen == 1 and kind in _OPEN_TYPES and not _shares_a_stem(confusion):
        return False
    return kind in ("PUNCT", "SPELL") or all(word == "," or (len(word) > 1 and is_word(word)) for word in words)


def _shares_a_stem(confusion: Confusion) -> bool:
    correct, wrong = ({word[:4] for word in phrase.split()} for phrase in (confusion.correct, confusion.wrong))
    return not correct.isdisjoint(wrong)


def _key(confusion: Confusion) -> _Key:
    """How much of its context a confusion needs to make sense elsewhere."""
    tag, correct, _, before, after = confusion
    if tag.startswith("U:"):
        return before, "", after
    if tag.startswith("M:") or (tag == "R:OTHER" and " " not in correct and len(correct) <= 4):
        return (before, correct, None) if len(before) > len(after) else (None, correct, after)
    return None, correct, None


def _words_in(key: _Key) -> list[str]:
    return " ".join(filter(None, key)).split()


@cache
def _fitting_kinds(span: tuple[tuple[str, bool], ...]) -> frozenset[str]:
    """The types that apply to a phrase, given each word's Penn tag and whether it is an auxiliary."""
    kinds = ("OTHER", "SPELL") if any(is_auxiliary for _, is_auxiliary in span) else _PENN_TAGS
    return frozenset(kind for kind in kinds if all(tag.startswith(_PENN_TAGS[kind]) for tag, _ in span))
