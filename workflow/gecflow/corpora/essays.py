"""Aligning a whole text with its correction into sentence pairs.

Runs of words that both texts share link their sentences, and sentences that are linked form one pair. So a sentence
that the teacher split, or two that were joined, stay together. Every token of both texts ends in exactly one pair.
"""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, pairwise
from typing import NamedTuple

from gecflow.text.language import ENGLISH, Language
from gecflow.text.pair import LEAST_RESEMBLANCE, Pair, resemblance
from gecflow.text.sentences import sentences_of

# Matching takes time in proportion to the square of a text's length.
MAX_WORDS = 10_000
# A longer pair is also cut where only one of the two texts starts a sentence.
_LONG_PAIR_TOKENS = 80
# As a spreadsheet saves a cell that holds a quotation mark: `"""Hello"` for `"Hello`.
_QUOTED_WORDS = re.compile(r'(?<!\S)"((?:[^"\s]|"")*?""(?:[^"\s]|"")*)"(?!")')


class Alignment(NamedTuple):
    pairs: list[Pair]
    # Sentences of either text with no counterpart in the other. They stay, in a pair of their own or a neighbour's.
    unaligned: int


class _Place(NamedTuple):
    """A token's number in each text."""

    source: int
    target: int


class _Text:
    def __init__(self, prose: str, language: Language) -> None:
        sentences = sentences_of(_QUOTED_WORDS.sub(lambda match: match[1].replace('""', '"'), prose), language)
        self.tokens = [token.text for sentence in sentences for token in sentence]
        self.sentence_of = [number for number, sentence in enumerate(sentences) for _ in sentence]
        # Each sentence's first token, and then the text's length.
        self.starts = [0, *accumulate(map(len, sentences))]

    def between(self, start: int, end: int) -> str:
        return " ".join(self.tokens[start:end])

    def sentences_between(self, start: int, end: int) -> int:
        return len(set(self.sentence_of[start:end]))


def align_texts(text: str, correction: str, language: Language = ENGLISH) -> Alignment:
    source, target = _Text(text, language), _Text(correction, language)
    anchors = _anchors(source.tokens, target.tokens)

    def pair(start: _Place, end: _Place) -> Pair:
        return Pair(source.between(start.source, end.source), target.between(start.target, end.target))

    def gain_from_joining(gap_start: _Place, gap_end: _Place, start: _Place, end: _Place) -> float:
        return resemblance(*pair(min(start, gap_start), max(end, gap_end))) - resemblance(*pair(start, end))

    first, last = _Place(0, 0), _Place(len(source.tokens), len(target.tokens))
    bounds = [first, *_linked_spans(anchors, source, target), last]
    cuts, unaligned = set(bounds), 0
    for index in range(0, len(bounds), 2):  # the gaps around the spans
        start, end = bounds[index], bounds[index + 1]
        gap = pair(start, end)
        if start == end or (all(gap) and resemblance(*gap) >= LEAST_RESEMBLANCE):
            continue
        unaligned += source.sentences_between(start.source, end.source)
        unaligned += target.sentences_between(start.target, end.target)
        if not all(gap):
            # It joins the neighbour whose two sides it makes more alike, or less unlike.
            gains = {}
            if start != first:
                gains[start] = gain_from_joining(start, end, bounds[index - 1], start)
            if end != last:
                gains[end] = gain_from_joining(start, end, end, bounds[index + 2])
            cuts.discard(max(gains, key=gains.__getitem__, default=None))
    openings = [place for place in anchors if place.source in source.starts or place.target in target.starts]
    cuts |= {cut for start, end in pairwise(sorted(cuts)) for cut in _further_cuts(start, end, openings)}
    return Alignment([pair(start, end) for start, end in pairwise(sorted(cuts))], unaligned)


def _anchors(source: Sequence[str], target: Sequence[str]) -> list[_Place]:
    """The words in runs of two or more that both texts share. One word alone may match by chance."""
    places = [[place for place, token in enumerate(side) if token[0].isalnum()] for side in (source, target)]
    words = [[side[place].lower() for place in own] for side, own in zip((source, target), places, strict=True)]
    blocks = SequenceMatcher(None, words[0], words[1], autojunk=False).get_matching_blocks()
    return [
        _Place(places[0][block.a + step], places[1][block.b + step])
        for block in blocks
        if block.size > 1
        for step in range(block.size)
    ]


def _linked_spans(anchors: Sequence[_Place], source: _Text, target: _Text) -> list[_Place]:
    """The start and the end, in turn, of each group of sentences that anchors link."""
    bounds: list[_Place] = []
    for anchor in anchors:
        one, other = source.sentence_of[anchor.source], target.sentence_of[anchor.target]
        end = _Place(source.starts[one + 1], target.starts[other + 1])
        if bounds and (anchor.source < bounds[-1].source or anchor.target < bounds[-1].target):
            bounds[-1] = end
        else:
            bounds += [_Place(source.starts[one], target.starts[other]), end]
    return bounds


def _further_cuts(start: _Place, end: _Place, openings: Sequence[_Place]) -> Iterator[_Place]:
    if max(end.source - start.source, end.target - start.target) <= _LONG_PAIR_TOKENS:
        return
    inside = [one for one in openings if start.source < one.source < end.source and start.target < one.target]
    if inside:
        cut = min(inside, key=lambda place: abs(2 * place.source - start.source - end.source))
        yield from (cut, *_further_cuts(start, cut, inside), *_further_cuts(cut, end, inside))
