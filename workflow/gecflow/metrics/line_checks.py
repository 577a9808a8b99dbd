"""Noticing the mistakes in an output or a reference file that would make a score meaningless."""

import logging
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from gecflow.errors import GecflowError

log = logging.getLogger(__name__)

_SHIFTED_LINES = 3
_SHIFT_MARGIN = 0.3
_UNTOKENISED_SHARE = 0.1
_WORD_WITH_ATTACHMENT = re.compile(r"(\w{2,}?)(?:[.,;:!?]|n't|'s)")


def check_lines(path: Path, lines: Sequence[str], sources: Sequence[str], source_path: Path) -> None:
    """Refuse a wrong number of lines. Warn of lines that are shifted, untokenised or in another Unicode form."""
    shift = _describe_shift(lines, sources)
    if len(lines) != len(sources):
        longer, extra = (
            (path, lines[len(sources) :]) if len(lines) > len(sources) else (source_path, sources[len(lines) :])
        )
        hint = shift or ("" if "".join(extra).strip() else f"remove the empty lines at the end of {longer}")
        raise line_count_error(path, len(lines), source_path, len(sources), hint)
    if shift:
        log.warning("%s: %s", path, shift)
    _warn_if_untokenised(path, lines, sources)
    _warn_of_unicode_forms(path, lines, sources)


def line_count_error(path: Path, lines: int, source_path: Path, sentences: int, hint: str = "") -> GecflowError:
    return GecflowError(
        f"{path}:{min(lines, sentences) + 1}: {lines} lines, but {source_path} has {sentences} sentences; "
        f"{hint or 'each sentence needs exactly one line'}"
    )


def _warn_if_untokenised(path: Path, lines: Sequence[str], sources: Sequence[str]) -> None:
    attached = [
        (number, token)
        for number, (line, source) in enumerate(zip(lines, sources, strict=True), 1)
        if (token := _attached_token(line, source))
    ]
    if len(attached) > _UNTOKENISED_SHARE * len(sources):
        log.warning(
            "%s:%d: the text looks untokenised (%r here; %d of %d lines), which lowers the score; "
            "tokenise it as the source is tokenised",
            path,
            *attached[0],
            len(attached),
            len(sources),
        )


def _warn_of_unicode_forms(path: Path, lines: Sequence[str], sources: Sequence[str]) -> None:
    """Normalising would be kinder, but the official scorers compare code points."""
    for number, (line, source) in enumerate(zip(lines, sources, strict=True), 1):
        if line.isascii() or source.isascii():
            continue
        words = source.split()
        composed = {unicodedata.normalize("NFC", word) for word in words}
        for token in line.split():
            if token not in words and unicodedata.normalize("NFC", token) in composed:
                log.warning(
                    "%s:%d: %r is in another Unicode form than in the source, so it counts as a change; "
                    "save both files in one form, such as NFC",
                    path,
                    number,
                    token,
                )
                return


def _describe_shift(lines: Sequence[str], sources: Sequence[str]) -> str:
    """Look for a run of lines that each resemble a neighbour's source far more than their own."""
    source_words = {index: set(source.split()) for index, source in enumerate(sources)}
    runs = dict.fromkeys((-1, 1, -2, 2), 0)
    for index, text in enumerate(lines):
        words = set(text.split())
        needed = _overlap(words, source_words.get(index, set())) + _SHIFT_MARGIN
        for offset in runs:
            fits = needed < 1 and _overlap(words, source_words.get(index + offset, set())) > needed
            runs[offset] = runs[offset] + 1 if fits else 0
            if runs[offset] == _SHIFTED_LINES:
                line = index + 2 - _SHIFTED_LINES
                return f"the file looks shifted from line {line} on, which resembles source sentence {line + offset}"
    return ""


def _overlap(first: set[str], second: set[str]) -> float:
    return len(first & second) / max(len(first | second), 1)


def _attached_token(line: str, source: str) -> str | None:
    """A word with punctuation or a clitic attached, where the source has the word on its own."""
    source_words = set(source.split())
    for token in line.split():
        if token not in source_words and (match := _WORD_WITH_ATTACHMENT.fullmatch(token)) and match[1] in source_words:
            return token
    return None
