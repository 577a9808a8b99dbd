"""Cutting prose into what the model reads at one time, and noticing when its output has lost a passage.

A segment is a sentence or, of one that is too long, a part.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, dropwhile

from rapidfuzz import process
from rapidfuzz.distance import Indel

from gecflow.correction.markup import Passage
from gecflow.correction.prose import Splice, is_editable, splices, split_sentences, touches_address
from gecflow.text.edits import Edit
from gecflow.text.language import ENGLISH, SENTENCE_ENDS, Language
from gecflow.text.sentences import Token
from gecflow.text.tokenising import tokenize

# Training corpora have few longer sentences, and beyond their lengths a model skips clauses.
MAX_SEGMENT_TOKENS = 50
_CHARACTERS_PER_WORD = 2
_COMMAS, _COLONS = (",", "，", "،"), (";", ":", "；", "：", "؛")
_STOPS = (*SENTENCE_ENDS, *_COMMAS, *_COLONS)
_FULL_STOPS = {"zh": ["。"], "ja": ["。"], "hi": ["।"], "bn": ["।"], "ur": ["۔"], "th": [], "lo": []}
_CONJUNCTIONS = frozenset({"and", "but", "or", "so", "because", "also", "then", "which", "when", "while", "if"})
# A stretch with this many more lost words than kept ones is a lost passage. The first number holds if the output is
# shorter by about as much, and the second if other words stand in their place.
_DROPPED_WORDS, _REWRITTEN_WORDS = 5, 10
# A new word that is this similar to a missing one is the same word, respelt or inflected.
_LEAST_LIKENESS = 0.65


@dataclass(frozen=True)
class Segment:
    passage: Passage
    tokens: Sequence[Token]
    # A part or a heading is shown to the model as a sentence, but keeps its own first letter and final punctuation.
    keeps_start: bool = False
    keeps_end: bool = False
    language: Language = ENGLISH

    @cached_property
    def source(self) -> str:
        """Text in capitals is read in lower case, since models know few words in capitals."""
        words = [token.text for token in self.tokens]
        if self._is_in_capitals:
            words = [word if self._keeps_capital(word) else word.lower() for word in words]
            words[0] = words[0] if self.keeps_start else words[0].capitalize()
        return " ".join(words)

    @property
    def reading(self) -> str:
        """What the model reads. A fragment gets a capital and a stop, or the model would complete or shorten it."""
        words = self.source.split()
        if self.keeps_start and words[0].islower() and (words[0].isascii() or not self.language.is_english):
            words[0] = words[0].capitalize()
        if self.keeps_end and words[-1] not in SENTENCE_ENDS:
            words[_end_of_words(words) :] = _FULL_STOPS.get(self.language.code, ["."])
        return " ".join(words)

    @cached_property
    def _is_in_capitals(self) -> bool:
        words = [token.text for token in self.tokens if token.text.isalpha()]
        return len(words) > 1 and " ".join(words).isupper() and not self.language.by_characters

    def _keeps_capital(self, word: str) -> bool:
        return word == "I" and self.language.is_english

    def fitted(self, output: str) -> str:
        """The output tokenised as the source is, and without the capital and the stop that `reading` added."""
        source = self.source.split()
        words = " ".join(word if word in source else tokenize(word, self.language) for word in output.split()).split()
        if self.keeps_end:
            words = words[: _end_of_words(words)] + source[_end_of_words(source) :]
        if self.keeps_start and source[0].islower():
            words = list(dropwhile(_STOPS.__contains__, words))
            if words and not self._keeps_capital(words[0]) and words[0] == words[0].capitalize():
                words[0] = words[0].lower()
        return " ".join(words)

    def splices(self, edits: Sequence[Edit]) -> dict[int, Splice]:
        """By the edit's position, the change to the line that each makes. Those that may not be made are absent."""
        if self._is_in_capitals:
            edits = [edit._replace(replacement=edit.replacement.upper()) for edit in edits]
        allowed = {number: edit for number, edit in enumerate(edits) if is_editable(self.tokens, edit, self.language)}
        made = splices(self.passage.text, self.tokens, list(allowed.values()), language=self.language)
        start = self.tokens[0].start
        follows_stop = self.passage.text[:start].endswith(SENTENCE_ENDS) and not self.language.by_characters
        if made and made[0].start == start and follows_stop:
            made[0] = replace(made[0], replacement=f" {made[0].replacement}")  # "stuff.as" becomes "stuff. As"
        placed = {number: self._in_line(splice) for number, splice in zip(allowed, made, strict=True)}
        return {
            number: splice
            for run in _touching_runs(allowed)
            if all(placed[number] for number in run)
            for number in run
            if (splice := placed[number])
        }

    def _in_line(self, splice: Splice) -> Splice | None:
        is_barred = self.language.by_characters and touches_address(self.passage.text, splice)
        return None if is_barred else self.passage.in_line(splice)


def prose_segments(passages: Sequence[Passage], language: Language = ENGLISH) -> list[Segment]:
    segments: list[Segment] = []
    for passage in passages:
        for sentence in split_sentences(passage.text, language):
            # If its stop were deleted, the last word would run into the next sentence's first.
            touches_next = passage.text[sentence[-1].end : sentence[-1].end + 1].strip() != ""
            is_unfinished = passage.is_fragment and sentence[-1].text not in SENTENCE_ENDS
            for part in _parts(sentence, language):
                keeps_start = part[0] != sentence[0] or is_unfinished
                keeps_end = part[-1] != sentence[-1] or (touches_next and language.has_spaces) or is_unfinished
                segments.append(Segment(passage, part, keeps_start, keeps_end, language))
    return segments


def _parts(tokens: Sequence[Token], language: Language) -> Iterator[Sequence[Token]]:
    """Cut in the middle half: after a semicolon or a comma, or else before a conjunction, or else at any space."""
    if len(tokens) <= MAX_SEGMENT_TOKENS * (_CHARACTERS_PER_WORD if language.by_characters else 1):
        yield tokens
        return

    def merit(place: int) -> tuple[bool, bool, bool, bool, int]:
        before, after = tokens[place - 1], tokens[place]
        is_word = after.text[0].isalpha()
        return (
            is_word and before.text in _COLONS,
            is_word and before.text in _COMMAS,
            language.is_english and after.text in _CONJUNCTIONS,
            is_word and after.start > before.end,
            -abs(2 * place - len(tokens)),
        )

    cut = max(range(len(tokens) // 4, 3 * len(tokens) // 4), key=merit)
    yield from _parts(tokens[:cut], language)
    yield from _parts(tokens[cut:], language)


def _end_of_words(tokens: Sequence[str]) -> int:
    """Where the final punctuation starts."""
    return max((place for place, token in enumerate(tokens, 1) if token not in _STOPS), default=0)


def _touching_runs(edits: dict[int, Edit]) -> list[list[int]]:
    """Group adjacent edits. They share a space and usually depend on each other, so all are made or none."""
    runs: list[list[int]] = []
    for number, edit in edits.items():
        if not runs or edits[runs[-1][-1]].end < edit.start:
            runs.append([])
        runs[-1].append(number)
    return runs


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
