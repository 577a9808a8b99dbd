"""One way to read every corpus format."""

import logging
import re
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
from gecflow.text.language import words_of
from gecflow.text.m2 import M2Sentence, is_m2, iter_m2, join_annotators, read_m2
from gecflow.text.pair import CorpusSentence
from gecflow.text.tokenising import tokenize

log = logging.getLogger(__name__)

Item = TypeVar("Item")

_ESSAY_HEADER = re.compile(r"#+ ")


def iter_sentences(
    corpus: Corpus, paths: Sequence[Path], tally: Counter[str] | None = None
) -> Iterator[CorpusSentence]:
    """Stream a corpus whose files lie at `paths`, in the order of `corpus.files`.

    As the reading goes on, `tally` counts the rows that are `skipped` and the sentences that are `unaligned`.
    """
    sentences = _read(corpus, paths, Counter() if tally is None else tally)
    if corpus.headers:
        sentences = (sentence for sentence in sentences if not corpus.is_header(sentence.source))
    if corpus.written_in.by_characters:
        sentences = _prepared(((one.source, *one.references) for one in sentences), corpus.written_in.spaced)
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
    gold = join_annotators(paths) if corpus.format == "m2_annotators" else chain.from_iterable(map(read_m2, paths))
    return [sentence for sentence in gold if not corpus.is_header(sentence.source)]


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
            read = partial(iter_table, choice=corpus.columns, no_change=corpus.no_change, is_prose=_is_prose(corpus))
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
            return map(CorpusSentence, clean_sentences(each_file(iter_lines), corpus.written_in))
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
    warn_of_form(paths[0], [sentence for _, sentence in sample], will_be_tokenised=_is_prose(corpus))
    return warning_of_blanks(paths, chain(sample, numbered))


def _is_prose(corpus: Corpus) -> bool:
    return not corpus.tokenized or corpus.written_in.by_characters


def _tokenised(corpus: Corpus, sentences: Iterator[CorpusSentence]) -> Iterator[CorpusSentence]:
    if corpus.tokenized:
        return sentences
    rows = ((one.source, *one.references) for one in sentences if not corpus.is_header(one.source))
    return _prepared(rows, partial(tokenize, language=corpus.written_in))


def _essay_sentences(corpus: Corpus, paths: Sequence[Path], tally: Counter[str]) -> Iterator[CorpusSentence]:
    if len(paths) == 1:
        texts = iter_table(paths[0], corpus.columns, corpus.no_change, is_prose=True)
    else:
        texts = _prepared(_texts_under_headers(corpus, *paths) or _parallel_lines(*paths), _single_spaced)
    unaligned: Counter[int] = Counter()  # by the text's number
    for number, (text, corrections) in enumerate(texts, start=1):
        if len(corrections) > 1:
            raise GecflowError(f"{paths[0]}: text {number} has several corrections; choose one with `columns`")
        if text.startswith("#") and text == corrections[0]:
            raise GecflowError(
                f"{paths[0]}: text {number} is the header line {text[:40]!r}; a file with such lines must begin "
                "with one, and a table must have none"
            )
        if max(len(words_of(side)) for side in (text, *corrections)) > essays.MAX_WORDS:
            raise GecflowError(f"{paths[0]}: text {number} has over {essays.MAX_WORDS:,} words; cut it into parts")
        alignment = essays.align_texts(text, corrections[0], corpus.written_in)
        tally["unaligned"] += alignment.unaligned
        unaligned += Counter({number: alignment.unaligned})
        yield from (CorpusSentence(pair.source, (pair.target,)) for pair in alignment.pairs)
    if unaligned and not corpus.is_published:
        log.warning(
            "%s: %d sentences in %d texts could not be aligned, the first in text %d; their words stay in the pairs",
            *(paths[0], unaligned.total(), len(unaligned), min(unaligned)),
        )


def _texts_under_headers(corpus: Corpus, *paths: Path) -> list[tuple[str, ...]]:
    """Each essay's lines joined, beside its correction's. Empty unless both files begin with a header."""
    is_header = corpus.headers.fullmatch if corpus.headers else _ESSAY_HEADER.match
    files: list[dict[str, list[str]]] = []  # each essay's lines, by its header
    for path in paths:
        files.append({})
        for number, line in enumerate(map(_single_spaced, iter_lines(path)), 1):
            if is_header(line):
                if line in files[-1]:
                    raise GecflowError(f"{path}:{number}: the header {line[:40]!r} stands twice")
                lines = files[-1][line] = []
            elif files[-1]:
                lines.append(line)
            elif line:
                return []
    for path, own, other in zip(paths, files, reversed(files), strict=True):
        if missing := [header for header in other if header not in own]:
            raise GecflowError(f"{path}: no essay under {missing[0][:40]!r}, which the other file has")
    return [tuple(" ".join(file[header]) for file in files) for header in files[0]]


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
