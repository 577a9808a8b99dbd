"""GLEU as JFLEG computes it (Napoles, Sakaguchi, Post and Tetreault 2016)."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from gecflow.metrics.formulas import ORDERS, Values, divide, ngram_set
from gecflow.metrics.scorer import METRICS, ReferenceScorer
from gecflow.metrics.statistics import Counts
from gecflow.text.language import ENGLISH, Language

ROUNDS = 500
_ROUNDS_PER_PRODUCT = 50


@METRICS.register("gleu")
class GleuScorer(ReferenceScorer[str, Counts]):
    title = "GLEU"
    meaning = "Rewards the n-grams shared with a reference, and penalises those that should have been changed."

    def __init__(self, source_path: Path, reference_paths: Sequence[Path], *, language: Language = ENGLISH) -> None:
        super().__init__(
            source_path, reference_paths, language=language, order=max(ORDERS), rounds=ROUNDS, draws="python2"
        )

    def count(self, index: int, output: str) -> Counts:
        """For each reference: the output's length, its own, the credited 1- to 4-grams, and all 1- to 4-grams."""
        source, hypothesis = self.sources[index].split(), output.split()
        proposed = [ngram_set(hypothesis, order) for order in ORDERS]
        copied = [ngrams & ngram_set(source, order) for order, ngrams in zip(ORDERS, proposed, strict=True)]
        rows = []
        for reference in map(str.split, self.references[index]):
            credited = []
            for order, ngrams, from_source in zip(ORDERS, proposed, copied, strict=True):
                wanted = ngram_set(reference, order)
                # A copied n-gram is penalised only if the reference lacks it altogether.
                penalty = sum(ngram[:order] not in wanted for ngram in from_source - wanted)
                credited.append(max(len(ngrams & wanted) - penalty, 0))
            rows.append([len(hypothesis), len(reference), *credited, *map(len, proposed)])
        return np.array(rows, np.int32)

    @classmethod
    def quantities(cls, totals: Values, beta: float) -> dict[str, Values]:
        output_length, reference_length = totals[..., 0], totals[..., 1]
        credited, proposed = totals[..., 2:6], totals[..., 6:10]
        brevity = np.exp(np.minimum(0, 1 - divide(reference_length, output_length, 1)))
        return {"score": 100 * brevity * divide(credited, proposed, 0).prod(axis=-1) ** 0.25}

    @staticmethod
    def addends(counts: Counts) -> Counts:
        """Summed over the references, which scores the same as their average."""
        return counts.sum(axis=1)

    @classmethod
    def summarise(cls, counts: Counts, beta: float) -> dict[str, Values]:
        """The mean over rounds, in each of which every sentence has one random reference."""
        sentences, references, _ = counts.shape
        by_reference = counts.astype(np.float64).swapaxes(0, 1)  # (references, sentences, counts)
        totals = [
            sum((draws == number) @ rows for number, rows in enumerate(by_reference))
            for draws in np.split(_reference_draws(sentences, references), ROUNDS // _ROUNDS_PER_PRODUCT)
        ]
        return {"score": cls.quantities(np.concatenate(totals), beta)["score"].mean()}


@lru_cache(maxsize=8)
def _reference_draws(sentences: int, references: int) -> Counts:
    """(rounds, sentences), drawn as Python 2's `randint` drew for the published figures."""
    draws = np.empty((ROUNDS, sentences), np.min_scalar_type(references))
    for number, row in enumerate(draws):
        # Seeded with a list, NumPy's generator gives the numbers of Python's `random.Random(101 * number)`.
        row[:] = np.random.RandomState([101 * number]).random_sample(sentences) * references
    return draws
