"""What an output is scored against: parallel text, or edits from an M2 file or extracted from such text."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from gecflow.corpora.annotation import EditAnnotator
from gecflow.corpora.m2 import M2Sentence, read_m2
from gecflow.errors import GecflowError
from gecflow.files import iter_lines
from gecflow.metrics.line_checks import check_lines

# A file's own edits, or ERRANT's: extracted again from a file's edits, or extracted from references.
Origin = Literal["given", "reextracted", "extracted"]


class ParallelText(NamedTuple):
    sources: list[str]
    references: list[tuple[str, ...]]  # for each sentence, every reference


class Gold(NamedTuple):
    """Gold edits. `path` is the file that messages name."""

    path: Path
    sentences: list[M2Sentence]
    origin: Origin = "given"

    @classmethod
    def read(cls, path: Path, origin: Origin = "given") -> "Gold":
        """`origin` is for the signature, where the file was converted earlier."""
        return cls(path, read_m2(path), origin)

    @classmethod
    def from_references(
        cls, source_path: Path, reference_paths: Sequence[Path], annotator: EditAnnotator | None = None
    ) -> "Gold":
        """The edits that `errant_parallel` finds, with one annotator for each reference file."""
        sources, references = read_parallel(source_path, reference_paths)
        return cls(source_path, (annotator or EditAnnotator()).annotate_references(sources, references), "extracted")


def read_parallel(source_path: Path, reference_paths: Sequence[Path]) -> ParallelText:
    sources = _read_sentences(source_path)
    if not sources:
        raise GecflowError(f"{source_path}: no sentences in this file")
    if not reference_paths:
        raise GecflowError(f"{source_path} needs at least one reference file")
    files = [_read_sentences(path) for path in reference_paths]
    for path, lines in zip(reference_paths, files, strict=True):
        check_lines(path, lines, sources, source_path)
    return ParallelText(sources, list(zip(*files, strict=True)))


def _read_sentences(path: Path) -> list[str]:
    return [" ".join(line.split()) for line in iter_lines(path)]
