"""ERRANT's span-based correction score, counted as `errant_compare` counts it."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np

from gecflow.corpora.annotation import EditAnnotator, load_spacy
from gecflow.corpora.edits import Edit
from gecflow.corpora.m2 import read_m2
from gecflow.corpora.pair import Pair
from gecflow.metrics.scorer import Scorer, checked_beta
from gecflow.metrics.statistics import Statistics

log = logging.getLogger(__name__)

_ERRANT_TAG = re.compile(r"[MRU]:[A-Z:]+|UNK")
_TP, _FP, _FN = range(3)

# How often each (tag, _TP | _FP | _FN) occurs in one sentence against one annotator.
Outcomes = Counter[tuple[str, int]]


class ErrantScorer(Scorer[str, dict[int, Outcomes]]):
    """`reextract` converts gold in hand-made spans first. Scorers that are given one `annotator` share its work."""

    metric = "errant"

    def __init__(
        self, gold_path: Path, beta: float = 0.5, reextract: bool = False, annotator: EditAnnotator | None = None
    ) -> None:
        self._beta = checked_beta(beta)
        self._annotator = annotator or EditAnnotator()
        self._gold = read_m2(gold_path)
        tags = (edit.tag for sentence in self._gold for edits in sentence.edits.values() for edit in edits)
        if reextract:
            self._gold = self._annotator.reextract(self._gold)
        elif (foreign := next((tag for tag in tags if not _ERRANT_TAG.fullmatch(tag)), None)) is not None:
            log.warning(
                "%s: the tag %r is not ERRANT's, so the spans are probably hand-made and the score too low; "
                "re-extract the gold edits with --reextract",
                gold_path,
                foreign,
            )
        model = load_spacy().meta
        super().__init__(
            gold_path,
            [sentence.source for sentence in self._gold],
            [sentence.edits for sentence in self._gold],
            beta=self._beta,
            gold="reextracted" if reextract else "given",
            errant=version("errant"),
            spacy=version("spacy"),
            model=f"{model['lang']}_{model['name']}-{model['version']}",
        )

    def statistics(self, hypotheses: Sequence[str]) -> Statistics:
        """Each sentence takes the annotator who leaves the running corpus score highest."""
        self._check_length(hypotheses)
        self._annotator.annotate(map(Pair, self.sources, hypotheses))  # In batches, for _score_sentence to look up.
        running = [0, 0, 0]
        chosen: list[tuple[int, Outcomes]] = []
        for options in self._score_sentences(hypotheses):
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
            beta=self._beta,
            annotators=np.array([annotator for annotator, _ in chosen]),
            tags=tags,
            tag_counts=np.array(tag_counts, np.int64).reshape(-1, 5),
        )

    def _score_sentence(self, index: int, output: str) -> dict[int, Outcomes]:
        (proposed,) = self._annotator.annotate([Pair(self.sources[index], output)])
        return {annotator: _compare(proposed, gold) for annotator, gold in self._gold[index].edits.items()}

    def _merit(self, tp: int, fp: int, fn: int) -> tuple[float, int, int, int]:
        precision = tp / (tp + fp) if fp else 1.0
        recall = tp / (tp + fn) if fn else 1.0
        weight = self._beta**2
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
