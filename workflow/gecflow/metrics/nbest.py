"""Metrics of n-best lists (Hotate, Kaneko and Komachi 2020): coverage, DF score and word types."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from gecflow.errors import GecflowError
from gecflow.metrics.formulas import ORDERS, Ngram, Values, ngram_set, ratio
from gecflow.metrics.scorer import METRICS, NbestScorer
from gecflow.metrics.statistics import Statistics
from gecflow.text.language import ENGLISH, Language

# A sentence's DF is kept in billionths, so that statistics stay integers.
_DF_UNIT = 10**9


@METRICS.register("coverage")
class CoverageScorer(NbestScorer):
    """The C-score: the share of a sentence's references, duplicates counted, that some candidate equals."""

    title = "C-score"
    meaning = "The percentage of references that some output of the n-best list equals."
    options: ClassVar = {"ignore_case_punctuation": "match references whatever their case and punctuation"}

    def __init__(
        self,
        source_path: Path,
        reference_paths: Sequence[Path],
        ignore_case_punctuation: bool = False,
        *,
        language: Language = ENGLISH,
    ) -> None:
        match = "loose" if ignore_case_punctuation else "exact"
        super().__init__(source_path, reference_paths, language=language, match=match)
        self._ignore_case_punctuation = ignore_case_punctuation

    def count(self, index: int, output: tuple[str, ...]) -> tuple[int, int]:
        offered = {self._normalise(candidate) for candidate in output}
        references = self.references[index]
        return sum(self._normalise(reference) in offered for reference in references), len(references)

    @classmethod
    def quantities(cls, totals: Values, beta: float) -> dict[str, Values]:
        return ratio(totals)

    def _normalise(self, text: str) -> str:
        if self._ignore_case_punctuation:
            marks = {ord(character): None for character in set(text) if unicodedata.category(character)[0] == "P"}
            text = text.translate(marks).lower()
        return " ".join(text.split())


@METRICS.register("df")
class DfScorer(NbestScorer):
    """The share of source n-grams that candidates keep, each weighted by the number of references that keep it."""

    title = "DF score"
    meaning = "How much an n-best list keeps of the source text that the references keep too, from 0 to 100."

    def __init__(self, source_path: Path, reference_paths: Sequence[Path], *, language: Language = ENGLISH) -> None:
        super().__init__(source_path, reference_paths, language=language, order=max(ORDERS))
        self._weights = [self._document_frequencies(index) for index in range(len(self.sources))]

    def count(self, index: int, output: tuple[str, ...]) -> tuple[int, int]:
        weights = self._weights[index]
        if not weights:
            return 0, 0
        kept = sum(weights[ngram] for candidate in output for ngram in _all_ngrams(candidate) & weights.keys())
        return round(_DF_UNIT * kept / (weights.total() * max(len(output), 1))), _DF_UNIT

    @classmethod
    def quantities(cls, totals: Values, beta: float) -> dict[str, Values]:
        return ratio(totals)

    def _document_frequencies(self, index: int) -> Counter[Ngram]:
        source = _all_ngrams(self.sources[index])
        return Counter(ngram for reference in self.references[index] for ngram in source & _all_ngrams(reference))


@METRICS.register("word-types")
class WordTypeScorer(NbestScorer):
    """The mean number of distinct words in a sentence's n-best list."""

    title = "Word types"
    meaning = "The number of distinct words in a sentence's n-best list."

    def reference_statistics(self, first: int | None = None) -> Statistics:
        """The same count over the `first` references, or over all."""
        available = len(self.references[0])
        if first is not None and not 1 <= first <= available:
            raise GecflowError(f"cannot take the first {first} of {available} references")
        return self.statistics([references[:first] for references in self.references], check=False)

    def count(self, index: int, output: tuple[str, ...]) -> tuple[int, int]:
        return len({word for candidate in output for word in candidate.split()}), 1

    @classmethod
    def quantities(cls, totals: Values, beta: float) -> dict[str, Values]:
        return ratio(totals, scale=1)


def _all_ngrams(sentence: str) -> set[Ngram]:
    tokens = sentence.split()
    return set().union(*(ngram_set(tokens, order) for order in ORDERS))
