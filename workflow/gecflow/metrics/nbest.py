"""Metrics of n-best lists (Hotate, Kaneko and Komachi 2020): coverage, DF score and word types."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gecflow.errors import GecflowError
from gecflow.metrics.ngrams import ORDERS, Ngram, ngram_set
from gecflow.metrics.scorer import ReferenceScorer
from gecflow.metrics.statistics import Statistics

# A sentence's DF is kept in billionths, so that statistics stay integers.
_DF_UNIT = 10**9


class NbestScorer(ReferenceScorer[tuple[str, ...], tuple[int, int]]):
    """Each sentence gives a numerator and a denominator."""

    def statistics(self, candidates: Sequence[Sequence[str]]) -> Statistics:
        if any(isinstance(texts, str) for texts in candidates):
            raise TypeError(f"{self.metric} takes a list of candidates for each sentence, not a string")
        rows = self._score_sentences([tuple(texts) for texts in candidates])
        return Statistics(self.metric, self.signature, np.array(rows))


class CoverageScorer(NbestScorer):
    """The C-score: the share of a sentence's references, duplicates counted, that some candidate equals."""

    metric = "coverage"

    def __init__(
        self, source_path: Path, reference_paths: Sequence[Path], ignore_case_punctuation: bool = False
    ) -> None:
        super().__init__(source_path, reference_paths, match="loose" if ignore_case_punctuation else "exact")
        self._ignore_case_punctuation = ignore_case_punctuation

    def _score_sentence(self, index: int, output: tuple[str, ...]) -> tuple[int, int]:
        offered = {self._normalise(candidate) for candidate in output}
        references = self.references[index]
        return sum(self._normalise(reference) in offered for reference in references), len(references)

    def _normalise(self, text: str) -> str:
        if self._ignore_case_punctuation:
            marks = {ord(character): None for character in set(text) if unicodedata.category(character)[0] == "P"}
            text = text.translate(marks).lower()
        return " ".join(text.split())


class DfScorer(NbestScorer):
    """The share of source n-grams that candidates keep, each weighted by the number of references that keep it."""

    metric = "df"

    def __init__(self, source_path: Path, reference_paths: Sequence[Path]) -> None:
        super().__init__(source_path, reference_paths, order=max(ORDERS))
        self._weights = [self._document_frequencies(index) for index in range(len(self.sources))]

    def _score_sentence(self, index: int, output: tuple[str, ...]) -> tuple[int, int]:
        weights = self._weights[index]
        if not weights:
            return 0, 0
        kept = sum(weights[ngram] for candidate in output for ngram in _all_ngrams(candidate) & weights.keys())
        return round(_DF_UNIT * kept / (weights.total() * max(len(output), 1))), _DF_UNIT

    def _document_frequencies(self, index: int) -> Counter[Ngram]:
        source = _all_ngrams(self.sources[index])
        return Counter(ngram for reference in self.references[index] for ngram in source & _all_ngrams(reference))


class WordTypeScorer(NbestScorer):
    """The mean number of distinct words in a sentence's n-best list."""

    metric = "word-types"

    def reference_statistics(self, first: int | None = None) -> Statistics:
        """The same count over the `first` references, or over all."""
        available = len(self.references[0])
        if first is not None and not 1 <= first <= available:
            raise GecflowError(f"cannot take the first {first} of {available} references")
        return self.statistics([references[:first] for references in self.references])

    def _score_sentence(self, index: int, output: tuple[str, ...]) -> tuple[int, int]:
        return len({word for candidate in output for word in candidate.split()}), 1


def _all_ngrams(sentence: str) -> set[Ngram]:
    tokens = sentence.split()
    return set().union(*(ngram_set(tokens, order) for order in ORDERS))
