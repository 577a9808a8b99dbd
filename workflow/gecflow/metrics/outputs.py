"""Reading a system's output: one sentence a line, its edits as M2, or n-best lists."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rapidfuzz import fuzz, process

from gecflow.errors import GecflowError
from gecflow.files import iter_lines, read_lines
from gecflow.metrics.gold import Gold
from gecflow.metrics.line_checks import IN_PYTHON, Name, Remedies, check_lines, without_blank_end
from gecflow.text.answers import answer_in
from gecflow.text.language import ENGLISH, Language
from gecflow.text.m2 import M2Sentence

log = logging.getLogger(__name__)

_REPLIES_TRIED = 50


class Handling(NamedTuple):
    """What the user has asked to be done with an output's file."""

    retokenize: bool = False
    unwrap: bool = False  # it holds a chat model's replies, which are prose too
    as_is: bool = False
    remedies: Remedies = IN_PYTHON

    @property
    def changes_text(self) -> bool:
        return self.retokenize or self.unwrap

    def applied(self, path: Path, texts: Sequence[str], sources: Sequence[str], language: Language) -> list[str]:
        from gecflow.text.retokenising import retokenize  # Its patterns take a while to compile.

        return retokenize(_unwrapped(path, texts, sources) if self.unwrap else texts, sources, language)

    def check(
        self, path: Path, lines: Sequence[str], sources: Sequence[str], source_path: Path, language: Language
    ) -> None:
        """A message offers no remedy that was applied already."""
        remedies = self.remedies._replace(retokenize="") if self.changes_text else self.remedies
        remedies = remedies._replace(unwrap="") if self.unwrap else remedies
        check_lines(path, lines, sources, source_path, as_is=self.as_is, remedies=remedies, language=language)


AS_GIVEN = Handling()


def read_hypotheses(
    path: Path, sources: Sequence[str], source_path: Path, handling: Handling = AS_GIVEN, language: Language = ENGLISH
) -> list[str]:
    """One line per source sentence, tokenised as that is. A spoiled file needs `as_is`."""
    hypotheses = without_blank_end(read_lines(path), keep=len(sources))
    if hypotheses and hypotheses[0].startswith('{"') and '"candidates"' in hypotheses[0]:
        raise GecflowError(f"{path}:1: this is an n-best list, but the metric needs one plain sentence per line")
    if len(hypotheses) > 1 and hypotheses[0].startswith("S ") and "|||REQUIRED|||" in hypotheses[1]:
        raise GecflowError(f"{path}:1: this is an M2 file; to score its edits, end its name in .m2")
    if handling.changes_text and len(hypotheses) == len(sources):
        hypotheses = handling.applied(path, hypotheses, sources, language)
    handling.check(path, hypotheses, sources, source_path, language)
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
    path: Path, sources: Sequence[str], source_path: Path, handling: Handling, language: Language
) -> list[list[str]]:
    """The candidates' texts from JSON Lines, one object per source sentence. The first of each list is checked."""
    lists = [_parse_candidates(path, number, line) for number, line in enumerate(iter_lines(path), 1) if line.strip()]
    if handling.changes_text and len(lists) == len(sources):
        own_sources = [source for source, texts in zip(sources, lists, strict=True) for _ in texts]
        candidates = iter(handling.applied(path, [text for texts in lists for text in texts], own_sources, language))
        lists = [[next(candidates) for _ in texts] for texts in lists]
    handling.check(path, first_candidates(lists), sources, source_path, language)
    return lists


def first_candidates(lists: Sequence[Sequence[str]]) -> list[str]:
    return [texts[0] if texts else "" for texts in lists]


def _unwrapped(path: Path, replies: Sequence[str], sources: Sequence[str]) -> list[str]:
    """Each reply's answer, or else its source. A reply's line breaks may be written as a backslash and n."""
    lines = [
        reply if "\\n" in source else reply.replace("\\n", "\n") for reply, source in zip(replies, sources, strict=True)
    ]
    answers = list(map(answer_in, lines, sources))
    if lacking := [place for place, answer in enumerate(answers) if answer is None]:
        message = f"{path}:{lacking[0] + 1}: {len(lacking)} of {len(lines)} replies hold nothing like their sentence"
        # Lines in another order would otherwise pass for a model that corrects nothing.
        tried = lacking[:_REPLIES_TRIED]
        others = [sources[place] for place in lacking]
        if sum(_is_about_one_of(lines[place], others) for place in tried) > max(1, len(tried) / 2):
            raise GecflowError(f"{message}, but hold another one; give them in the order of the source")
        if len(lacking) > max(1, len(lines) / 2):
            raise GecflowError(f"{message}; check that this is the output for this test set")
        log.warning("%s, and count as keeping it", message)
    return [answer or source for answer, source in zip(answers, sources, strict=True)]


def _is_about_one_of(reply: str, sources: Sequence[str]) -> bool:
    nearest = process.extractOne(reply, sources, scorer=fuzz.ratio)
    return bool(nearest and answer_in(reply, nearest[0]))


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
