"""Which of a sentence's edits a metric of edits counted as right, as wrong and as missed."""

from typing import NamedTuple

from gecflow.text.edits import Edit


class Judgement(NamedTuple):
    """The edits behind one sentence's tp, fp and fn. Right and missed edits have the gold's tags."""

    annotator: int
    right: tuple[Edit, ...]
    wrong: tuple[Edit, ...]
    missed: tuple[Edit, ...]
