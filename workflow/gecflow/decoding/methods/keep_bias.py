"""Keep bias: a price on every subword that edits the source, which trades recall for precision."""

from pydantic import Field

from gecflow.decoding.method import METHODS, Method
from gecflow.decoding.step import Floats, Step


@METHODS.register("keep-bias")
class KeepBias(Method):
    keep_bias: float = Field(
        default=0.0,
        ge=-10,
        le=100,
        description="The log-probability that a subword loses if it edits the source. Below 0 the model edits more.",
    )

    order = 20
    # All edits pay the same, so none can overtake another, and the tokens that keep the source are always offered.
    candidate_count = 0
    options_by_row = ("keep_bias",)

    def rescore(self, step: Step) -> Floats:
        return step.scores - step.options["keep_bias"] * ~step.keeps
