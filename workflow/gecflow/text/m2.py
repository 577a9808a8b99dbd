"""The M2 format: blocks of a tokenised sentence (`S`) and its annotators' edits (`A`)."""

import logging
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gecflow.errors import GecflowError
from gecflow.files import iter_lines, write_lines
from gecflow.text.edits import ERRANT_TAG, OPERATIONS, Edit, apply_edits

log = logging.getLogger(__name__)

_NOTHING = "-NONE-"
_EDIT_FORM = "A START END|||TAG|||CORRECTION|||REQUIRED|||-NONE-|||ANNOTATOR"
_SAME_SENTENCES = "the files of several annotators must hold the same sentences in the same order"
# Some tools add a sentence's identifier (I) or its corrected text (T, T0-A0) to a block.
_REMARK = re.compile(r"(?:I|T\d*(?:-A\d+)?)(?:\s|$)")
_GAP = re.compile(r"\s+")
_ODD_GAP = re.compile(r"[^\S ]|   ")

# Takes a kind of oddity, a line's number and a message.
Warn = Callable[[str, int, str], None]


@dataclass(frozen=True)
class M2Sentence:
    """`edits` maps each annotator to their edits, both in file order. One who found no error has an empty list.

    A correction written `a||b` accepts either. The edit holds `a`, and `alternatives` the others, under
    (annotator, index of the edit). `past_end` holds, by annotator, the edits whose spans overrun the sentence.
    """

    source: str
    edits: dict[int, list[Edit]] = field(default_factory=lambda: {0: []})
    alternatives: dict[tuple[int, int], tuple[str, ...]] = field(default_factory=dict)
    past_end: dict[int, list[Edit]] = field(default_factory=dict)

    @property
    def annotators(self) -> list[int]:
        return sorted(self.edits)

    def corrected(self, annotator: int | None = None) -> str:
        """The sentence as an annotator, by default the first, left it: unchanged if they have no line here."""
        edits = self.edits.get(min(self.edits, default=0) if annotator is None else annotator, [])
        return " ".join(apply_edits(self.source.split(), dict.fromkeys(edits)))  # A repeated line applies once.

    def replacements(self, annotator: int, index: int) -> tuple[str, ...]:
        """Every replacement that one edit accepts."""
        return (self.edits[annotator][index].replacement, *self.alternatives.get((annotator, index), ()))


def is_m2(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(".m2")


def iter_m2(path: Path) -> Iterator[M2Sentence]:
    """Stream a file's sentences. A block with no `A` line has one annotator, 0, who changed nothing."""
    warned = set()

    def warn_once(kind: str, number: int, message: str) -> None:
        if kind not in warned:
            warned.add(kind)
            log.warning("%s:%d: %s", path, number, message)

    for block in _blocks(path):
        yield _parse_block(path, block, warn_once)


def read_m2(path: Path) -> list[M2Sentence]:
    sentences = list(iter_m2(path))
    if not sentences:
        raise GecflowError(f"{path}: no sentences in this M2 file")
    return sentences


def join_annotators(files: Sequence[Path]) -> list[M2Sentence]:
    """One gold from several M2 files of the same sentences. Each file's annotators are numbered after the last's.

    Every annotator is taken to have seen every sentence, so one with no line for it found no error. That is how a
    file of one annotator is written. A single file is returned as it is.
    """
    golds = [read_m2(path) for path in files]
    if len(golds) == 1:
        return golds[0]
    joined = [M2Sentence(sentence.source, edits={}) for sentence in golds[0]]
    taken = 0
    for path, gold in zip(files, golds, strict=True):
        if len(gold) != len(joined):
            raise GecflowError(f"{path}: {len(gold)} sentences, but {files[0]} has {len(joined)}; {_SAME_SENTENCES}")
        annotators = sorted({annotator for sentence in gold for annotator in sentence.edits})
        renumbered = {annotator: number for number, annotator in enumerate(annotators, taken)}
        taken += len(annotators)
        for number, (sentence, whole) in enumerate(zip(gold, joined, strict=True), 1):
            if sentence.source != whole.source:
                raise GecflowError(f"{path}: sentence {number} differs from that of {files[0]}; {_SAME_SENTENCES}")
            for annotator in annotators:
                whole.edits[renumbered[annotator]] = sentence.edits.get(annotator, [])
            for annotator, edits in sentence.past_end.items():
                whole.past_end[renumbered[annotator]] = edits
            for (annotator, index), others in sentence.alternatives.items():
                whole.alternatives[renumbered[annotator], index] = others
    return joined


def write_m2(path: Path, sentences: Iterable[M2Sentence]) -> None:
    write_lines(path, format_m2(sentences))


def format_m2(sentences: Iterable[M2Sentence]) -> Iterator[str]:
    """A file's lines. The format has no escapes, so a correction that would be read as another is refused."""
    for number, sentence in enumerate(sentences, 1):
        yield f"S {sentence.source}"
        for annotator, edits in sentence.edits.items():
            rows = [(edit, sentence.replacements(annotator, index)) for index, edit in enumerate(edits)]
            rows += [(edit, (edit.replacement,)) for edit in sentence.past_end.get(annotator, ())]
            suffix = f"REQUIRED|||{_NOTHING}|||{annotator}"
            if not rows:
                yield f"A -1 -1|||noop|||{_NOTHING}|||{suffix}"
            for edit, texts in rows:
                correction = texts[0] if len(texts) == 1 else "||".join(text or _NOTHING for text in texts)
                if _replacements(correction, edit.tag) != texts:
                    raise GecflowError(
                        f"sentence {number} ({sentence.source[:60]!r}) has the correction {correction!r}, which M2 "
                        f"cannot hold, since || and {_NOTHING} are its own marks; change or remove this sentence"
                    )
                yield f"A {edit.start} {edit.end}|||{edit.tag}|||{correction}|||{suffix}"
        yield ""


def _blocks(path: Path) -> Iterator[list[tuple[int, str]]]:
    """Each S line with the lines after it, and their numbers. A blank line or the next S line ends a block."""
    block: list[tuple[int, str]] = []
    for number, line in enumerate(map(str.strip, iter_lines(path)), 1):
        starts_block = line[:2].rstrip() == "S"
        if block and (starts_block or not line):
            yield block
            block = []
        if line and not block and not starts_block:
            raise GecflowError(f"{path}:{number}: an M2 block starts with 'S SENTENCE', not {line[:40]!r}")
        if line and not _REMARK.match(line):
            block.append((number, line))
    if block:
        yield block


def _parse_block(path: Path, block: list[tuple[int, str]], warn: Warn) -> M2Sentence:
    (source_number, source_line), *edit_lines = block
    words = source_line.split()[1:]
    space_tokens, doubtful_from = _odd_spaces(source_line[2:].lstrip(" "))
    edits: dict[int, list[Edit]] = {}
    alternatives: dict[tuple[int, int], tuple[str, ...]] = {}
    past_end: dict[int, list[Edit]] = {}
    for number, line in edit_lines:
        try:
            annotator, edit, others = _parse_edit(line)
        except ValueError:
            raise GecflowError(
                f"{path}:{number}: malformed M2 line {line[:60]!r}; the form is '{_EDIT_FORM}'"
            ) from None
        own_edits = edits.setdefault(annotator, [])
        if edit.tag == "noop" or edit.start == edit.end == -1:
            continue
        if edit.start > edit.end:
            raise GecflowError(f"{path}:{number}: span {edit.start} {edit.end} ends before it starts")
        if edit.start < 0:
            raise GecflowError(f"{path}:{number}: {_outside(edit, words)}")
        if space_tokens and edit.end > space_tokens[0]:
            cause = "white space stands as a token here, as after `errant_parallel -tok`"
            warn("token", source_number, f"{cause}; such tokens are dropped, and the spans after them moved")
            start, end = (offset - bisect_left(space_tokens, offset) for offset in (edit.start, edit.end))
            if end - start < edit.end - edit.start and edit.replacement.split() == words[start:end]:
                continue  # It changed only that token.
            edit = edit._replace(start=start, end=end)
        if doubtful_from is not None and edit.end > doubtful_from:
            cause = "a no-break space or the like is read as parting two tokens, as the official M2 scorer reads it"
            warn("space", source_number, f"{cause}; if the spans take them for one, those after it are wrong")
        if edit.end > len(words):
            effect = "M2 leaves such edits out and ERRANT counts them as missed, as the official scorers do"
            warn("span", number, f"{_outside(edit, words)}; {effect}")
            past_end.setdefault(annotator, []).append(edit)
            continue
        if others:
            alternatives[annotator, len(own_edits)] = others
        own_edits.append(edit)
    return M2Sentence(" ".join(words), edits or {0: []}, alternatives, past_end)


def _outside(edit: Edit, words: list[str]) -> str:
    return f"span {edit.start} {edit.end} is outside its sentence of {len(words)} tokens"


def _odd_spaces(source: str) -> tuple[list[int], int | None]:
    """The offsets of tokens that are white space, and the words before the first odd space that may lie in a token."""
    space_tokens: list[int] = []
    doubtful = []
    if _ODD_GAP.search(source):
        for gap in _GAP.finditer(source):
            words_before = len(source[: gap.start()].split())
            # spaCy makes a token of any white space beyond a word's one space, and ERRANT puts spaces around that.
            if gap.start() == 0 or (len(gap[0]) >= 3 and gap[0][0] == gap[0][-1] == " "):
                space_tokens.append(words_before + len(space_tokens))
            elif " " not in gap[0]:
                doubtful.append(words_before)
    return space_tokens, min(doubtful, default=None)


def _parse_edit(line: str) -> tuple[int, Edit, tuple[str, ...]]:
    """The annotator, the edit, and its alternative replacements."""
    # Split from both ends, since a correction may itself begin or end with a bar.
    span, tag, rest = line.split("|||", 2)
    correction, _required, _comment, annotator = rest.rsplit("|||", 3)
    marker, start, end = span.split()
    if marker != "A":
        raise ValueError(line)
    first, *others = _replacements(correction, tag)
    return int(annotator), Edit(int(start), int(end), first, tag), tuple(others)


def _replacements(correction: str, tag: str) -> tuple[str, ...]:
    """What a correction accepts, or nothing if it is malformed.

    `||` parts alternatives. ERRANT writes none, so under its tags a whole token of bars is text.
    """
    texts = correction.split("||")
    if len(texts) > 1:
        is_extracted = ERRANT_TAG.fullmatch(tag) or tag in OPERATIONS
        if is_extracted and all(set(word) == {"|"} for word in correction.split() if "||" in word):
            texts = [correction]
        elif "|||" in correction:
            return ()
    return tuple("" if text == _NOTHING else " ".join(text.split()) for text in texts)
