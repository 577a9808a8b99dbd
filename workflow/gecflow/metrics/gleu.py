"""GLEU as JFLEG computes it (Napoles, Sakaguchi, Post and Tetreault 2016)."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gecflow.metrics.ngrams import ORDERS, ngram_set
from gecflow.metrics.scorer import ReferenceScorer
from gecflow.metrics.statistics import GLEU_ROUNDS, Statistics


class GleuScorer(ReferenceScorer[str, list[list[int]]]):
    metric = "gleu"

    def __init__(self, source_path: Path, reference_paths: Sequence[Path]) -> None:
        super().__init__(source_path, reference_paths, order=max(ORDERS), rounds=GLEU_ROUNDS, draws="python2")

    def statistics(self, hypotheses: Sequence[str]) -> Statistics:
        return Statistics(self.metric, self.signature, np.array(self._score_sentences(hypotheses)))

    def _score_sentence(self, index: int, output: str) -> list[list[int]]:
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
        return rows
