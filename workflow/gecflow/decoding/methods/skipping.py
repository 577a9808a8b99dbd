"""Skipping: most steps only copy the source, so the datastore is searched only where the model is unsure."""

from pydantic import Field

from gecflow.decoding.method import METHODS, Method


@METHODS.register("skipping")
class Skipping(Method):
    skip_from: float | None = Field(
        default=None,
        gt=0,
        le=1,
        description="Where the model's likeliest token has at least this probability, the datastore is not searched "
        "and the model decides alone.",
    )

    order = 15
    needs_datastore = True
    candidate_count = 0  # it changes no score itself

    @property
    def asks_store_below(self) -> float:
        return self.skip_from or super().asks_store_below

    @property
    def follows_source(self) -> bool:
        return False
