"""Noticing lines that are the right sentences in the wrong form: with a tool's marks, or tokenised another way."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple


class Finding(NamedTuple):
    line: int  # the first that shows the fault, from 1
    message: str


class _Mark(NamedTuple):
    """Something that is a fault in a line whose source lacks it, if more than `share` of the lines have it."""

    cause: str
    pattern: str
    remedy: str
    share: float = 0


_MOST = 0.5
_PLAIN = "give the corrected sentence alone"
_RETOKENIZE = "tokenise it as the source is tokenised, or use --retokenize"
_MARKUP = (
    _Mark("JSON", r"""^\s*(?:\[?\{\s*["'][^"']*["']\s*:|\[["'].*["']\]\s*$)""", _PLAIN),
    _Mark("fairseq's prefixes", r"^[STHDP]-\d+\s", "take the last column of the D- lines, sorted by their numbers"),
    _Mark("BPE marks", r"@@(?<=[^\s@]@@)(?= |$)|</w>|Ġ(?=[a-z])", "join the subwords"),
    _Mark("SentencePiece marks", r"▁", "decode the pieces"),
    _Mark("WordPiece marks", r"##(?<= ##)(?=\w)", "join the subwords"),
    _Mark(
        "special tokens",
        r"</s>|<(?:s|pad|bos|eos|sep|extra_id_\d+|end_of_turn)>|<\|\w+\|>|\[(?:CLS|SEP|PAD)\]",
        "decode with skip_special_tokens=True",
    ),
    # A weak model says "unknown" now and then, and that is its correction.
    _Mark("special tokens", r"<unk>|\[UNK\]|⁇", "put the source's words in their place", 0.1),
    _Mark("columns", r"^[^\t]*[^\s][ ]*\t[^\t]* [^\t]*\S", _PLAIN, _MOST),
    _Mark("numbers in front", r"^\d+(?:[.):,]| \|\|\|) ?(?=\D)", _PLAIN, _MOST),
    _Mark("a label or prompt in front", r"^(?:[\w']+ ){0,6}\w+ ?:(?= )", _PLAIN, _MOST),
    _Mark("quotation marks around them", r'^"(?=.*"\s*$)', _PLAIN, _MOST),
)
# These are faults only if no source has them.
_SPELLINGS_OF_MARKS = (
    _Mark("escaped marks", r"&(?:apos|quot|amp|lt|gt|#\d+);", _RETOKENIZE),
    _Mark("Penn Treebank marks", r"-[LR][RSC]B-|``", _RETOKENIZE),
    _Mark("typographic quotation marks", r"[“”’]", _RETOKENIZE, 0.02),
)

_UNTOKENISED_SHARE = 0.1
_WORD_WITH_ATTACHMENT = re.compile(r"(\w{2,}?)(?:[.,;:!?]|n't|'s)")
_ATTACHED_STOP = re.compile(r"[,.](?<=[a-z]{3}.)(?: |$)")
# What no tokeniser cuts further, with the white space before it.
_ATOM = re.compile(r"(\s*)(\w+?(?=n't\b)|n't\b|\w+|\S)")
_MIXED_TOKEN = re.compile(r"[^\w\s]\S|\S[^\w\s]")
# Splitting at other marks is often a correction, as in "ends.Then".
_WORD_JOINERS = ("-", "/", "'", "n't")
# A mark is spaced by another convention if that shows in this many lines, this share of all, and most that have it.
_RESPACED_LINES, _RESPACED_SHARE = 2, 0.007


def describe_markup(lines: Sequence[str], sources: Sequence[str]) -> Finding | None:
    for mark in _MARKUP:
        if finding := _find(mark, lines, sources):
            return finding
    return _describe_case(lines, sources)


def describe_tokenisation(lines: Sequence[str], sources: Sequence[str]) -> Finding | None:
    for mark in _SPELLINGS_OF_MARKS:
        if (finding := _find(mark, lines, sources)) and not any(map(re.compile(mark.pattern).search, sources)):
            return finding
    if sum(bool(_ATTACHED_STOP.search(source)) for source in sources) > len(sources) / 2:
        return None  # The sources are prose themselves.
    return _describe_attachments(lines, sources) or _describe_spacing(lines, sources)


def describe_unicode_forms(lines: Sequence[str], sources: Sequence[str]) -> Finding | None:
    """Normalising would be kinder, but the official scorers compare code points."""
    for number, (line, source) in enumerate(zip(lines, sources, strict=True), 1):
        if line.isascii() or source.isascii():
            continue
        words = set(source.split())
        composed = {unicodedata.normalize("NFC", word) for word in words}
        for token in line.split():
            if token not in words and unicodedata.normalize("NFC", token) in composed:
                return Finding(
                    number,
                    f"{token!r} is in another Unicode form than in the source, so it counts as a change; "
                    "save both files in one form, such as NFC",
                )
    return None


def _find(mark: _Mark, lines: Sequence[str], sources: Sequence[str]) -> Finding | None:
    search = re.compile(mark.pattern).search
    found = [
        (index, match[0])
        for index, match in enumerate(map(search, lines))
        if match and not (index < len(sources) and search(sources[index]))
    ]
    if len(found) <= (max(1, mark.share * len(lines)) if mark.share else 0):
        return None
    index, text = found[0]
    # Warnings reach pages that are published, so a match that may hold the corpus's words is not quoted.
    sample = "" if mark.share == _MOST else f" ({text[:30]!r} here)"
    return Finding(
        index + 1,
        f"{len(found)} of {len(lines)} lines have {mark.cause}{sample}, which count as changes; {mark.remedy}",
    )


def _describe_case(lines: Sequence[str], sources: Sequence[str]) -> Finding | None:
    cased = [
        (number, line)
        for number, (line, source) in enumerate(zip(lines, sources, strict=False), 1)
        if line.lower() != line.upper() and source.lower() != source != source.upper()
    ]
    for case, is_in_case in (("lower", str.islower), ("upper", str.isupper)):
        flat = [number for number, line in cased if is_in_case(line)]
        if len(flat) > max(1, len(cased) / 2):
            return Finding(
                flat[0],
                f"{len(flat)} of {len(lines)} lines are all in {case} case, unlike their sources, "
                "and each such word counts as a change; keep the case",
            )
    return None


def _describe_attachments(lines: Sequence[str], sources: Sequence[str]) -> Finding | None:
    attached = [
        (number, token)
        for number, (line, source) in enumerate(zip(lines, sources, strict=True), 1)
        if line != source and (token := _attached_token(line, source))
    ]
    if len(attached) <= _UNTOKENISED_SHARE * len(sources):
        return None
    number, token = attached[0]
    return Finding(
        number,
        f"the text looks untokenised ({token!r} here; {len(attached)} of {len(sources)} lines), "
        f"which lowers the score; {_RETOKENIZE}",
    )


def _attached_token(line: str, source: str) -> str | None:
    """A word with punctuation or a clitic attached, where the source has the word on its own."""
    source_words = set(source.split())
    for token in line.split():
        if token not in source_words and (match := _WORD_WITH_ATTACHMENT.fullmatch(token)) and match[1] in source_words:
            return token
    return None


class _Joint(NamedTuple):
    """Two neighbouring atoms, of which at least one is a mark."""

    left: str
    right: str
    is_spaced: bool

    @property
    def habit(self) -> "_Joint":
        """What a tokeniser treats alike: the same marks, beside any word. A word's place is left empty."""
        left, right = ("" if atom.isalnum() else atom for atom in (self.left, self.right))
        return _Joint(left, right, self.is_spaced)


def _describe_spacing(lines: Sequence[str], sources: Sequence[str]) -> Finding | None:
    """Look for a mark that the output mostly spaces otherwise than the source, between the very same words."""
    respaced: dict[_Joint, set[int]] = defaultdict(set)  # from a habit to the lines that break it
    for index, (line, source) in enumerate(zip(lines, sources, strict=True)):
        if line != source and _MIXED_TOKEN.search(" ".join(set(line.split()) ^ set(source.split()))):
            before, after = set(_joints(source)), set(_joints(line))
            for joint in sorted(before - after):
                may_differ = joint.is_spaced or joint.left in _WORD_JOINERS or joint.right in _WORD_JOINERS
                if may_differ and joint._replace(is_spaced=not joint.is_spaced) in after:
                    respaced[joint.habit].add(index)
    for habit, indices in respaced.items():
        if len(indices) < max(_RESPACED_LINES, _RESPACED_SHARE * len(lines)):
            continue
        mark = habit.left or habit.right
        chances = (source for source in sources if mark in source and any(j.habit == habit for j in _joints(source)))
        if next(islice(chances, 2 * len(indices) - 1, None), None) is None:  # fewer than twice as many
            left, right = habit.left or "word", habit.right or "word"
            spaced, joined = f"{left} {right}", f"{left}{right}"
            ours, theirs = (joined, spaced) if habit.is_spaced else (spaced, joined)
            return Finding(
                min(indices) + 1,
                f"the text is tokenised otherwise than the source ({ours!r} for {theirs!r} in {len(indices)} of "
                f"{len(lines)} lines), which lowers the score; {_RETOKENIZE}",
            )
    return None


def _joints(text: str) -> Iterator[_Joint]:
    for (_, left), (space, right) in pairwise(_ATOM.findall(text.strip())):
        if not (left.isalnum() and right.isalnum()):
            yield _Joint(left, right, bool(space))
