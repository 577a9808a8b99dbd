"""Minimum Bayes risk (Raina and Gales 2023): the candidate whose edits agree best with the others'."""

import numpy as np
from pydantic import Field

from gecflow.decoding.hypothesis import Hypothesis
from gecflow.decoding.method import METHODS, Finished, Method
from gecflow.text.edits import Edit
from gecflow.text.pair import Pair

_BETA = 0.5


@METHODS.register("mbr")
class Mbr(Method):
    mbr: bool = Field(
        default=False, description="Take the candidate with the best mean F0.5 when each of the others is the gold."
    )

    order = 25

    def rerank(self, finished: Finished) -> list[Hypothesis]:
        """Of equals, the likelier stays ahead."""
        complete = [one for one in finished.hypotheses if not one.cut_off]
        edit_lists = finished.annotator.annotate(Pair(finished.source, one.text) for one in complete)
        edits = [{edit._replace(tag="") for edit in own} for own in edit_lists]
        agreement = np.array([[_f_score(own, gold) for gold in edits] for own in edits]).reshape(len(edits), len(edits))
        # A sample's repeats are among the others. Its agreement with itself is 1 for every candidate, and so harmless.
        gains = agreement @ [one.count if finished.are_samples else 1 for one in complete]
        ranked = [complete[place] for place in np.argsort(-gains.round(9), kind="stable")]
        return ranked + [one for one in finished.hypotheses if one.cut_off]


def _f_score(edits: set[Edit], gold: set[Edit]) -> float:
    """Two outputs without edits agree fully."""
    if not (edits or gold):
        return 1.0
    return (1 + _BETA**2) * len(edits & gold) / (len(edits) + _BETA**2 * len(gold))
