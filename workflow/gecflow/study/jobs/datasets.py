"""Making the pairs that models train on and datastores hold, with no dev or test sentence among them."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, zip_longest

from gecflow.corpora.leaks import HeldOutSentences
from gecflow.corpora.reading import iter_block
from gecflow.errors import GecflowError
from gecflow.files import atomic_path, iter_lines, sha256_of
from gecflow.manifest import MANIFEST
from gecflow.progress import progress_bar
from gecflow.results.layout import corpus_paths
from gecflow.results.materials.specs import Dataset
from gecflow.results.records import write_record
from gecflow.study.plan.plan import Plan
from gecflow.synthesis.tags import ERRANT_TAGS
from gecflow.text.annotation import EditAnnotator
from gecflow.text.pair import CorpusSentence, Pair, read_pairs, write_pairs

log = logging.getLogger(__name__)

_MOST_PASSES = 50
_MOST_PAIRS_TO_PROFILE = 200_000


class _CorpusReader:
    """Reads a dataset's corpora, and keeps what their formats count. Clean text is read many times but counted once."""

    def __init__(self, plan: Plan, spec: Dataset) -> None:
        self._corpora, self._parts = plan.study.corpora, spec.corpora
        self._tallies: list[Counter[str]] = [Counter() for _ in spec.corpora]
        self._passes = 0

    def parts(self) -> Iterator[Iterator[CorpusSentence]]:
        self._passes += 1
        for part, tally in zip(self._parts, self._tallies, strict=True):
            corpus = self._corpora[part.corpus]
            yield iter_block(corpus, corpus_paths(corpus), part.sentences, tally if self._passes == 1 else None)

    def count(self, fault: str) -> int:
        return sum(tally[fault] for tally in self._tallies)


def make_dataset(plan: Plan, name: str) -> None:
    spec, path = plan.study.datasets[name], plan.layout.pairs(name)
    held_out = _held_out_sentences(plan)
    counts: Counter[str] = Counter(pairs=0, changed=0)
    leaks: Counter[str] = Counter()
    reader = _CorpusReader(plan, spec)

    def unleaked(pairs: Iterable[Pair]) -> Iterator[Pair]:
        for pair in pairs:
            if found := held_out.set_found_in(pair):
                leaks[found] += 1
                continue
            counts.update(pairs=1, changed=int(pair.source != pair.target))
            bar.update()
            yield pair

    with progress_bar(name, "pairs", spec.pairs) as bar:
        write_pairs(path, islice(unleaked(_pairs(plan, spec, reader)), spec.pairs))
    if not counts["pairs"]:
        raise GecflowError(f"datasets.{name}: no pairs are left; {leaks.total()} were dev or test sentences")
    if spec.pairs and counts["pairs"] < spec.pairs:
        log.warning("datasets.%s: only %d of the %d pairs asked for could be made", name, counts["pairs"], spec.pairs)
    log.info("%s: %d pairs; dropped %d that hold a dev or test sentence", name, counts["pairs"], leaks.total())
    facts = {"pairs": counts["pairs"], "changed": counts["changed"], "leaks": dict(leaks), "sha256": sha256_of(path)}
    facts |= {fault: reader.count(fault) for fault in ("skipped", "unaligned")}
    seed = None if spec.make == "read" else plan.study.seed
    write_record(plan.layout.record("datasets", name), settings=spec.model_dump(), seed=seed, **facts)


def learn_error_profile(plan: Plan, dataset: str) -> None:
    from gecflow.synthesis.profile import learn_profile, save_profile

    path = plan.layout.pairs(dataset)
    stride = 1 + sum(1 for _ in iter_lines(path)) // _MOST_PAIRS_TO_PROFILE
    save_profile(
        plan.layout.profile(dataset),
        learn_profile(islice(read_pairs(path), 0, None, stride), EditAnnotator()),
    )


def extract_targeted_pairs(plan: Plan, store: str) -> None:
    from gecflow.synthesis.targeted import extract_targeted

    spec = plan.study.datastores[store]
    if not (spec.data and spec.per_tag):
        raise GecflowError(f"datastores.{store} has no `per_tag`")
    source = plan.layout.pairs(spec.data)
    found = extract_targeted(read_pairs(source), spec.per_tag, spec.tags or ERRANT_TAGS, EditAnnotator())
    facts = {
        "per_tag": spec.per_tag,
        "pairs": {tag: len(pairs) for tag, pairs in found.items()},
        "inputs": {"pairs": sha256_of(source)},
    }
    with atomic_path(plan.layout.targeted_pairs(store)) as folder:
        for tag, pairs in found.items():
            write_pairs(folder / f"{tag.replace(':', '-')}.tsv", pairs)
        write_record(folder / MANIFEST, ["errant", "spacy"], **facts)
    write_record(plan.layout.record("targeted", store), ["errant", "spacy"], **facts)


def _pairs(plan: Plan, spec: Dataset, reader: _CorpusReader) -> Iterator[Pair]:
    if spec.make == "read":
        for record in chain.from_iterable(reader.parts()):
            targets = record.references[:1] if spec.references == "first" else dict.fromkeys(record.references)
            yield from (Pair(record.source, target) for target in targets)
    elif spec.make == "denoise":
        from gecflow.synthesis.noise import add_noise

        yield from add_noise(_clean_text(spec, reader), plan.study.seed)
    else:
        from gecflow.synthesis.corrupter import corrupt
        from gecflow.synthesis.profile import load_profile

        profile, tags = (
            load_profile(plan.layout.profile(str(spec.like))),
            ERRANT_TAGS if spec.tags == "all" else spec.tags,
        )
        workers = int(os.environ.get("OMP_NUM_THREADS", 1))  # Snakemake sets it to the job's threads
        yield from corrupt(_clean_text(spec, reader), profile, plan.study.seed, workers, tags)


def _clean_text(spec: Dataset, reader: _CorpusReader) -> Iterator[str]:
    """The corpora take turns, so that a store of the first pairs has the same mix as a store of all."""
    for _ in range(_MOST_PASSES if spec.pairs else 1):
        for records in zip_longest(*reader.parts()):
            yield from ((*record.references, record.source)[0] for record in records if record)


def _held_out_sentences(plan: Plan) -> HeldOutSentences:
    """Every source and reference of every set."""
    files = {
        name: [plan.layout.source(name), *plan.layout.references(name, with_more=True)] for name in plan.study.sets
    }
    return HeldOutSentences({name: chain.from_iterable(map(iter_lines, paths)) for name, paths in files.items()})
