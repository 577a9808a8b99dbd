"""A method that learns: favour the nearest neighbour's token where it is as near as a right one usually is."""

import numpy as np
from pydantic import Field

from gecflow.decoding.method import METHODS, Method


@METHODS.register("near-match")
class NearMatch(Method):
    near_bonus: float = Field(default=0.0, ge=0, description="What the token of a near neighbour gains.")

    needs_datastore = True
    replaces = ("knn",)
    options_by_row = ("near_bonus",)

    def fit(self, fitting):
        right = [
            step.neighbours.distances[step.neighbours.values[:, 0] == targets, 0] for step, targets in fitting.steps()
        ]
        return {"limit": np.median(np.concatenate(right))}

    def rescore(self, step):
        is_near = step.neighbours.distances[:, :1] < self.loaded.weights["limit"]
        return step.scores + step.options["near_bonus"] * (is_near & (step.tokens == step.neighbours.values[:, :1]))
