"""Reading a system's output, and noticing the mistakes that would make its score meaningless."""

import json
import logging
import re
from collections.abc import Sequence
from pathlib import Path

from gecflow.errors import GecflowError
from gecflow.files import iter_lines, read_lines
from gecflow.metrics.scorer import line_count_error

log = logging.getLogger(__name__)

_SHIFTED_LINES = 3
_SHIFT_MARGIN = 0.3
_UNTOKENISED_SHARE = 0.1
_WORD_WITH_ATTACHMENT = re.compile(r"(\w{2,}?)(?:[.,;:!?]|n't|'s)")


def read_hypotheses(path: Path, sources: Sequence[str], source_path: Path) -> list[str]:
    """One tokenised line per source sentence. An empty line is a sentence deleted."""
    hypotheses = read_lines(path)
    if hypotheses and hypotheses[0].startswith('{"') and '"candidates"' in hypotheses[0]:
        raise GecflowError(f"{path}:1: this is an n-best list, but the metric needs one plain sentence per line")
    _check(path, hypotheses, sources, source_path)
    return hypotheses


def read_nbest(path: Path, sources: Sequence[str], source_path: Path) -> list[list[str]]:
    """The candidates' texts from JSON Lines, one object per source sentence."""
    lists = [_parse_candidates(path, number, line) for number, line in enumerate(iter_lines(path), 1) if line.strip()]
    _check(path, [texts[0] if texts else "" for texts in lists], sources, source_path)
    return lists


def _parse_candidates(path: Path, number: int, line: str) -> list[str]:
    expected = 'each line must be like {"candidates": [{"text": "...", "score": -0.1}]}'
    try:
        record = json.loads(line)
    except json.JSONDecodeError as error:
        raise GecflowError(f"{path}:{number}: not JSON ({error.msg}); {expected}") from None
    candidates = record.get("candidates") if isinstance(record, dict) else None
    if not isinstance(candidates, list):
        raise GecflowError(f"{path}:{number}: no list of candidates; {expected}")
    if not all(isinstance(candidate, dict) and isinstance(candidate.get("text"), str) for candidate in candidates):
        raise GecflowError(f"{path}:{number}: a candidate has no text; {expected}")
    return [candidate["text"] for candidate in candidates]


def _check(path: Path, hypotheses: Sequence[str], sources: Sequence[str], source_path: Path) -> None:
    shift = _describe_shift(hypotheses, sources)
    if len(hypotheses) != len(sources):
        ends_empty = len(hypotheses) > len(sources) and not "".join(hypotheses[len(sources) :]).strip()
        hint = shift or ("remove the empty lines at the end" if ends_empty else "")
        raise line_count_error(path, len(hypotheses), source_path, len(sources), hint)
    if shift:
        log.warning("%s: %s", path, shift)
    attached = [
        (number, token)
        for number, (hypothesis, source) in enumerate(zip(hypotheses, sources, strict=True), 1)
        if (token := _attached_token(hypothesis, source))
    ]
    if len(attached) > _UNTOKENISED_SHARE * len(sources):
        log.warning(
            "%s:%d: the output looks untokenised (%r here; %d of %d lines), which lowers its score; "
            "tokenise it as the source is tokenised",
            path,
            *attached[0],
            len(attached),
            len(sources),
        )


def _describe_shift(hypotheses: Sequence[str], sources: Sequence[str]) -> str:
    """Look for a run of lines that each resemble a neighbour's source far more than their own."""
    source_words = {index: set(source.split()) for index, source in enumerate(sources)}
    runs = dict.fromkeys((-1, 1, -2, 2), 0)
    for index, hypothesis in enumerate(hypotheses):
        words = set(hypothesis.split())
        needed = _overlap(words, source_words.get(index, set())) + _SHIFT_MARGIN
        for offset in runs:
            fits = needed < 1 and _overlap(words, source_words.get(index + offset, set())) > needed
            runs[offset] = runs[offset] + 1 if fits else 0
            if runs[offset] == _SHIFTED_LINES:
                line = index + 2 - _SHIFTED_LINES
                return f"the output looks shifted from line {line} on, which resembles source sentence {line + offset}"
    return ""


def _overlap(first: set[str], second: set[str]) -> float:
    return len(first & second) / max(len(first | second), 1)


def _attached_token(hypothesis: str, source: str) -> str | None:
    """A word with punctuation or a clitic attached, where the source has the word on its own."""
    source_words = set(source.split())
    for token in hypothesis.split():
        if token not in source_words and (match := _WORD_WITH_ATTACHMENT.fullmatch(token)) and match[1] in source_words:
            return token
    return None
