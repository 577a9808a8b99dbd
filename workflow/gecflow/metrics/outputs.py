"""Reading a system's output: one sentence a line, or n-best lists."""

import json
from collections.abc import Sequence
from pathlib import Path

from gecflow.errors import GecflowError
from gecflow.files import iter_lines, read_lines
from gecflow.metrics.line_checks import check_lines


def read_hypotheses(path: Path, sources: Sequence[str], source_path: Path) -> list[str]:
    """One tokenised line per source sentence. An empty line is a sentence deleted."""
    hypotheses = read_lines(path)
    if hypotheses and hypotheses[0].startswith('{"') and '"candidates"' in hypotheses[0]:
        raise GecflowError(f"{path}:1: this is an n-best list, but the metric needs one plain sentence per line")
    check_lines(path, hypotheses, sources, source_path)
    return hypotheses


def read_nbest(path: Path, sources: Sequence[str], source_path: Path) -> list[list[str]]:
    """The candidates' texts from JSON Lines, one object per source sentence."""
    lists = [_parse_candidates(path, number, line) for number, line in enumerate(iter_lines(path), 1) if line.strip()]
    check_lines(path, [texts[0] if texts else "" for texts in lists], sources, source_path)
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
