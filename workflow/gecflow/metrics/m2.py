"""The M2 score of the CoNLL-2014 shared task."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gecflow.corpora.m2 import M2Sentence, read_m2
from gecflow.errors import GecflowError
from gecflow.metrics.gold_arcs import GoldEdit
from gecflow.metrics.maxmatch import Counts, count_edits
from gecflow.metrics.scorer import Scorer, checked_beta
from gecflow.metrics.statistics import Statistics


class M2Scorer(Scorer[str, list[Counts]]):
    metric = "m2"

    def __init__(
        self, gold_path: Path, beta: float = 0.5, max_unchanged_words: int = 2, ignore_whitespace_casing: bool = False
    ) -> None:
        if max_unchanged_words < 0:
            raise GecflowError(f"the maximum of unchanged words must be 0 or more, not {max_unchanged_words}")
        self._beta = checked_beta(beta)
        self._max_unchanged_words = max_unchanged_words
        self._ignore_whitespace_casing = ignore_whitespace_casing
        sentences = read_m2(gold_path)
        self._gold = [_gold_edits(sentence) for sentence in sentences]
        super().__init__(
            gold_path,
            [sentence.source for sentence in sentences],
            self._gold,
            beta=self._beta,
            unchanged=max_unchanged_words,
            spacing_case="ignored" if ignore_whitespace_casing else "counted",
        )

    def statistics(self, hypotheses: Sequence[str]) -> Statistics:
        """Each sentence takes the annotator who leaves the running corpus score highest."""
        running = Counts(0, 0, 0)
        rows, chosen = [], []
        for gold, options in zip(self._gold, self._score_sentences(hypotheses), strict=True):
            totals = [Counts(*map(sum, zip(running, counts, strict=True))) for counts in options]
            running = max(totals, key=self._merit)
            best = totals.index(running)
            correct, proposed, wanted = options[best]
            rows.append((correct, proposed - correct, wanted - correct))
            chosen.append(list(gold)[best])
        return Statistics(self.metric, self.signature, np.array(rows), self._beta, np.array(chosen))

    def _score_sentence(self, index: int, output: str) -> list[Counts]:
        annotations = list(self._gold[index].values())
        return count_edits(
            self.sources[index], output, annotations, self._max_unchanged_words, self._ignore_whitespace_casing
        )

    def _merit(self, totals: Counts) -> tuple[float, int, float]:
        weight = self._beta * self._beta
        size = totals.proposed + weight * totals.gold
        return (1 + weight) * totals.correct / size if size else 1.0, totals.correct, -size


def _gold_edits(sentence: M2Sentence) -> dict[int, list[GoldEdit]]:
    return {
        annotator: [
            GoldEdit(edit.start, edit.end, sentence.replacements(annotator, index))
            for index, edit in enumerate(sentence.edits[annotator])
        ]
        for annotator in sentence.annotators
    }
