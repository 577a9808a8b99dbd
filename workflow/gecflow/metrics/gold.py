"""What an output is scored against: parallel text, or edits from an M2 file or extracted from such text."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

from gecflow.errors import GecflowError
from gecflow.files import read_lines
from gecflow.metrics.line_checks import check_lengths, check_references, check_segmented, without_blank_end
from gecflow.text.annotation import MAX_TOKEN_PAIRS, EditAnnotator
from gecflow.text.edits import Edit
from gecflow.text.language import ENGLISH, Language
from gecflow.text.m2 import M2Sentence, join_annotators

log = logging.getLogger(__name__)

# CoNLL-2013 lists two of its edits twice, under different tags, and every published score counts them twice. So
# such twins are kept while they are in no more than this share of the sentences.
_RARE_TWINS = 0.005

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
    language: Language = ENGLISH

    @classmethod
    def read(cls, paths: Path | Sequence[Path], origin: Origin = "given", language: Language = ENGLISH) -> "Gold":
        """One M2 file, or the annotators of several. `origin` tells the signature of edits converted earlier."""
        files = [paths] if isinstance(paths, Path | str) else paths
        gold = cls(files[0], read_edits(*files), origin, language)
        if any(source != language.spaced(source) for source in gold.sources):  # Its spans count words.
            return gold.reextracted(EditAnnotator(language=language))
        check_segmented(gold.path, gold.sources)
        return gold

    @classmethod
    def from_references(
        cls, source_path: Path, reference_paths: Sequence[Path], annotator: EditAnnotator | None = None
    ) -> "Gold":
        """The edits that `annotator` finds in its language, by default as `errant_parallel` does."""
        annotator = annotator or EditAnnotator()
        sources, references = read_parallel(source_path, reference_paths, annotator.language)
        for path, lines in zip(reference_paths, zip(*references, strict=True), strict=True):
            check_lengths(path, lines, sources, MAX_TOKEN_PAIRS)
        annotator.check_language(source_path, sources)
        return cls(source_path, annotator.annotate_references(sources, references), "extracted", annotator.language)

    @property
    def sources(self) -> list[str]:
        return [sentence.source for sentence in self.sentences]

    def reextracted(self, annotator: EditAnnotator) -> "Gold":
        annotator.check_language(self.path, self.sources)
        return Gold(self.path, annotator.reextract(self.sentences), "reextracted", self.language)


def read_sources(path: Path, language: Language, at_least: int = 0) -> list[str]:
    """Blank lines at the end are no sentences, unless the file is known to have `at_least` so many."""
    sources = list(map(language.spaced, without_blank_end(read_lines(path), keep=at_least)))
    if not sources:
        raise GecflowError(f"{path}: no sentences in this file")
    check_segmented(path, sources)
    return sources


def read_parallel(source_path: Path, reference_paths: Sequence[Path], language: Language = ENGLISH) -> ParallelText:
    if not reference_paths:
        raise GecflowError(f"{source_path} needs at least one reference file")
    files = [read_lines(path) for path in reference_paths]
    sources = read_sources(source_path, language, at_least=max(len(without_blank_end(lines)) for lines in files))
    files = [without_blank_end(lines, keep=len(sources)) for lines in files]
    for path, lines in zip(reference_paths, files, strict=True):
        check_references(path, lines, sources, source_path, language)
    return ParallelText(sources, [tuple(map(language.spaced, row)) for row in zip(*files, strict=True)])


def read_edits(*paths: Path) -> list[M2Sentence]:
    """The annotators of one or more M2 files, for scoring: none of them has an edit twice."""
    sentences = join_annotators(paths)
    twins = sum(_without_repeats(sentence, whatever_the_tag=True) is not sentence for sentence in sentences)
    if not twins:
        return sentences
    distinct = [_without_repeats(sentence, twins > _RARE_TWINS * len(sentences)) for sentence in sentences]
    if changed := [index for index, sentence in enumerate(sentences) if distinct[index] is not sentence]:
        log.warning(
            "%s: an annotator has a duplicate edit in %d of %d sentences, first in sentence %d; "
            "it counts once here, where the official scorers count it twice",
            ", ".join(map(str, paths)),
            len(changed),
            len(sentences),
            changed[0] + 1,
        )
    return distinct


def _without_repeats(sentence: M2Sentence, whatever_the_tag: bool) -> M2Sentence:
    """Join an annotator's edits that have one span and share a replacement. With none, return the same object."""
    if all(len({(edit.start, edit.end) for edit in own}) == len(own) for own in sentence.edits.values()):
        return sentence
    edits: dict[int, list[Edit]] = {}
    alternatives: dict[tuple[int, int], tuple[str, ...]] = {}
    for annotator, own in sentence.edits.items():
        kept: list[tuple[Edit, list[str]]] = []  # with all that each accepts
        for index, edit in enumerate(own):
            texts = sentence.replacements(annotator, index)
            for first, accepted in kept:
                is_alike = (first.start, first.end) == (edit.start, edit.end) and not set(texts).isdisjoint(accepted)
                if is_alike and (whatever_the_tag or first.tag == edit.tag):
                    accepted += [text for text in texts if text not in accepted]
                    break
            else:
                kept.append((edit, list(texts)))
        edits[annotator] = [edit for edit, _ in kept]
        alternatives |= {(annotator, at): tuple(others) for at, (_, (_, *others)) in enumerate(kept) if others}
    return sentence if edits == sentence.edits else replace(sentence, edits=edits, alternatives=alternatives)
