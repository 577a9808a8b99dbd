"""The counterpart of `prose` for a line that is one sentence with spaces between all its tokens."""

import re
from collections.abc import Sequence

from gecflow.corpora.edits import Edit
from gecflow.correction.prose import Splice, Token


def split_tokenised(line: str) -> list[list[Token]]:
    tokens = [Token(match[0], *match.span()) for match in re.finditer(r"\S+", line)]
    return [tokens] if tokens else []


def tokenised_splices(line: str, tokens: Sequence[Token], edits: Sequence[Edit]) -> list[Splice]:
    made: list[Splice] = []
    written, position = 0, 0
    for edit in edits:
        written += edit.start - position
        # An edit starts where the token before it ends, so one that has no word before it must clear that space.
        start = tokens[edit.start - 1].end if edit.start else tokens[0].start
        end = tokens[edit.end - 1].end if edit.end > edit.start else start
        if edit.start and not written:
            start, end = made[-1].end, max(end, made[-1].end)
        if written and edit.replacement and edit.end > edit.start:
            start = tokens[edit.start].start
        text = f" {edit.replacement}" if written and edit.replacement and start == end else edit.replacement
        written, position = written + len(edit.replacement.split()), edit.end
        made.append(Splice(start, end, text))
    return made
