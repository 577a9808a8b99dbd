"""Reading a system's output: one sentence a line, its edits as M2, or n-best lists."""

import json
from collections.abc import Sequence
from pathlib import Path

from gecflow.errors import GecflowError
from gecflow.files import iter_lines, read_lines
from gecflow.metrics.gold import Gold
from gecflow.metrics.line_checks import IN_PYTHON, Name, Remedies, check_lines, without_blank_end
from gecflow.text.language import ENGLISH, Language
from gecflow.text.m2 import M2Sentence


def read_hypotheses(
    path: Path,
    sources: Sequence[str],
    source_path: Path,
    retokenize: bool = False,
    as_is: bool = False,
    remedies: Remedies = IN_PYTHON,
    language: Language = ENGLISH,
) -> list[str]:
    """One line per source sentence, tokenised as that is unless `retokenize`. A spoiled file needs `as_is`."""
    hypotheses = without_blank_end(read_lines(path), keep=len(sources))
    if hypotheses and hypotheses[0].startswith('{"') and '"candidates"' in hypotheses[0]:
        raise GecflowError(f"{path}:1: this is an n-best list, but the metric needs one plain sentence per line")
    if len(hypotheses) > 1 and hypotheses[0].startswith("S ") and "|||REQUIRED|||" in hypotheses[1]:
        raise GecflowError(f"{path}:1: this is an M2 file; to score its edits, end its name in .m2")
    if retokenize and len(hypotheses) == len(sources):
        hypotheses, remedies = _retokenized(hypotheses, sources, language), Remedies(remedies.as_is)
    check_lines(path, hypotheses, sources, source_path, as_is=as_is, remedies=remedies, language=language)
    return list(map(language.spaced, hypotheses))


def read_proposed_edits(
    path: Path, sources: Sequence[str], source_path: Path, language: Language = ENGLISH
) -> list[M2Sentence]:
    sentences = Gold.read(path, language=language).sentences
    check_sources(path, sentences, sources, source_path)
    return sentences


def check_sources(name: Name, sentences: Sequence[M2Sentence], sources: Sequence[str], source_name: Name) -> None:
    """Edits mean nothing on other tokens than their own."""
    for number, (sentence, source) in enumerate(zip(sentences, sources, strict=False), 1):
        if sentence.source != source:
            raise GecflowError(
                f"{name}: sentence {number} is not sentence {number} of {source_name}; "
                "the S lines must be the same, in the same order and tokenisation"
            )
    if len(sentences) != len(sources):
        raise GecflowError(f"{name}: {len(sentences)} sentences, but {source_name} has {len(sources)}")


def read_nbest(
    path: Path,
    sources: Sequence[str],
    source_path: Path,
    retokenize: bool,
    as_is: bool,
    remedies: Remedies,
    language: Language,
) -> list[list[str]]:
    """The candidates' texts from JSON Lines, one object per source sentence. The first of each list is checked."""
    lists = [_parse_candidates(path, number, line) for number, line in enumerate(iter_lines(path), 1) if line.strip()]
    if retokenize and len(lists) == len(sources):
        own_sources = [source for source, texts in zip(sources, lists, strict=True) for _ in texts]
        candidates = iter(_retokenized([text for texts in lists for text in texts], own_sources, language))
        lists, remedies = [[next(candidates) for _ in texts] for texts in lists], Remedies(remedies.as_is)
    check_lines(path, first_candidates(lists), sources, source_path, as_is=as_is, remedies=remedies, language=language)
    return lists


def first_candidates(lists: Sequence[Sequence[str]]) -> list[str]:
    return [texts[0] if texts else "" for texts in lists]


def _retokenized(outputs: Sequence[str], sources: Sequence[str], language: Language) -> list[str]:
    from gecflow.text.retokenising import retokenize  # Its patterns take a while to compile.

    return retokenize(outputs, sources, language)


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
