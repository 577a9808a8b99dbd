"""Telling a spoiled output, whose score would mislead, from one that is merely bad.

A sound line is its source sentence with some words changed. So each line is compared with its source, and gets the
first fault that it shows, if any. Faults in a few lines are warned of, and faults in more than `REFUSED_SHARE` of them
are refused. No message quotes the text, since studies commit their messages and a corpus may be restricted.
"""

import logging
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import combinations, islice, pairwise
from pathlib import Path
from typing import NamedTuple, TypeVar

from rapidfuzz.fuzz import ratio

from gecflow.errors import GecflowError
from gecflow.text.detokenising import is_prose
from gecflow.text.language import ENGLISH, SENTENCE_ENDS, Language, is_unsegmented, words_of

log = logging.getLogger(__name__)

# What a message calls the lines: their file, or a system's name.
Name = Path | str
Line = TypeVar("Line")

REFUSED_SHARE = 0.05
# The most tokens in a sentence that is aligned with another, and the most for the product of the two lengths.
MAX_TOKENS = 10_000
MAX_TOKEN_PAIRS = 4_000_000

# Two texts are alike if rapidfuzz's `ratio` of their characters is at least this. Unrelated sentences get about 40.
_ALIKE = 75
# The time to compare two texts is quadratic, so only this many characters of each are compared.
_COMPARED_CHARACTERS = 5_000


class Remedies(NamedTuple):
    """How the caller's user asks to score a file as it is, and to retokenise or unwrap it if they can."""

    as_is: str
    retokenize: str = ""
    unwrap: str = ""


IN_PYTHON = Remedies(as_is="as_is=True")


class Fault(NamedTuple):
    cause: str  # It follows "3 of 8 lines".
    remedy: str
    # Published outputs and human references show some faults in up to this share of their lines, which is let pass.
    usual_share: float = 0
    # A model that is merely poor shows some faults too. In up to this share of the lines they are only warned of.
    poor_model_share: float = 0


_PLAIN = "give the corrected sentence alone"
_RETOKENIZE = "tokenise it as the source is tokenised"
_MISPLACED = Fault(
    "resemble another source sentence than their own, so the lines are shifted or in another order",
    "give them in the order of the source",
    usual_share=0.001,
)
_MISSING = Fault(
    "are blank or hold a placeholder such as nan, which counts as the sentence deleted",
    "where there is no correction, repeat the source",
    usual_share=0.001,
)
_WRAPPED = Fault(
    "have text before or after the sentence, such as an extra column, a preamble, a comment or quotation marks",
    _PLAIN,
    usual_share=0.02,
)
_CUT_SHORT = Fault("are cut short of their source's end", "decode with a higher length limit", usual_share=0.01)
_ONE_CASE = Fault("are all in lower case or all in upper case, unlike their sources", "keep the case", 0.01)
_TOKENISED_OTHERWISE = Fault("are untokenised, or tokenised otherwise than their sources", _RETOKENIZE, 0.02)
_UNSEGMENTED = Fault(
    "are not cut into tokens",
    "score by characters, with --tokens characters or `tokens: characters` in a study's corpus, or put spaces "
    "between the words in every file",
)
_OTHER_UNICODE = Fault("are in another Unicode form than their sources", "save both files in one form, such as NFC")
_OTHER_SENTENCES = Fault(
    "do not resemble their sources, and look like other sentences",
    "check that this is the output for this test set",
    usual_share=0.01,
    poor_model_share=0.5,
)
_NO_STOP = Fault("lack the stop that ends their source", "keep the punctuation", 0.02, poor_model_share=0.5)
_NOISE = Fault("have nothing to do with their sources", "check that the model is trained", poor_model_share=1)

# Characters that tools write and that corrections do not add.
_MARK = re.compile(r"[*#@_\[\]{}<>|\\&`~^=▁Ġ⁇\x00-\x08\x1b\u200b\ufeff\ufffd]|-[LR][RSC]B-|Ã[\x80-\xbf]|â€")
# The English corpora have straight quotation marks. Elsewhere a curly one is often the correction.
_MARK_IN_ENGLISH = re.compile(f"{_MARK.pattern}|[“”‘’]")
# These find no fault. They give a better name to one that was found, where the tool that made it is a common one.
_KNOWN_FORMS = {
    r"""^\[?\{\s*["']|^\[["']""": Fault("are JSON", _PLAIN),
    r"^[STHDP]-\d+\s": Fault("have fairseq's prefixes", "take the last column of the D- lines, sorted by number"),
    r"@@( |$)|</w>|Ġ| ##\w": Fault("have BPE marks or WordPiece marks", "join the subwords"),
    r"▁": Fault("have SentencePiece marks", "decode the pieces"),
    r"<[/|]?\w+\|?>|\[[A-Z]+\]": Fault("have special tokens or tags", f"{_PLAIN}, without them"),
    r"\t": Fault("have extra columns", _PLAIN),
    r"&#?\w+;|-[LR][RSC]B-|``|[“”‘’]": Fault("have escaped or typographic marks", _RETOKENIZE, usual_share=0.01),
}

# Where a sentence can begin or end inside a longer line.
_BOUNDARY = re.compile(r"[.!?:。！？：\t]|^[\W\d]+")
_WORD_WITH_MARK = re.compile(r"\w[^\w\s]|[^\w\s]\w")
# Cutting a token elsewhere is often a correction, as in "ends.Then".
_CUT_BY_TOKENISERS = re.compile(r"\w[-/'’]\w|\d[.,]\d|\w[.,;:!?]$")
_WORD_WITH_STOP = re.compile(r"[^\W\d]{4,}[.,;:!?]")


def check_lines(
    name: Name,
    lines: Sequence[str],
    sources: Sequence[str],
    source_path: Name,
    is_in_order: bool = False,
    as_is: bool = False,
    remedies: Remedies = IN_PYTHON,
    language: Language = ENGLISH,
) -> None:
    """Refuse a wrong number of lines, and faults that touch many. With `as_is`, such faults are only warned of.

    `is_in_order` is for lines that gecflow decoded itself. Their faults are the model's own, so none is refused.
    """
    reports = _reports(name, lines, sources, source_path, language, is_in_order, remedies)
    # One line is never enough to refuse a file, however short that is.
    grave = [report for report in reports if report.lines > max(1, report.fault.poor_model_share * len(lines))]
    spoiled = sum(report.lines for report in grave)
    if spoiled > REFUSED_SHARE * len(lines) and not (as_is or is_in_order):
        others = f" {spoiled - grave[0].lines} more lines have other faults." if len(grave) > 1 else ""
        raise GecflowError(f"{grave[0].message}.{others} To go on with the text as it is, use {remedies.as_is}")
    for report in reports:
        log.warning("%s", report.message)


def check_references(
    name: Name, lines: Sequence[str], sources: Sequence[str], source_path: Name, language: Language
) -> None:
    """References define the task, whatever their form. So only a wrong number or order of lines is refused."""
    for report in _reports(name, lines, sources, source_path, language):
        if report.fault == _MISPLACED and report.lines > max(1, REFUSED_SHARE * len(lines)):
            raise GecflowError(report.message)
        log.warning("%s", report.message)


def check_segmented(name: Name, sources: Sequence[str]) -> None:
    """A test set whose every sentence is one token gives no output a score that means anything."""
    uncut = [number for number, source in enumerate(sources, 1) if is_unsegmented(source)]
    if len(uncut) > REFUSED_SHARE * len(sources):
        raise GecflowError(
            f"{name}: {len(uncut)} of {len(sources)} sentences {_UNSEGMENTED.cause}, first sentence {uncut[0]}; "
            f"{_UNSEGMENTED.remedy}"
        )


def check_lengths(
    name: Name, lines: Iterable[str], sources: Iterable[str], max_token_pairs: int = MAX_TOKEN_PAIRS
) -> None:
    """Refuse a line that would take too long to align with its source."""
    for number, (line, source) in enumerate(zip(lines, sources, strict=True), 1):
        before, after = source.split(), line.split()
        is_too_long = len(before) * len(after) > max_token_pairs or max(len(before), len(after)) > MAX_TOKENS
        if is_too_long and before != after:
            raise GecflowError(
                f"{name}:{number}: {len(after):,} tokens for a source of {len(before):,} are too long to align; the "
                f"limit is {MAX_TOKENS:,} for each and {max_token_pairs:,} for their product, so give one sentence a "
                "line, and cut an output that loops"
            )


def without_blank_end(lines: Sequence[Line], keep: int = 0) -> list[Line]:
    """Editors add blank lines at a file's end. The first `keep` lines stay, since each belongs to a sentence."""
    end = len(lines)
    while end > keep and isinstance(last := lines[end - 1], str) and not last.strip():
        end -= 1
    return list(lines[:end])


class _Report(NamedTuple):
    fault: Fault
    lines: int
    message: str


def _reports(
    name: Name,
    lines: Sequence[str],
    sources: Sequence[str],
    source_path: Name,
    language: Language,
    is_in_order: bool = False,
    remedies: Remedies = IN_PYTHON,
) -> list[_Report]:
    """The faults that are worth a message, the commonest first."""
    faults, size = _Checker(lines, sources, language, is_in_order).faults(), len(lines)
    if size != len(sources):
        hint = "each sentence needs exactly one line"
        if lines and sources and (form := _known_form(lines[0], sources[0])):
            hint = f"the lines {form.cause}, so {form.remedy}"
        elif _MISPLACED in faults:
            hint = f"the file looks shifted from line {faults[_MISPLACED][0] + 1} on"
        first = min(size, len(sources)) + 1
        raise GecflowError(f"{name}:{first}: {size} lines, but {source_path} has {len(sources)} sentences; {hint}")
    reports = []
    for fault, indices in sorted(faults.items(), key=lambda item: -len(item[1])):
        if len(indices) > fault.usual_share * size:
            flag = remedies.unwrap if fault == _WRAPPED else remedies.retokenize if fault.remedy == _RETOKENIZE else ""
            remedy = fault.remedy + (f", or use {flag}" if flag else "")
            message = f"{name}:{indices[0] + 1}: {len(indices)} of {size} lines {fault.cause}; {remedy}"
            reports.append(_Report(fault, len(indices), message))
    return reports


class _Checker:
    """Finds each line's fault. Some faults show only beside the other lines or the other sources."""

    def __init__(self, lines: Sequence[str], sources: Sequence[str], language: Language, is_in_order: bool) -> None:
        if language.by_characters:
            lines, sources = list(map(language.spaced, lines)), list(map(language.spaced, sources))
        self._marks = _MARK_IN_ENGLISH if language.is_english else _MARK
        self._lines = [line.strip()[:_COMPARED_CHARACTERS] for line in lines]
        self._sources = [source.strip()[:_COMPARED_CHARACTERS] for source in sources]
        self._is_in_order = is_in_order
        self._repeats = Counter(self._lines)

    def faults(self) -> dict[Fault, list[int]]:
        """The indices of the lines that have each fault."""
        faults, noise = defaultdict(list), []
        for index, (line, source) in enumerate(zip(self._lines, self._sources, strict=False)):
            if line == source and line.isascii():  # Other copies may still be unsegmented.
                continue
            if self._is_misplaced(line, source):
                fault: Fault | None = _MISPLACED
            elif _is_related(line, source):
                fault = self._fault_of_form(line, source)
            else:
                fault = self._fault_of_unrelated(line, source)
                if len(line) > len("None") and fault != _OTHER_SENTENCES:  # neither a placeholder nor a sentence
                    noise.append(index)
            if fault:
                faults[fault].append(index)
        # An untrained model writes noise throughout, which has marks and repeats by chance. Its low score is right.
        return {_NOISE: noise} if len(noise) > len(self._lines) / 2 and not self._has_sound_lines() else faults

    def _has_sound_lines(self) -> bool:
        alike = sum(likeness >= _ALIKE for likeness in map(ratio, self._lines, self._sources))
        return alike > REFUSED_SHARE * len(self._lines)

    def _fault_of_form(self, line: str, source: str) -> Fault | None:
        """For a line that holds its sentence."""
        if is_unsegmented(line):
            return _UNSEGMENTED
        if marks := _fault_of_marks(line, source, self._marks):
            return marks
        if _is_wrapped(line, source):
            return _known_form(line, source) or _WRAPPED
        lacks_stop = source.endswith(SENTENCE_ENDS) and not line.endswith(SENTENCE_ENDS)
        if (lacks_stop or len(line) < 0.6 * len(source)) and _is_beginning_of(line, source):
            return _CUT_SHORT
        if lacks_stop and source[-1] not in line:
            return _NO_STOP
        begins_in_other_case = line[:3] != source[:3] and line[:3].lower() == source[:3].lower()
        if begins_in_other_case and (line.islower() or line.isupper()):
            return _ONE_CASE
        if _is_tokenised_otherwise(line, source) and not self._is_all_prose:
            return _TOKENISED_OTHERWISE
        if not (line.isascii() or source.isascii()) and _is_composed(line) != _is_composed(source):
            return _OTHER_UNICODE
        return None

    def _fault_of_unrelated(self, line: str, source: str) -> Fault | None:
        if marks := _fault_of_marks(line, source, self._marks):
            return marks
        is_repeated = self._repeats[line] > self._source_repeats[source]
        if not line or is_repeated or (" " not in line and len(source.split()) > 3):
            return _MISSING
        is_sentence = not line[0].islower() and line.endswith(SENTENCE_ENDS) and not _is_looping(line)
        return _OTHER_SENTENCES if is_sentence and not self._is_in_order else None

    def _is_misplaced(self, line: str, source: str) -> bool:
        """Whether the line is like another source, and far more so than like its own."""
        needed = max(_ALIKE, ratio(line, source) + 20)
        if self._is_in_order or needed > 100 or len(words := set(_words(line))) < 3:
            return False
        # Only sources that have one of the line's rarest words are tried, so that a large test set stays quick.
        rarest = sorted(filter(None, map(self._sources_with.get, sorted(words))), key=len)[:3]
        return any(ratio(line, other, score_cutoff=needed) for others in rarest for other in others[:20])

    @cached_property
    def _sources_with(self) -> dict[str, list[str]]:
        sources_with = defaultdict(list)
        for source in self._source_repeats:
            for word in set(_words(source)):
                sources_with[word].append(source)
        return sources_with

    @cached_property
    def _source_repeats(self) -> Counter[str]:
        return Counter(self._sources)

    @cached_property
    def _is_all_prose(self) -> bool:
        """In prose, a change of spacing is a correction."""
        return is_prose(self._sources) and is_prose(self._lines)


def _is_related(line: str, source: str) -> bool:
    """Whether the two have most of their letters in common, or one has a good part of the other's words."""
    if ratio(line, source) >= _ALIKE:
        return True
    words, source_words = _words(line), _words(source)
    if words and ratio("".join(words), "".join(source_words)) >= 60:
        return True
    shared = set(words) & set(source_words)
    return len(shared) > 1 and len(shared) >= 0.4 * min(len(set(words)), len(set(source_words)))


def _fault_of_marks(line: str, source: str, marks: re.Pattern[str]) -> Fault | None:
    mark = next((mark for mark in marks.findall(line) if mark not in source), None)
    if mark is None:
        return None
    return _known_form(line, source) or Fault(f"have the mark {mark!r}, which their sources lack", _PLAIN, 0.002)


def _known_form(line: str, source: str) -> Fault | None:
    known = (fault for form, fault in _KNOWN_FORMS.items() if re.search(form, line) and not re.search(form, source))
    return next(known, None)


def _is_wrapped(line: str, source: str) -> bool:
    """Whether a part of the line is more like the source than the whole line is. A model that loops is merely bad."""
    line = line if source.startswith("—") else line.removeprefix("— ")  # In many languages a dash opens direct speech.
    cuts = {0, len(line), *(boundary.end() for boundary in islice(_BOUNDARY.finditer(line), 20))}
    if source[:1].isupper() and not source.startswith("I "):
        # A correction that puts words in front moves the capital. If that stays, what precedes it is a preamble.
        cuts.add(max(line.find(source[:8]), 0))
    whole = ratio(line, source)
    parts = (line[start:end].strip() for start, end in combinations(sorted(cuts), 2))
    return any(ratio(part, source) > max(whole, _ALIKE) for part in parts) and not _is_looping(line)


def _is_beginning_of(line: str, source: str) -> bool:
    """Whether the line follows the source closely, and ends before the source's last word."""
    lacks_last_word = set(_words(source)[-1:]).isdisjoint(_words(line)[-3:])
    return len(line) < len(source) and lacks_last_word and ratio(line, source[: len(line)]) >= 80


def _is_looping(line: str) -> bool:
    pairs = list(pairwise(line.split()))
    return 2.5 * len(set(pairs)) < len(pairs)


def _is_tokenised_otherwise(line: str, source: str) -> bool:
    """Whether the same characters are cut into far more or fewer tokens, or are cut otherwise at a mark."""
    tokens, source_tokens = line.split(), source.split()
    unspaced, unspaced_source = "".join(tokens), "".join(source_tokens)
    fewer, more = sorted([len(tokens), len(source_tokens)])
    if more > max(1.4 * fewer, fewer + 2) and ratio(unspaced, unspaced_source) >= 90:
        return True
    new, lost = set(tokens) - set(source_tokens), set(source_tokens) - set(tokens)
    return (
        any(map(_WORD_WITH_STOP.fullmatch, new))
        or any(token in unspaced_source for token in filter(_WORD_WITH_MARK.search, new))
        or any(token in unspaced for token in filter(_CUT_BY_TOKENISERS.search, lost))
    )


def _is_composed(text: str) -> bool:
    return unicodedata.is_normalized("NFC", text)


def _words(text: str) -> list[str]:
    return words_of(text.lower())
