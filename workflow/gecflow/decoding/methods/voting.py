"""Edit voting: the edits of a whole beam, pooled by probability, or those of samples, pooled by count."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pydantic import Field

from gecflow.decoding.hypothesis import Hypothesis
from gecflow.decoding.method import METHODS, Finished, Method
from gecflow.decoding.step import NO_ENTRY
from gecflow.text.edits import apply_edits
from gecflow.text.pair import Pair
from gecflow.text.voting import elect


@METHODS.register("voting")
class Voting(Method):
    vote: float | None = Field(
        default=None,
        gt=0,
        le=1,
        description="Apply the edits that have at least this share of the samples, or of the beam's probability.",
    )

    order = 30

    def rerank(self, finished: Finished) -> list[Hypothesis]:
        """The voted sentence, with the best hypothesis's score, and then the others as alternatives."""
        complete = [one for one in finished.hypotheses if not one.cut_off]
        if self.vote is None or not complete:
            return finished.hypotheses
        totals = np.array([one.score * len(one.tokens) ** self.length_penalty for one in complete])
        weights = [one.count for one in complete] if finished.are_samples else np.exp(totals - totals.max()).tolist()
        edit_lists = finished.annotator.annotate(Pair(finished.source, one.text) for one in complete)
        elected = elect(edit_lists, weights, self.vote)
        text = " ".join(apply_edits(finished.source.split(), elected))
        tokens = finished.subwords(text)
        voted = Hypothesis(text, complete[0].score, tokens, _entries(tokens, complete), votes=tuple(elected.items()))
        return [voted, *(other for other in finished.hypotheses if other.text != text)]


class _Use(NamedTuple):
    place: int
    entry: int


def _entries(tokens: tuple[int, ...], hypotheses: Sequence[Hypothesis]) -> tuple[int, ...]:
    """The entries that support the voted sentence, which perhaps no hypothesis wrote whole.

    Each token takes the entry from a hypothesis that wrote it after the same previous token, at the nearest place.
    """
    uses: dict[tuple[int, ...], list[_Use]] = {}
    for hypothesis in hypotheses:
        for place, entry in enumerate(hypothesis.entries):
            uses.setdefault(_bigram(hypothesis.tokens, place), []).append(_Use(place, entry))

    def entry_at(place: int) -> int:
        found = uses.get(_bigram(tokens, place))
        return min(found, key=lambda use: abs(use.place - place)).entry if found else NO_ENTRY

    return tuple(map(entry_at, range(len(tokens))))


def _bigram(tokens: tuple[int, ...], place: int) -> tuple[int, ...]:
    return tokens[max(place - 1, 0) : place + 1]
