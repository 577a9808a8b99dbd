"""GREEN (Koyama, Nagata, Takamura and Okazaki 2024): an F-score of the n-grams deleted, inserted and kept."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

import numpy as np

from gecflow.metrics.formulas import ORDERS, Ngram, Values, divide, f_measure, ngram_set
from gecflow.metrics.scorer import METRICS, ReferenceScorer, checked_beta
from gecflow.metrics.statistics import Counts
from gecflow.text.language import ENGLISH, Language


@METRICS.register("green")
class GreenScorer(ReferenceScorer[str, Counts]):
    title = "GREEN"
    meaning = "An F-score of the n-grams that output and reference both delete, insert or keep."
    options: ClassVar = {"beta": "the weight of recall"}

    def __init__(
        self, source_path: Path, reference_paths: Sequence[Path], beta: float = 2.0, *, language: Language = ENGLISH
    ) -> None:
        self.beta = checked_beta(beta)
        super().__init__(source_path, reference_paths, language=language, beta=self.beta, order=max(ORDERS))

    def count(self, index: int, output: str) -> Counts:
        """tp, fp and fn for n = 1, then for n = 2 and so on, against the first reference that scores best."""
        source, proposed, *references = (
            [ngram_set(text.split(), order) for order in ORDERS]
            for text in (self.sources[index], output, *self.references[index])
        )
        rows = np.array([list(map(_outcomes, source, proposed, wanted)) for wanted in references])
        rows = rows.reshape(len(references), -1)
        return rows[self.quantities(rows.astype(np.float64), self.beta)["score"].argmax()].copy()

    @classmethod
    def quantities(cls, totals: Values, beta: float) -> dict[str, Values]:
        tp, fp, fn = totals[..., 0::3], totals[..., 1::3], totals[..., 2::3]  # each (..., orders)
        precision, recall = (divide(tp, tp + wrong, 1).prod(axis=-1) ** (1 / len(ORDERS)) for wrong in (fp, fn))
        return f_measure(precision, recall, beta)


def _outcomes(source: set[Ngram], proposed: set[Ngram], wanted: set[Ngram]) -> tuple[int, int, int]:
    """Shared changes and shared keeps; changes that only the output makes; changes that only the reference makes."""
    made, needed = source ^ proposed, source ^ wanted
    return len(made & needed) + len(source & proposed & wanted), len(made - needed), len(needed - made)
