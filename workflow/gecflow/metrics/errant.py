"""ERRANT's scores of correction and of detection, counted as `errant_compare` counts them."""

import logging
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path
from typing import ClassVar

import numpy as np

from gecflow.errors import GecflowError
from gecflow.metrics.formulas import Values, f_score
from gecflow.metrics.gold import Gold
from gecflow.metrics.scorer import METRICS, EditScorer, Judgement, checked_beta
from gecflow.metrics.statistics import Statistics
from gecflow.text.annotation import MAX_TOKEN_PAIRS, SPACY_MODEL, EditAnnotator
from gecflow.text.edits import ERRANT_TAG, Edit
from gecflow.text.m2 import M2Sentence
from gecflow.text.pair import Pair

log = logging.getLogger(__name__)

TP, FP, FN = range(3)

# A sentence's proposed edits. Text has one set of them, and an M2 file one for each of its annotators.
Proposals = tuple[tuple[Edit, ...], ...]
# How often each (tag, TP | FP | FN) occurs in one sentence.
Outcomes = Counter[tuple[str, int]]
# A gold annotator, and the outcomes of one proposal against them.
Match = tuple[int, Outcomes]


@METRICS.register("errant")
class ErrantScorer(EditScorer[Proposals, list[Match]]):
    """`reextract` converts gold in hand-made spans first. Scorers that are given one `annotator` share its work."""

    title = "ERRANT F0.5"
    meaning = "Matches the edits that ERRANT finds with the gold edits."
    needs = "errant edits"
    libraries = ("errant", "spacy", SPACY_MODEL)
    options: ClassVar = {
        "beta": "the weight of recall",
        "reextract": "convert gold in hand-made spans, such as CoNLL's, to ERRANT's spans",
    }
    has_tags = True
    judges_edits = True
    max_token_pairs = MAX_TOKEN_PAIRS
    # errant_compare chooses the annotator on the rounded score, so late in a corpus the counts often decide.
    deciding_digits = 4

    def __init__(
        self,
        gold_path: Path | Sequence[Path] | Gold,
        beta: float = 0.5,
        reextract: bool = False,
        annotator: EditAnnotator | None = None,
    ) -> None:
        self.beta = checked_beta(beta)
        gold = gold_path if isinstance(gold_path, Gold) else Gold.read(gold_path)
        self.annotator = annotator or EditAnnotator(language=gold.language)
        if self.annotator.language != gold.language:
            raise GecflowError(
                f"{gold.path}: read as {gold.language}, but the annotator is for {self.annotator.language}"
            )
        tags = (edit.tag for sentence in gold.sentences for edits in sentence.edits.values() for edit in edits)
        if not gold.language.is_english:  # No corpus's own spans are those of our neutral alignment.
            gold = gold.reextracted(self.annotator) if gold.origin == "given" else gold
        elif reextract:
            gold = gold.reextracted(self.annotator)
        elif (foreign := next((tag for tag in tags if not ERRANT_TAG.fullmatch(tag)), None)) is not None:
            log.warning(
                "%s: the tag %r is not ERRANT's, so the spans are probably hand-made and the score too low; "
                "re-extract the gold edits with --reextract",
                gold.path,
                foreign,
            )
        super().__init__(gold, beta=self.beta, gold=gold.origin)

    @staticmethod
    def claims(edit: Edit) -> Iterable[Hashable]:
        """The parts of an edit that are counted. Each is right if a gold edit has it too. UNK corrects nothing."""
        return [] if edit.tag == "UNK" else [(edit.start, edit.end, edit.replacement)]

    def prepare(self, outputs: Sequence[str | M2Sentence]) -> list[Proposals]:
        if not self.language.is_english:
            outputs = list(map(self._tokens, outputs))
        elif any(isinstance(output, str) for output in outputs):
            self.annotator.check_language(self.path, self.sources)
        texts = zip(self.sources, outputs, strict=True)
        extracted = iter(self.annotator.annotate(Pair(source, text) for source, text in texts if isinstance(text, str)))
        return [
            (tuple(next(extracted)),) if isinstance(output, str) else tuple(map(tuple, _all_edits(output).values()))
            for output in outputs
        ]

    def count(self, index: int, output: Proposals) -> list[Match]:
        gold = _all_edits(self.gold[index])
        return [(annotator, self._compare(proposed, gold[annotator])) for proposed in output for annotator in gold]

    def assemble(self, results: Sequence[list[Match]]) -> Statistics:
        """Each sentence takes the annotator who leaves the running corpus score highest."""
        running = [0, 0, 0]
        chosen: list[Match] = []
        for matches in results:
            totals = [_add(running, outcomes) for _, outcomes in matches]
            running = max(totals, key=lambda counts: self._merit(*counts))
            chosen.append(matches[totals.index(running)])
        tagged = [outcomes for _, outcomes in chosen if self.has_tags]
        tags = tuple(sorted({tag for outcomes in tagged for tag, _ in outcomes}))
        tag_counts = [
            (sentence, tags.index(tag), outcomes[tag, TP], outcomes[tag, FP], outcomes[tag, FN])
            for sentence, outcomes in enumerate(tagged)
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

    def judge_sentence(self, index: int, output: Proposals, annotator: int) -> Judgement:
        """Of an M2 output with several annotators, the first is judged."""
        proposed, gold = (
            [edit for edit in edits if self.claims(edit)]
            for edits in (output[0], _all_edits(self.gold[index])[annotator])
        )
        made, wanted = ({claim for edit in edits for claim in self.claims(edit)} for edits in (proposed, gold))
        right = tuple(edit for edit in gold if made.issuperset(self.claims(edit)))
        wrong = tuple(edit for edit in proposed if not wanted.issuperset(self.claims(edit)))
        return Judgement(annotator, right, wrong, tuple(edit for edit in gold if edit not in right))

    @classmethod
    def quantities(cls, totals: Values, beta: float) -> dict[str, Values]:
        return f_score(totals, beta)

    @classmethod
    def versions(cls) -> dict[str, str]:
        versions = super().versions()
        versions["model"] = f"{SPACY_MODEL}-{versions.pop(SPACY_MODEL)}"
        return versions

    def _tools(self) -> dict[str, str]:
        return self.versions() if self.language.is_english else {}

    def _answers(self) -> object:
        return list(map(_all_edits, self.gold))

    def _compare(self, proposed: Sequence[Edit], gold: Sequence[Edit]) -> Outcomes:
        """Tags play no part in matching, and a true positive takes the gold's."""
        made, wanted = ({claim for edit in edits for claim in self.claims(edit)} for edits in (proposed, gold))
        outcomes = Counter((edit.tag, TP if claim in made else FN) for edit in gold for claim in self.claims(edit))
        outcomes.update((edit.tag, FP) for edit in proposed for claim in self.claims(edit) if claim not in wanted)
        return outcomes

    def _merit(self, tp: int, fp: int, fn: int) -> tuple[float, int, int, int]:
        precision = tp / (tp + fp) if fp else 1.0
        recall = tp / (tp + fn) if fn else 1.0
        weight = self.beta**2
        score = (1 + weight) * precision * recall / (weight * precision + recall) if precision + recall else 0.0
        return round(score, self.deciding_digits), tp, -fp, -fn


@METRICS.register("errant-span-detection")
class SpanDetectionScorer(ErrantScorer):
    """As `errant_compare -ds`. Detection asks where an error is and not how it is mended, so UNK edits count."""

    title = "Span detection F0.5"
    meaning = "Counts an edit as right if it has a gold edit's span, whatever it writes there."
    judges_edits = False

    @staticmethod
    def claims(edit: Edit) -> list[tuple[int, int]]:
        return [(edit.start, edit.end)]


@METRICS.register("errant-token-detection")
class TokenDetectionScorer(ErrantScorer):
    """As `errant_compare -dt`."""

    title = "Token detection F0.5"
    meaning = "Counts the source words that are edited, whatever is written in their place."
    judges_edits = False

    @staticmethod
    def claims(edit: Edit) -> range:
        """An insertion marks the token after it."""
        return range(edit.start, max(edit.end, edit.start + 1))


def _all_edits(sentence: M2Sentence) -> dict[int, list[Edit]]:
    """errant_compare never looks at the sentence, so it also counts the edits past its end."""
    return {who: edits + sentence.past_end.get(who, []) for who, edits in sentence.edits.items()}


def _add(counts: list[int], outcomes: Outcomes) -> list[int]:
    counts = counts.copy()
    for (_, kind), number in outcomes.items():
        counts[kind] += number
    return counts
