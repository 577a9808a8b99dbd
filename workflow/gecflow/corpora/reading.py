"""One way to read every corpus format."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import TypeVar, assert_never

from gecflow.corpora import c4_200m, essays
from gecflow.corpora.catalogue import Corpus
from gecflow.corpora.clean_text import clean_sentences, onestop_sentences, wikiextractor_sentences, wikisplit_sentences
from gecflow.corpora.pair_files import iter_table, without_stand_ins
from gecflow.corpora.pair_warnings import warn_of_form, warning_of_blanks
from gecflow.corpora.tables import SAMPLE_ROWS
from gecflow.errors import GecflowError
from gecflow.files import iter_lines
from gecflow.text.m2 import M2Sentence, is_m2, iter_m2, join_annotators, read_m2
from gecflow.text.pair import CorpusSentence
from gecflow.text.tokenising import tokenize

log = logging.getLogger(__name__)

Item = TypeVar("Item")


def iter_sentences(
    corpus: Corpus, paths: Sequence[Path], tally: Counter[str] | None = None
) -> Iterator[CorpusSentence]:
    """Stream a corpus whose files lie at `paths`, in the order of `corpus.files`.

    As the reading goes on, `tally` counts the rows that are `skipped` and the sentences that are `unaligned`.
    """
    sentences = _read(corpus, paths, Counter() if tally is None else tally)
    return _merged_repeats(sentences) if corpus.merge_repeats else sentences


def iter_block(
    corpus: Corpus, paths: Sequence[Path], sentences: tuple[int | None, int | None], tally: Counter[str] | None = None
) -> Iterator[CorpusSentence]:
    """The sentences in a Python slice. `tally` ends with what was counted while those were read, and nothing else."""
    start, stop = sentences
    if min(start or 0, stop or 0) < 0:
        start, stop, _ = slice(start, stop).indices(sum(1 for _ in iter_sentences(corpus, paths)))
    for number, sentence in enumerate(islice(iter_sentences(corpus, paths, tally), stop)):
        if number >= (start or 0):
            yield sentence
        elif tally:
            tally.clear()


def gold_sentences(corpus: Corpus, paths: Sequence[Path]) -> list[M2Sentence] | None:
    """The annotators' own edits for each of the corpus's sentences, or None if its format keeps no edits."""
    if not corpus.has_own_edits:
        return None
    if corpus.format == "m2_annotators":
        return join_annotators(paths)
    return [sentence for path in paths for sentence in read_m2(path)]


def _read(corpus: Corpus, paths: Sequence[Path], tally: Counter[str]) -> Iterator[CorpusSentence]:
    def each_file(read: Callable[[Path], Iterable[Item]]) -> Iterator[Item]:
        return chain.from_iterable(map(read, paths))

    match corpus.format:
        case "m2":
            return _corrected(each_file(iter_m2), corpus.annotators)
        case "fairseq_model":
            raise GecflowError(f"{paths[0]}: a model, which has no sentences")
        case "m2_annotators":
            return _corrected(join_annotators(paths), corpus.annotators)
        case "parallel":
            return _tokenised(corpus, _line_sentences(corpus, paths))
        case "source_only":
            return _tokenised(corpus, each_file(lambda path: _line_sentences(corpus, [path])))
        case "pairs" | "tsv":
            read = partial(iter_table, choice=corpus.columns, no_change=corpus.no_change, is_prose=not corpus.tokenized)
            return _tokenised(corpus, each_file(read))
        case "essays":
            return _essay_sentences(corpus, paths, tally)
        case "c4_200m":
            return _prepared(each_file(lambda path: c4_200m.iter_assembled(path, tally)), tokenize)
        case "c4_200m_edits":
            shards = zip(paths[: len(paths) // 2], paths[len(paths) // 2 :], strict=True)
            pairs = (c4_200m.iter_from_edits(edits, targets, tally) for edits, targets in shards)
            return _prepared(chain.from_iterable(pairs), tokenize)
        case "text":
            return map(CorpusSentence, clean_sentences(each_file(iter_lines)))
        case "wikisplit":
            return map(CorpusSentence, clean_sentences(wikisplit_sentences(each_file(iter_lines))))
        case "onestop":
            return map(CorpusSentence, clean_sentences(onestop_sentences(each_file(iter_lines))))
        case "wikiextractor":
            return map(CorpusSentence, clean_sentences(wikiextractor_sentences(each_file(iter_lines))))
        case _:
            assert_never(corpus.format)


def _merged_repeats(sentences: Iterable[CorpusSentence]) -> Iterator[CorpusSentence]:
    references: dict[str, tuple[str, ...]] = {}
    for sentence in sentences:
        references[sentence.source] = references.get(sentence.source, ()) + sentence.references
    yield from map(CorpusSentence, references, references.values())


def _line_sentences(corpus: Corpus, paths: Sequence[Path]) -> Iterator[CorpusSentence]:
    """A file of sources, and any files of references."""
    sentences = _prepared(_parallel_lines(*paths), _single_spaced)
    if corpus.is_published and corpus.no_change is None:  # A published corpus is as its makers meant it.
        return sentences
    numbered = without_stand_ins(paths, enumerate(sentences, start=1), corpus.no_change)
    sample = list(islice(numbered, SAMPLE_ROWS))
    warn_of_form(paths[0], [sentence for _, sentence in sample], will_be_tokenised=not corpus.tokenized)
    return warning_of_blanks(paths, chain(sample, numbered))


def _tokenised(corpus: Corpus, sentences: Iterator[CorpusSentence]) -> Iterator[CorpusSentence]:
    return sentences if corpus.tokenized else _prepared(((one.source, *one.references) for one in sentences), tokenize)


def _essay_sentences(corpus: Corpus, paths: Sequence[Path], tally: Counter[str]) -> Iterator[CorpusSentence]:
    if len(paths) == 1:
        texts = iter_table(paths[0], corpus.columns, corpus.no_change, is_prose=True)
    else:
        texts = _prepared(_parallel_lines(*paths), _single_spaced)
    unaligned: Counter[int] = Counter()  # by the text's number
    for number, (text, corrections) in enumerate(texts, start=1):
        if len(corrections) > 1:
            raise GecflowError(f"{paths[0]}: text {number} has several corrections; choose one with `columns`")
        if text.startswith("#") and text == corrections[0]:
            raise GecflowError(
                f"{paths[0]}: text {number} is the header line {text[:40]!r}; remove such lines, and give each text "
                "on one line"
            )
        if max(len(side.split()) for side in (text, *corrections)) > essays.MAX_WORDS:
            raise GecflowError(f"{paths[0]}: text {number} has over {essays.MAX_WORDS:,} words; cut it into parts")
        alignment = essays.align_texts(text, corrections[0])
        tally["unaligned"] += alignment.unaligned
        unaligned += Counter({number: alignment.unaligned})
        yield from (CorpusSentence(pair.source, (pair.target,)) for pair in alignment.pairs)
    if unaligned and not corpus.is_published:
        log.warning(
            "%s: %d sentences in %d texts could not be aligned, the first in text %d; their words stay in the pairs",
            *(paths[0], unaligned.total(), len(unaligned), min(unaligned)),
        )


def _single_spaced(text: str) -> str:
    return " ".join(text.split())


def _prepared(rows: Iterable[Sequence[str]], prepare: Callable[[str], str]) -> Iterator[CorpusSentence]:
    for source, *references in rows:
        yield CorpusSentence(prepare(source), tuple(map(prepare, references)))


def _corrected(gold: Iterable[M2Sentence], annotators: int | None) -> Iterator[CorpusSentence]:
    for sentence in gold:
        who = range(annotators) if annotators else sentence.annotators
        yield CorpusSentence(sentence.source, tuple(map(sentence.corrected, who)))


def _lines(path: Path) -> Iterator[str]:
    """A text file's lines, or the sources of an M2 file."""
    return (sentence.source for sentence in iter_m2(path)) if is_m2(path) else iter_lines(path)


def _parallel_lines(*paths: Path) -> Iterator[tuple[str, ...]]:
    return _complete_rows(paths, _without_blank_end(zip_longest(*map(_lines, paths))))


def _without_blank_end(rows: Iterable[tuple[str, ...]]) -> Iterator[tuple[str, ...]]:
    """Only rows that are blank in every file go: a blank reference alone is a sentence deleted."""
    held = []
    for row in rows:
        held.append(row)
        if any(line and line.strip() for line in row):
            yield from held
            held.clear()


def _complete_rows(paths: Sequence[Path], rows: Iterable[tuple[Item, ...]]) -> Iterator[tuple[Item, ...]]:
    """Pass on the rows of `zip_longest`, and name the file that ends early."""
    for count, row in enumerate(rows):
        if None in row:
            longer = next(path for path, item in zip(paths, row, strict=True) if item is not None)
            raise GecflowError(f"{paths[row.index(None)]}: ends after {count} sentences, but {longer} has more")
        yield row
