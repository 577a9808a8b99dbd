"""Diverse beam search: global (Vijayakumar et al. 2018) and local (Hotate, Kaneko and Komachi 2020)."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from gecflow.decoding.method import METHODS, Method
from gecflow.decoding.step import Floats, Step

_PAPERS_STRENGTH = {"plain": 0.0, "global": 0.7, "local": 4.0}


@METHODS.register("diverse-search")
class DiverseSearch(Method):
    search: Literal["plain", "global", "local"] = Field(
        default="plain",
        description="global penalises tokens that other groups took; local varies where the copy head does not copy.",
    )
    strength: float | None = Field(
        default=None,
        ge=0,
        description="Global search's penalty for a reused token (0.7 if unset), or local search's weight of α (4).",
    )
    beta: float = Field(default=1.0, ge=0, description="Local search's constant weight.")
    groups: int | None = Field(
        default=None, ge=1, description="Global search's number of groups. If unset, each hypothesis is a group."
    )

    order = 90  # it scales or penalises the scores that all other methods have made
    # The usual 2 × beam candidates are enough: global search penalises fewer than `beam` of them, and local search
    # multiplies them all by one factor.
    candidate_count = 0

    def rescore(self, step: Step) -> Floats:
        return self._local_scores(step) if self.search == "local" else self._global_scores(step)

    def _local_scores(self, step: Step) -> Floats:
        """Hotate et al.'s equation 1, (λ·s + β)·log p, with the copy gate for s."""
        return step.scores * (self.search_strength * step.copy_gate + self.beta)

    def _global_scores(self, step: Step) -> Floats:
        uses = (step.tokens[:, :, None] == step.taken[:, None, :]).sum(2)  # [hypotheses, candidates]
        return step.scores - self.search_strength * uses

    @property
    def search_strength(self) -> float:
        return _PAPERS_STRENGTH[self.search] if self.strength is None else self.strength

    @property
    def group_count(self) -> int:
        return (self.groups or self.beam) if self.search == "global" else 1

    def idle_options(self) -> dict[str, str]:
        needs = {"strength": ("global", "local"), "beta": ("local",), "groups": ("global",)}
        return {key: f"`search` {' or '.join(kinds)}" for key, kinds in needs.items() if self.search not in kinds}

    def options_in_force(self) -> dict[str, Any]:
        return super().options_in_force() | {"strength": self.search_strength, "groups": self.group_count}

    @property
    def follows_source(self) -> bool:
        return False

    @property
    def needs_copy_head(self) -> bool:
        return self.search == "local"

    @property
    def is_beyond_papers(self) -> bool:
        return False

    @model_validator(mode="after")
    def _check_weights(self) -> Self:
        if self.search == "local" and not (self.search_strength or self.beta):
            raise ValueError("local search with strength 0 and beta 0 would score every hypothesis 0")
        return self
