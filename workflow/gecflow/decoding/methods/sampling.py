"""Sampling: `beam` independent draws, each a group of one hypothesis that is offered only the token that it drew."""

from hashlib import blake2b
from typing import Any, Literal

import numpy as np
from pydantic import Field

from gecflow.decoding.method import METHODS, Method
from gecflow.decoding.step import Floats, Step


@METHODS.register("sampling")
class Sampling(Method):
    search: Literal["plain", "sample"] = Field(default="plain", description="sample draws `beam` independent samples.")
    seed: int = Field(default=0, ge=0, description="With the sentence, it decides the samples.")
    sample_temperature: float = Field(default=1.0, gt=0, description="Below 1, samples keep nearer to the likeliest.")
    top_p: float = Field(
        default=1.0, gt=0, le=1, description="Draw from the likeliest tokens that together have this probability."
    )

    order = 90  # it draws from the scores that all other methods have made
    candidate_count = 100

    def rescore(self, step: Step) -> Floats:
        """The drawn token keeps its score, so that samples can be ranked by their probability."""
        likeliest_first = np.argsort(-step.scores, axis=1, kind="stable")  # [hypotheses, candidates]
        scores = np.take_along_axis(step.scores, likeliest_first, 1)
        weights = np.exp((scores - scores[:, :1]) / self.sample_temperature)
        is_in_nucleus = weights.cumsum(1) - weights < self.top_p * weights.sum(1, keepdims=True)
        running = (weights * is_in_nucleus).cumsum(1)
        position = step.prefixes.shape[1]
        draws = np.array([self._uniform(source, step.group, position) for source in step.sources])  # [hypotheses]
        ranks = (running > draws[:, None] * running[:, -1:]).argmax(1, keepdims=True)
        is_drawn = np.arange(scores.shape[1]) == np.take_along_axis(likeliest_first, ranks, 1)
        return np.where(is_drawn, step.scores, -np.inf)

    def requests(self, source: str) -> list[dict[str, Any]]:
        seeds = (int(self._uniform(source, number, 0) * 2**31) for number in range(self.beam))
        return [{"temperature": self.sample_temperature, "top_p": self.top_p, "seed": seed} for seed in seeds]

    def _uniform(self, source: str, sample: int, position: int) -> float:
        """A hash in place of a running generator, so that a draw depends on no other sentence or setting."""
        digest = blake2b(f"{self.seed} {sample} {position} {source}".encode(), digest_size=6).digest()
        return int.from_bytes(digest) / 2**48

    @property
    def group_count(self) -> int:
        return self.beam

    @property
    def draws_samples(self) -> bool:
        return True

    @property
    def follows_source(self) -> bool:
        return False
