"""A decoding method: make the model pay for each subword whose text its source does not have.

It can still drop and reorder words for free. Try `gecflow correct --plugin new_word_penalty.py --new-word-penalty 2`.
"""

import numpy as np
from pydantic import Field

from gecflow.decoding.method import METHODS, Method
from gecflow.decoding.step import Floats, Step


@METHODS.register("new-word-penalty")
class NewWordPenalty(Method):
    # The first option turns the method on. It is a config key, a flag and an MLflow parameter with no further code.
    new_word_penalty: float = Field(
        default=0.0, ge=0, le=100, description="The log-probability that a subword loses if the source lacks its text."
    )

    def rescore(self, step: Step) -> Floats:
        # A step has a row for each hypothesis, and a column for each subword that it may write next.
        is_new = [
            [text.lower() not in source.lower() for text in texts]
            for source, texts in zip(step.sources, step.texts, strict=True)
        ]
        return step.scores - self.new_word_penalty * np.array(is_new)
