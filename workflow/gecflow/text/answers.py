"""Finding the corrected sentence in a chat model's reply, which may also greet, think aloud, quote and explain."""

import re
from collections.abc import Iterator
from enum import StrEnum
from itertools import islice
from typing import NamedTuple

from rapidfuzz.distance import Indel

from gecflow.text.language import words_of

# With less likeness a part is another sentence. docs/language-models.md says how often that judgement errs.
_LEAST_LIKENESS = 0.45
# Only so many places are tried as a part's start, and as its end, on one line.
_MOST_CUTS = 40

_THOUGHT = re.compile(r"\A.*</think(?:ing)?>|<think(?:ing)?>.*\Z", re.DOTALL)
_TAG = re.compile(r"</?\w+>|```\w*")
# A part starts after a stop, a colon, an arrow or a bullet, and ends after a stop with the marks that close there.
_START = re.compile(r"""^|[.!?:>→]["”’')]*\s+|[:：。！？]|^[-•>#]+|^\d+\)""")
_END = re.compile(r"""[.!?。！？](?:\s*[.!?。！？"”’»'`)](?!\w))*|(?=\s(?:-+>|=>|→))""")
# A quotation is a part too, wherever it stands. A single straight mark before a small letter is an apostrophe.
_QUOTATION = re.compile(r"""["“„«`][^"“„«”»`]+["”“»`]|(?<!\S)['‘][^\Wa-z].+?['’](?!\w)""")
_IN_QUOTES = re.compile(r"""["“„«`]\s*(.*?)\s*["”“»`]\.?|['‘]\s*(.*?)\s*['’]\.?""")


class NoAnswer(StrEnum):
    """Why a reply gave no correction."""

    CUT_OFF = "cut off"
    REFUSED = "refused"
    EMPTY = "empty"
    UNRELATED = "unlike the sentence"


class Reply(NamedTuple):
    text: str  # as the model wrote it
    fault: NoAnswer | None = None


def answer_in(reply: str, source: str, is_cut_off: bool = False) -> str | None:
    """The part of the reply that is most like the source, or None if no part is much like it.

    A reply may quote the source beside its correction, so a part that changes something wins over one that does not.
    In a reply that was cut off, the last part may lack its end, and so is no answer.
    """
    lines = _plain_lines(reply, source)
    parts = []
    for number, line in enumerate(lines, 1):
        is_last = number == len(lines)
        parts += [part for part, end in _alike_parts(line, source) if not (is_cut_off and is_last and end == len(line))]
    changed = [part for part in parts if _unspaced(part) != _unspaced(source)]
    return max(changed or parts, key=lambda part: likeness(part, source), default=None)


def likeness(text: str, source: str) -> float:
    """From 0 to 1. Any two sentences of a language share many letters, so their words count as well."""
    one, other = text.lower(), source.lower()
    by_letters = Indel.normalized_similarity(_unspaced(one), _unspaced(other))
    words, source_words = words_of(one), words_of(other)
    if len(source_words) < 4:  # one changed word would weigh too much
        return by_letters
    return (by_letters + Indel.normalized_similarity(words, source_words)) / 2


def _plain_lines(reply: str, source: str) -> list[str]:
    """Without thoughts, tags and Markdown's emphasis, unless the source has such marks itself."""
    if not _TAG.search(source):
        reply = _TAG.sub("\n", _THOUGHT.sub("\n", reply))
    if "*" not in source:
        reply = reply.replace("*", "")
    return [" ".join(line.split()) for line in reply.splitlines() if line.strip()]


def _alike_parts(line: str, source: str) -> Iterator[tuple[str, int]]:
    """Parts that do not overlap, the most alike first, each with the place where it ends."""
    starts, ends = ({found.end() for found in islice(cut.finditer(line), _MOST_CUTS)} for cut in (_START, _END))
    spans = [(start, end) for start in starts for end in ends | {len(line)} if start < end]
    if not _QUOTATION.search(source):
        spans += [found.span() for found in islice(_QUOTATION.finditer(line), _MOST_CUTS)]
    options = [(likeness(part, source), start, end, part) for start, end in spans for part in _forms(line[start:end])]
    taken: list[range] = []
    for score, start, end, part in sorted(options, key=lambda option: (-option[0], option[1], -option[2])):
        if score >= _LEAST_LIKENESS and not any(start < span.stop and span.start < end for span in taken):
            taken.append(range(start, end))
            yield part, end


def _forms(part: str) -> list[str]:
    """As it is, and without a pair of quotation marks around it."""
    quoted = _IN_QUOTES.fullmatch(part := part.strip())
    return [form for form in (part, quoted and (quoted[1] or quoted[2])) if form]


def _unspaced(text: str) -> str:
    return "".join(text.split())
