"""Between a study's tokenised text and a model that reads or writes prose."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from gecflow.decoding.hypothesis import Hypothesis
from gecflow.results.materials.materials import Materials
from gecflow.text.pair import Pair
from gecflow.text.retokenising import detokenize, retokenize


def sources_for(study: Materials, model: str, sources: list[str]) -> list[str]:
    return list(map(detokenize, sources)) if study.reads_prose(model) else sources


def pairs_for(study: Materials, model: str, pairs: Iterable[Pair]) -> Iterator[Pair]:
    """Pairs as the model would read and write them, to train it or to compute its keys."""
    reads, writes = study.reads_prose(model), study.writes_prose(model)
    for source, target in pairs:
        yield Pair(detokenize(source) if reads else source, detokenize(target) if writes else target)


def retokenised(lists: list[list[Hypothesis]], sources: list[str]) -> list[list[Hypothesis]]:
    """A whole set's hypotheses, in the tokenisation of its sources."""
    beside = [source for source, found in zip(sources, lists, strict=True) for _ in found]
    texts = iter(retokenize([hypothesis.text for found in lists for hypothesis in found], beside))
    return [[replace(hypothesis, text=next(texts)) for hypothesis in found] for found in lists]
