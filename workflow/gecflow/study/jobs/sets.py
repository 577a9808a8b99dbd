"""Downloading corpora, and cutting evaluation sets from them."""

from collections.abc import Iterator

from gecflow.corpora.download import fetch_file
from gecflow.corpora.pair_warnings import warn_of_repeated_sources
from gecflow.corpora.reading import gold_sentences, iter_block
from gecflow.errors import GecflowError
from gecflow.files import atomic_path, read_lines, sha256_of, write_lines
from gecflow.manifest import MANIFEST
from gecflow.metrics.line_checks import check_segmented
from gecflow.results.layout import DATA, corpus_paths
from gecflow.results.materials.specs import Part
from gecflow.results.records import read_record, write_record
from gecflow.study.jobs.scorers import shared_annotator
from gecflow.study.plan.plan import Plan
from gecflow.text.m2 import read_m2, write_m2
from gecflow.text.pair import CorpusSentence


def download(plan: Plan, path: str) -> None:
    fetch_file(plan.downloads[path], DATA / path)


def iter_part(plan: Plan, part: Part) -> Iterator[CorpusSentence]:
    corpus = plan.study.corpora[part.corpus]
    return iter_block(corpus, corpus_paths(corpus), part.sentences)


def prepare_set(plan: Plan, name: str) -> None:
    spec = plan.study.sets[name]
    corpus, records = plan.study.corpora[spec.corpus], list(iter_part(plan, spec))
    if not records:
        raise GecflowError(f"sets.{name}: {spec.corpus} has no sentences in {list(spec.sentences)}")
    if corpus.has_references and not corpus.has_own_edits and not any(file.is_fetchable for file in corpus.files):
        warn_of_repeated_sources(f"sets.{name}", records)
    check_segmented(f"sets.{name}", [record.source for record in records])
    references = _columns(records)
    own = len(references)
    for other in spec.more_references or []:
        more = list(iter_part(plan, Part(corpus=other, sentences=spec.sentences)))
        if [record.source for record in more] != [record.source for record in records]:
            raise GecflowError(f"sets.{name}.more_references: {other} has other sentences than {spec.corpus}")
        references += _columns(more)
    with atomic_path(plan.layout.set(name)) as folder:
        write_lines(folder / "source.txt", (record.source for record in records))
        for number, lines in enumerate(references):
            write_lines(folder / f"reference{number}.txt", lines)
        if (gold := gold_sentences(corpus, corpus_paths(corpus))) is not None:
            write_m2(folder / "gold.m2", gold[slice(*spec.sentences)])
        hashes = {path.name: sha256_of(path) for path in sorted(folder.iterdir())}
        sizes = {"sentences": len(records), "own": own, "references": len(references)}
        # With its language, so that whatever reads the whole set is done again when that changes.
        write_record(folder / MANIFEST, **sizes, files=hashes, **corpus.written_in.settings)


def extract_errant_gold(plan: Plan, name: str) -> None:
    annotator, gold = shared_annotator(plan, name), plan.layout.set(name) / "gold.m2"
    sources = read_lines(plan.layout.source(name))
    annotator.check_language(f"sets.{name}", sources)
    if gold.name in read_record(gold.with_name(MANIFEST))["files"]:
        sentences = annotator.reextract(read_m2(gold))
    else:
        references = zip(*map(read_lines, plan.layout.references(name)), strict=True)
        sentences = annotator.annotate_references(sources, list(references))
    write_m2(plan.layout.errant_gold(name), sentences)


def _columns(records: list[CorpusSentence]) -> list[list[str]]:
    """A file per reference. A sentence that fewer annotators saw repeats theirs."""
    return [
        [record.references[number % len(record.references)] for record in records]
        for number in range(max(len(record.references) for record in records))
    ]
