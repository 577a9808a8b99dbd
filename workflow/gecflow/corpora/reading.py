"""One way to read every corpus format."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from pathlib import Path
from typing import NamedTuple, TypeVar, assert_never

from gecflow.corpora import c4_200m
from gecflow.corpora.catalogue import Corpus
from gecflow.corpora.clean_text import clean_sentences, onestop_sentences, wikisplit_sentences
from gecflow.corpora.m2 import iter_m2
from gecflow.corpora.pair_files import iter_tsv_pairs
from gecflow.corpora.tokenising import tokenize
from gecflow.errors import GecflowError
from gecflow.files import iter_lines

Item = TypeVar("Item")


class Record(NamedTuple):
    """A tokenised sentence with one reference per annotator, or none where there is no gold."""

    source: str
    references: tuple[str, ...] = ()


def iter_records(corpus: Corpus, paths: Sequence[Path]) -> Iterator[Record]:
    """Stream a corpus whose files lie at `paths`, in the order of `corpus.files`."""

    def each_file(read: Callable[[Path], Iterable[Item]]) -> Iterator[Item]:
        return chain.from_iterable(map(read, paths))

    prepare = _single_spaced if corpus.tokenized else tokenize
    match corpus.format:
        case "m2":
            return each_file(lambda path: _m2_records(path, corpus.annotators))
        case "fairseq_model":
            raise GecflowError(f"{paths[0]}: a model, which has no sentences")
        case "m2_annotators":
            return _merged_annotators(paths)
        case "parallel":
            return _records(_parallel_lines(*paths), prepare)
        case "tsv":
            return _records(each_file(iter_tsv_pairs), prepare)
        case "source_only":
            return _records(each_file(_parallel_lines), prepare)
        case "c4_200m":
            return _records(each_file(c4_200m.iter_assembled), tokenize)
        case "c4_200m_edits":
            shards = len(paths) // 2
            return _records(chain.from_iterable(map(c4_200m.iter_from_edits, paths[:shards], paths[shards:])), tokenize)
        case "text":
            return map(Record, clean_sentences(each_file(iter_lines)))
        case "wikisplit":
            return map(Record, clean_sentences(wikisplit_sentences(each_file(iter_lines))))
        case "onestop":
            return map(Record, clean_sentences(onestop_sentences(each_file(iter_lines))))
        case _:
            assert_never(corpus.format)


def _single_spaced(text: str) -> str:
    return " ".join(text.split())


def _records(rows: Iterable[Sequence[str]], prepare: Callable[[str], str]) -> Iterator[Record]:
    for source, *references in rows:
        yield Record(prepare(source), tuple(map(prepare, references)))


def _m2_records(path: Path, annotators: int | None = None) -> Iterator[Record]:
    for sentence in iter_m2(path):
        yield Record(
            sentence.source, tuple(map(sentence.corrected, range(annotators) if annotators else sentence.annotators))
        )


def _sentences(path: Path) -> Iterator[str]:
    """A text file's lines, or the sources of an M2 file."""
    return (sentence.source for sentence in iter_m2(path)) if path.suffix == ".m2" else iter_lines(path)


def _parallel_lines(*paths: Path) -> Iterator[tuple[str, ...]]:
    return _complete_rows(paths, _without_blank_end(zip_longest(*map(_sentences, paths))))


def _without_blank_end(rows: Iterable[tuple[str, ...]]) -> Iterator[tuple[str, ...]]:
    """Only rows that are blank in every file go: a blank reference alone is a sentence deleted."""
    held = []
    for row in rows:
        held.append(row)
        if any(line and line.strip() for line in row):
            yield from held
            held.clear()


def _merged_annotators(paths: Sequence[Path]) -> Iterator[Record]:
    for number, records in enumerate(_complete_rows(paths, zip_longest(*map(_m2_records, paths))), start=1):
        for path, record in zip(paths, records, strict=True):
            if record.source != records[0].source:
                raise GecflowError(f"{path}: sentence {number} differs from sentence {number} of {paths[0]}")
        yield Record(records[0].source, tuple(chain.from_iterable(record.references for record in records)))


def _complete_rows(paths: Sequence[Path], rows: Iterable[tuple[Item, ...]]) -> Iterator[tuple[Item, ...]]:
    """Pass on the rows of `zip_longest`, and name the file that ends early."""
    for count, row in enumerate(rows):
        if None in row:
            longer = next(path for path, item in zip(paths, row, strict=True) if item is not None)
            raise GecflowError(f"{paths[row.index(None)]}: ends after {count} sentences, but {longer} has more")
        yield row
