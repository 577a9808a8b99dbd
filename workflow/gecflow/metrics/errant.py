"""ERRANT's span-based correction score, counted as `errant_compare` counts it."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

import numpy as np

from gecflow.corpora.annotation import SPACY_MODEL, EditAnnotator
from gecflow.corpora.edits import Edit
from gecflow.corpora.pair import Pair
from gecflow.metrics.formulas import Values, f_score
from gecflow.metrics.gold import Gold
from gecflow.metrics.scorer import METRICS, EditScorer, checked_beta
from gecflow.metrics.statistics import Statistics

log = logging.getLogger(__name__)

_ERRANT_TAG = re.compile(r"[MRU]:[A-Z:]+|UNK")
_TP, _FP, _FN = range(3)

# How often each (tag, _TP | _FP | _FN) occurs in one sentence against one annotator.
Outcomes = Counter[tuple[str, int]]


@METRICS.register("errant")
class ErrantScorer(EditScorer[str, dict[int, Outcomes]]):
    """`reextract` converts gold in hand-made spans first. Scorers that are given one `annotator` share its work."""

    title = "ERRANT F0.5"
    needs = "errant edits"
    libraries = ("errant", "spacy", SPACY_MODEL)
    options: ClassVar = {
        "beta": "the weight of recall",
        "reextract": "convert gold in hand-made spans, such as CoNLL's, to ERRANT's spans",
    }
    has_tags = True

    def __init__(
        self, gold_path: Path | Gold, beta: float = 0.5, reextract: bool = False, annotator: EditAnnotator | None = None
    ) -> None:
        self.beta = checked_beta(beta)
        self._annotator = annotator or EditAnnotator()
        gold = gold_path if isinstance(gold_path, Gold) else Gold.read(gold_path)
        tags = (edit.tag for sentence in gold.sentences for edits in sentence.edits.values() for edit in edits)
        if reextract:
            gold = Gold(gold.path, self._annotator.reextract(gold.sentences), "reextracted")
        elif (foreign := next((tag for tag in tags if not _ERRANT_TAG.fullmatch(tag)), None)) is not None:
            log.warning(
                "%s: the tag %r is not ERRANT's, so the spans are probably hand-made and the score too low; "
                "re-extract the gold edits with --reextract",
                gold.path,
                foreign,
            )
        super().__init__(gold, beta=self.beta, gold=gold.origin)

    def prepare(self, outputs: Sequence[str]) -> Sequence[str]:
        self._annotator.annotate(map(Pair, self.sources, outputs))  # In batches, for `count` to look up.
        return outputs

    def assemble(self, results: Sequence[dict[int, Outcomes]]) -> Statistics:
        """Each sentence takes the annotator who leaves the running corpus score highest."""
        running = [0, 0, 0]
        chosen: list[tuple[int, Outcomes]] = []
        for options in results:
            totals = {who: _add(running, outcomes) for who, outcomes in options.items()}
            best, running = max(totals.items(), key=lambda option: self._merit(*option[1]))
            chosen.append((best, options[best]))
        tags = tuple(sorted({tag for _, outcomes in chosen for tag, _ in outcomes}))
        tag_counts = [
            (sentence, tags.index(tag), outcomes[tag, _TP], outcomes[tag, _FP], outcomes[tag, _FN])
            for sentence, (_, outcomes) in enumerate(chosen)
            for tag in sorted({tag for tag, _ in outcomes})
        ]
        return Statistics(
            self.metric,
            self.signature,
            counts=np.array([_add([0, 0, 0], outcomes) for _, outcomes in chosen]),
            beta=self.beta,
            annotators=np.array([annotator for annotator, _ in chosen]),
            tags=tags,
            tag_counts=np.array(tag_counts, np.int64).reshape(-1, 5),
        )

    def count(self, index: int, output: str) -> dict[int, Outcomes]:
        (proposed,) = self._annotator.annotate([Pair(self.sources[index], output)])
        return {annotator: _compare(proposed, gold) for annotator, gold in self.gold[index].edits.items()}

    @classmethod
    def quantities(cls, totals: Values, beta: float) -> dict[str, Values]:
        return f_score(totals, beta)

    @classmethod
    def versions(cls) -> dict[str, str]:
        versions = super().versions()
        versions["model"] = f"{SPACY_MODEL}-{versions.pop(SPACY_MODEL)}"
        return versions

    def _merit(self, tp: int, fp: int, fn: int) -> tuple[float, int, int, int]:
        precision = tp / (tp + fp) if fp else 1.0
        recall = tp / (tp + fn) if fn else 1.0
        weight = self.beta**2
        score = (1 + weight) * precision * recall / (weight * precision + recall) if precision + recall else 0.0
        # errant_compare chooses on the rounded score, so late in a corpus the counts often decide.
        return round(score, 4), tp, -fp, -fn


def _compare(proposed: Sequence[Edit], gold: Sequence[Edit]) -> Outcomes:
    """Tags play no part in matching, and a true positive takes the gold's."""
    proposed, gold = ([edit for edit in edits if edit.tag != "UNK"] for edits in (proposed, gold))
    made, wanted = ({edit[:3] for edit in edits} for edits in (proposed, gold))
    outcomes = Counter((edit.tag, _TP if edit[:3] in made else _FN) for edit in gold)
    outcomes.update((edit.tag, _FP) for edit in proposed if edit[:3] not in wanted)
    return outcomes


def _add(counts: list[int], outcomes: Outcomes) -> list[int]:
    counts = counts.copy()
    for (_, kind), number in outcomes.items():
        counts[kind] += number
    return counts
