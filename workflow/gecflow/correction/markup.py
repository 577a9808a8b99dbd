"""Finding the prose in Markdown, so that the model never reads the markup and no edit touches it."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from gecflow.correction.prose import Splice
from gecflow.text.language import is_unsegmented

_FENCE = re.compile(r"[\s>]*(`{3,}|~{3,}|\$\$(?=\s*$))[^`~]*")
_YAML_LINE = re.compile(r"[\w-]+:(\s|$)|\s|- |$")
_LINK_DEFINITION = re.compile(r"\s*\[[^\]^]+\]:\s+\S+(\s+\".*\")?\s*")
_BLOCK_MARKERS = re.compile(
    r"(?:\s*(?:>|[•◦▪‣●·]|(?:\#{1,6}|[-*+–]|\[[ xX]\]|\d{1,3}(?:\.\d{1,3})*[.)]|\(?[a-z]\)|\(\d+\)|\[\^\w+\]:)(?=\s)))*"
)
_INLINE = re.compile(
    r"""
      (?P<opaque> (?P<ticks>`{1,3})(?<![\w`]`)(?P<code>[^`]{1,500})(?P=ticks) | <https?://[^\s<>]+> | &\#?\w+;
                | (?P<dollars>\$\$?)(?![\s\d])[^$]{1,500}(?<!\s)(?P=dollars)(?!\d) )   # mathematics, not prices
    | (?P<text> (?:https?://|www\.)[^\s<>*|]+ | \\[^\w\s] )    # what they hold is not markup
    | (?P<bar> \| )
    | !\[[^\[\]]*\]\([^()]*\) | \[\^\w+\]                      # an image, a footnote's mark
    | \[(?=[^\[\]]+\][(\[]) | \]\((?:[^()]|\([^()]*\))*\) | \]\[[^\[\]]*\]   # around a link's text
    | </?[A-Za-z][^<>]*> | <!--.{0,500}?-->
    | (?<![\s*])\*+ | (?<!\*)\*++(?=\S) | ~~ | (?<!\w)_++(?=\w) | (?<=[^\s_])_++(?!\w)
    """,
    re.VERBOSE,
)


class _Origin(NamedTuple):
    """The characters of the line that one character of a passage stands for."""

    start: int
    end: int
    is_editable: bool


@dataclass
class Passage:
    """A run of prose without its inline markup, and the way back to the line."""

    # A heading, a list item or a table's cell, which need not be a whole sentence.
    is_fragment: bool = False
    text: str = ""
    _origins: list[_Origin] = field(default_factory=list)

    @property
    def has_grammar(self) -> bool:
        """One word in a cell or a heading has none, and a model would make a sentence of it."""
        is_one_word = len(self.text.split()) == 1 and not is_unsegmented(self.text)
        return any(map(str.isalpha, self.text)) and not (self.is_fragment and is_one_word)

    def add(self, text: str, start: int) -> None:
        self.text += text
        self._origins += (_Origin(place, place + 1, True) for place in range(start, start + len(text)))

    def add_stand_in(self, word: str, start: int, end: int) -> None:
        self.text += word
        self._origins += [_Origin(start, end, False)] * len(word)

    def in_line(self, splice: Splice) -> Splice | None:
        """The same change in the line's own characters, or None if it would touch markup."""
        if origins := self._origins[splice.start : splice.end]:
            is_unbroken = origins[-1].end - origins[0].start == len(origins) and all(one.is_editable for one in origins)
            return Splice(origins[0].start, origins[-1].end, splice.replacement) if is_unbroken else None
        after_previous = self._origins[splice.start - 1].end if splice.start else None
        before_next = self._origins[splice.start].start if splice.start < len(self._origins) else None
        if after_previous is not None and before_next is not None and after_previous > before_next:
            return None
        # New words stay outside of emphasis: "a " goes before the marks that open it, and "," after those that close.
        places = [place for place in (after_previous, before_next) if place is not None]
        place = places[0] if splice.replacement.endswith(" ") else places[-1]
        return Splice(place, place, splice.replacement)


class MarkupReader:
    """Reads one document's lines in order, since a block of code spans several."""

    def __init__(self) -> None:
        self._fence = ""
        self._is_first_line, self._is_in_front_matter = True, False

    @property
    def is_in_code(self) -> bool:
        return bool(self._fence)

    def passages(self, text: str) -> list[Passage]:
        """`text` is mostly one line. If it has several, a paragraph runs on across them."""
        passages = [Passage()]
        for line in re.finditer(r".+\n?|\n", text):
            is_hidden = self._is_front_matter(line[0]) or self._is_code(line[0]) or _LINK_DEFINITION.fullmatch(line[0])
            if is_hidden or not any(map(str.isalnum, line[0])):
                passages.append(Passage())
                continue
            markers = _BLOCK_MARKERS.match(line[0])[0]  # type: ignore[index]  # it also matches nothing
            if markers:
                passages.append(Passage(is_fragment=markers.strip("> \t") != ""))
            _add_inline(passages, text, line.start() + len(markers), line.end())
            if passages[-1].is_fragment:
                passages.append(Passage())
        return [passage for passage in passages if passage.has_grammar]

    def _is_front_matter(self, line: str) -> bool:
        """A document may also start with a rule, so the block ends at the first line that is not like YAML."""
        opens = self._is_first_line and line.rstrip() == "---"
        self._is_first_line = False
        self._is_in_front_matter = opens or (self._is_in_front_matter and bool(_YAML_LINE.match(line)))
        return self._is_in_front_matter

    def _is_code(self, line: str) -> bool:
        fence, was_in_code = _FENCE.fullmatch(line), self.is_in_code
        if fence and not was_in_code:
            self._fence = fence[1]
        elif fence and fence[1].startswith(self._fence):
            self._fence = ""
        return was_in_code or self.is_in_code


def _add_inline(passages: list[Passage], text: str, start: int, end: int) -> None:
    """Extend the last passage by this part of the text. A table's bar starts another."""
    for mark in _INLINE.finditer(text, start, end):
        if mark["text"]:
            continue
        passages[-1].add(text[start : mark.start()], start)
        start = mark.end()
        if mark["opaque"]:
            code = mark["code"] or ""
            passages[-1].add_stand_in(code if re.fullmatch(r"\w+", code) else "X", *mark.span())
        elif mark["bar"]:
            passages[-1].is_fragment = True
            passages.append(Passage(is_fragment=True))
    passages[-1].add(text[start:end], start)
