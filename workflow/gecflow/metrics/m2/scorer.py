"""The M2 score of the CoNLL-2014 shared task."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np

from gecflow.errors import GecflowError
from gecflow.metrics.formulas import Values, f_score
from gecflow.metrics.gold import Gold
from gecflow.metrics.line_checks import MAX_TOKEN_PAIRS
from gecflow.metrics.m2.maxmatch import best_tallies
from gecflow.metrics.m2.tally import GoldEdit, Tally
from gecflow.metrics.scorer import METRICS, EditScorer, Judgement, checked_beta
from gecflow.metrics.statistics import Statistics
from gecflow.text.m2 import M2Sentence


class EditCounts(NamedTuple):
    correct: int
    proposed: int
    gold: int


@METRICS.register("m2")
class M2Scorer(EditScorer[str, list[EditCounts]]):
    title = "M2 F0.5"
    meaning = "Matches edits with the gold edits, grouping words into edits in the way that agrees most."
    options: ClassVar = {
        "beta": "the weight of recall",
        "max_unchanged_words": "the most unchanged words inside one edit",
        "ignore_whitespace_casing": "drop the system's edits that change only spacing or case",
    }
    judges_edits = True
    max_token_pairs = MAX_TOKEN_PAIRS

    def __init__(
        self,
        gold_path: Path | Sequence[Path] | Gold,
        beta: float = 0.5,
        max_unchanged_words: int = 2,
        ignore_whitespace_casing: bool = False,
    ) -> None:
        if max_unchanged_words < 0:
            raise GecflowError(f"the maximum of unchanged words must be 0 or more, not {max_unchanged_words}")
        self.beta = checked_beta(beta)
        self._max_unchanged_words = max_unchanged_words
        self._ignore_whitespace_casing = ignore_whitespace_casing
        super().__init__(
            gold_path,
            beta=self.beta,
            unchanged=max_unchanged_words,
            spacing_case="ignored" if ignore_whitespace_casing else "counted",
        )

    def count(self, index: int, output: str) -> list[EditCounts]:
        """The counts against each annotator, in rising order."""
        annotations = list(_gold_edits(self.gold[index]).values())
        tallies = zip(self._tallies(index, output, annotations), annotations, strict=True)
        return [EditCounts(tally.correct, tally.proposed, len(gold)) for tally, gold in tallies]

    def assemble(self, results: Sequence[list[EditCounts]]) -> Statistics:
        """Each sentence takes the annotator who leaves the running corpus score highest."""
        running = EditCounts(0, 0, 0)
        rows, chosen = [], []
        for sentence, options in zip(self.gold, results, strict=True):
            totals = [EditCounts(*map(sum, zip(running, counts, strict=True))) for counts in options]
            running = max(totals, key=self._merit)
            best = totals.index(running)
            correct, proposed, wanted = options[best]
            rows.append((correct, proposed - correct, wanted - correct))
            chosen.append(sentence.annotators[best])
        return Statistics(self.metric, self.signature, np.array(rows), self.beta, np.array(chosen))

    def judge_sentence(self, index: int, output: str, annotator: int) -> Judgement:
        gold, wanted = _gold_edits(self.gold[index])[annotator], self.gold[index].edits[annotator]
        (tally,) = self._tallies(index, output, [gold])
        made = dict(tally.right)
        right = tuple(edit._replace(tag=wanted[place].tag) for place, edit in made.items())
        missed = tuple(edit for place, edit in enumerate(wanted) if place not in made)
        return Judgement(annotator, right, tally.wrong, missed)

    @classmethod
    def quantities(cls, totals: Values, beta: float) -> dict[str, Values]:
        return f_score(totals, beta)

    def _answers(self) -> object:
        return [_gold_edits(sentence) for sentence in self.gold]

    def _tallies(self, index: int, output: str, annotations: Sequence[Sequence[GoldEdit]]) -> list[Tally]:
        source, hypothesis = self.sources[index].split(), output.split()
        return best_tallies(source, hypothesis, annotations, self._max_unchanged_words, self._ignore_whitespace_casing)

    def _merit(self, totals: EditCounts) -> tuple[float, int, float]:
        """The official order of annotators: by F-score, then more right edits, then fewer proposed and gold ones."""
        weight = self.beta * self.beta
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
