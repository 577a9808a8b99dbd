"""Noticing lines that are not their sources' corrections: shifted, in another order, or of another test set."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from rapidfuzz.fuzz import partial_ratio

from gecflow.metrics.line_form import Finding

_SHIFTED_LINES = 3
_SHIFT_MARGIN = 0.3

# Chinese and Japanese characters count as words, so that tokenisation plays no part.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")
# A line with fewer distinct words may resemble anything, or nothing.
_TELLING_WORDS = 4
# A line whose tokens overlap its source's by more than this needs no closer look.
_CLOSE_OVERLAP = 0.6
# A line is a stray if it shares less than this of its words with its source, or of its source's with it.
_STRAY_SHARE = 0.5
# A stray is misplaced if it overlaps another source by this much. It is foreign if even its letters, which a mended
# spelling would keep, match its own source's less than this.
_MISPLACED_OVERLAP = 0.6
_FOREIGN_LIKENESS = 55
# The least number and share of lines that are warned of. Annotators who join or rewrite sentences stay below them.
_MISPLACED_LINES, _MISPLACED_SHARE = 2, 0.001
_FOREIGN_LINES, _FOREIGN_SHARE = 2, 0.01
_RAREST_WORDS = 3
_SOURCES_PER_WORD = 20


def describe_shift(lines: Sequence[str], sources: Sequence[str]) -> str:
    """Look for a run of lines that each resemble a neighbour's source far more than their own."""

    def source_tokens(index: int) -> set[str]:
        return set(sources[index].split()) if 0 <= index < len(sources) else set()

    runs = dict.fromkeys((-1, 1, -2, 2), 0)
    for index, text in enumerate(lines):
        if index < len(sources) and text == sources[index]:
            runs = dict.fromkeys(runs, 0)
            continue
        tokens = set(text.split())
        needed = _overlap(tokens, source_tokens(index)) + _SHIFT_MARGIN
        for offset in runs:
            fits = needed < 1 and _overlap(tokens, source_tokens(index + offset)) > needed
            runs[offset] = runs[offset] + 1 if fits else 0
            if runs[offset] == _SHIFTED_LINES:
                line = index + 2 - _SHIFTED_LINES
                return f"the file looks shifted from line {line} on, which resembles source sentence {line + offset}"
    return ""


def describe_disorder(lines: Sequence[str], sources: Sequence[str]) -> Finding | None:
    """Look for lines that have little to do with their own source, and for the source that they do resemble."""
    finder = _SourceFinder(sources)
    misplaced: dict[int, int] = {}  # from a line's index to that of the source which it resembles
    foreign = []
    for index, (line, source) in enumerate(zip(lines, sources, strict=True)):
        if line == source or _overlap(set(line.split()), set(source.split())) > _CLOSE_OVERLAP:
            continue
        words, own = _words(line), _words(source)
        if len(words) < _TELLING_WORDS or len(words & own) >= _STRAY_SHARE * min(len(words), len(own)):
            continue
        if (other := finder.resembling(words)) is not None:
            misplaced[index] = other
        elif len(own) >= _TELLING_WORDS and partial_ratio(line[:300].lower(), source[:300].lower()) < _FOREIGN_LIKENESS:
            foreign.append(index)
    if len(misplaced) >= max(_MISPLACED_LINES, _MISPLACED_SHARE * len(lines)):
        first = min(misplaced)
        return Finding(
            first + 1,
            f"the lines are not in the order of the source sentences: this one resembles sentence "
            f"{misplaced[first] + 1}, and {len(misplaced)} of {len(lines)} lines resemble another than their own",
        )
    if len(foreign) >= max(_FOREIGN_LINES, _FOREIGN_SHARE * len(lines)):
        return Finding(
            foreign[0] + 1,
            f"{len(foreign)} of {len(lines)} lines, this one first, do not resemble their source sentences; "
            "they look like other sentences, perhaps of another test set or in another order",
        )
    return None


class _SourceFinder:
    """Finds a line's source through its rarest words, so that the cost does not grow with the test set."""

    def __init__(self, sources: Sequence[str]) -> None:
        self._sources = sources

    def resembling(self, words: set[str]) -> int | None:
        holders = sorted((self._holders[word] for word in sorted(words) if word in self._holders), key=len)
        candidates = {index for indices in holders[:_RAREST_WORDS] for index in indices}
        overlaps = {index: _overlap(words, _words(self._sources[index])) for index in sorted(candidates)}
        best = max(overlaps, key=overlaps.__getitem__, default=None)
        return best if best is not None and overlaps[best] >= _MISPLACED_OVERLAP else None

    @cached_property
    def _holders(self) -> dict[str, list[int]]:
        """For each word, the first distinct sources that have it."""
        holders: dict[str, list[int]] = defaultdict(list)
        seen = set()
        for index, source in enumerate(self._sources):
            if source not in seen:
                seen.add(source)
                for word in _words(source):
                    if len(holders[word]) < _SOURCES_PER_WORD:
                        holders[word].append(index)
        return dict(holders)


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))


def _overlap(first: set[str], second: set[str]) -> float:
    return len(first & second) / max(len(first | second), 1)
