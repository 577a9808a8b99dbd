"""Noticing an output that has lost a passage of its source."""

from itertools import accumulate

from rapidfuzz import process
from rapidfuzz.distance import Indel

# So many more words lost than kept, in one stretch, are a passage. If others stand in their place, it takes more.
_DROPPED_WORDS, _REWRITTEN_WORDS = 5, 10
_LEAST_LIKENESS = 0.65


def loses_passage(source: str, output: str) -> bool:
    """Both are tokenised. A word that moved, or was respelt or inflected, is not lost."""
    before, after = ([word.lower() for word in text.split() if word[0].isalnum()] for text in (source, output))
    is_lost = _lost_words(before, after)
    shortfall = len(before) - len(after)
    if before and (not after or (shortfall > 1 and sum(is_lost) > max(len(before) / 2, 2))):
        return True
    longest = max(accumulate(is_lost, lambda run, lost: max(run + (1 if lost else -1), 0), initial=0))
    return longest >= _REWRITTEN_WORDS or (longest >= _DROPPED_WORDS and shortfall >= _DROPPED_WORDS - 1)


def _lost_words(before: list[str], after: list[str]) -> list[bool]:
    changes = Indel.editops(before, after)
    new_words = [after[change.dest_pos] for change in changes if change.tag == "insert"]
    is_lost = [False] * len(before)
    for place in (change.src_pos for change in changes if change.tag == "delete"):
        like = process.extractOne(before[place], new_words, scorer=Indel.normalized_similarity)
        if like and like[1] >= _LEAST_LIKENESS:
            new_words.remove(like[0])
        else:
            is_lost[place] = True
    return is_lost
