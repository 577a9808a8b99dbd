"""The M2 format: blocks of a tokenised sentence (`S`) and its annotators' edits (`A`)."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from gecflow.corpora.edits import Edit, apply_edits
from gecflow.errors import GecflowError
from gecflow.files import iter_lines, write_lines

_NOTHING = "-NONE-"
_EDIT_FORM = "A START END|||TAG|||CORRECTION|||REQUIRED|||-NONE-|||ANNOTATOR"


@dataclass(frozen=True)
class M2Sentence:
    """`edits` maps each annotator to their edits, both in file order. One who found no error has an empty list.

    A correction written `a||b` accepts either. The edit holds `a`, and `alternatives` the others, under
    (annotator, index of the edit).
    """

    source: str
    edits: dict[int, list[Edit]] = field(default_factory=lambda: {0: []})
    alternatives: dict[tuple[int, int], tuple[str, ...]] = field(default_factory=dict)

    @property
    def annotators(self) -> list[int]:
        return sorted(self.edits)

    def corrected(self, annotator: int | None = None) -> str:
        """The sentence as an annotator, by default the first, left it: unchanged if they have no line here."""
        edits = self.edits.get(min(self.edits, default=0) if annotator is None else annotator, [])
        return " ".join(apply_edits(self.source.split(), edits))

    def replacements(self, annotator: int, index: int) -> tuple[str, ...]:
        """Every replacement that one edit accepts."""
        return (self.edits[annotator][index].replacement, *self.alternatives.get((annotator, index), ()))


def iter_m2(path: Path) -> Iterator[M2Sentence]:
    """Stream a file's sentences. A block with no `A` line has one annotator, 0, who changed nothing."""
    block: list[tuple[int, str]] = []
    for number, line in enumerate(iter_lines(path), 1):
        if line := line.strip():
            if not block and line.split(maxsplit=1)[0] != "S":
                raise GecflowError(f"{path}:{number}: an M2 block starts with 'S SENTENCE', not {line[:40]!r}")
            block.append((number, line))
        elif block:
            yield _parse_block(path, block)
            block = []
    if block:
        yield _parse_block(path, block)


def read_m2(path: Path) -> list[M2Sentence]:
    sentences = list(iter_m2(path))
    if not sentences:
        raise GecflowError(f"{path}: no sentences in this M2 file")
    return sentences


def write_m2(path: Path, sentences: Iterable[M2Sentence]) -> None:
    write_lines(path, (line for sentence in sentences for line in _format_block(sentence)))


def _parse_block(path: Path, block: list[tuple[int, str]]) -> M2Sentence:
    tokens = block[0][1].split()[1:]
    edits: dict[int, list[Edit]] = {}
    alternatives: dict[tuple[int, int], tuple[str, ...]] = {}
    for number, line in block[1:]:
        if line.startswith("S "):
            raise GecflowError(f"{path}:{number}: a blank line must come before each S line")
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
        if edit.start < 0 or edit.end > len(tokens):
            raise GecflowError(
                f"{path}:{number}: span {edit.start} {edit.end} is outside its sentence of {len(tokens)} tokens"
            )
        if others:
            alternatives[annotator, len(own_edits)] = others
        own_edits.append(edit)
    return M2Sentence(" ".join(tokens), edits or {0: []}, alternatives)


def _parse_edit(line: str) -> tuple[int, Edit, tuple[str, ...]]:
    # Split from both ends, since a correction may itself begin or end with a bar.
    span, tag, rest = line.split("|||", 2)
    correction, _required, _comment, annotator = rest.rsplit("|||", 3)
    marker, start, end = span.split()
    if marker != "A" or "|||" in correction:
        raise ValueError(line)
    first, *others = ("" if text == _NOTHING else " ".join(text.split()) for text in correction.split("||"))
    return int(annotator), Edit(int(start), int(end), first, tag), tuple(others)


def _format_block(sentence: M2Sentence) -> Iterator[str]:
    yield f"S {sentence.source}"
    for annotator, edits in sentence.edits.items():
        suffix = f"REQUIRED|||{_NOTHING}|||{annotator}"
        if not edits:
            yield f"A -1 -1|||noop|||{_NOTHING}|||{suffix}"
        for index, edit in enumerate(edits):
            texts = sentence.replacements(annotator, index)
            correction = texts[0] if len(texts) == 1 else "||".join(text or _NOTHING for text in texts)
            yield f"A {edit.start} {edit.end}|||{edit.tag}|||{correction}|||{suffix}"
    yield ""
