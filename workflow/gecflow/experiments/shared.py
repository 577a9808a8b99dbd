"""The registry of kinds, and what several of ours share."""

import random
from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from gecflow.plugins import Registry
from gecflow.results.kind import Kind
from gecflow.results.materials.materials import Materials
from gecflow.results.materials.section import LISTED, Name, Names

KINDS: Registry[type[Kind]] = Registry("kind of experiment", "gecflow.experiments")

Lambdas = Annotated[list[Annotated[float, Field(ge=0, le=1)]], Field(min_length=1), *LISTED]
_QUOTED_SENTENCES = 4


class KindWithStores(Kind):
    datastores: Names | dict[Name, Names] = Field(
        default_factory=list, description="One list for all models, or a list under each model's name."
    )

    def faults(self, study: Materials, tuner: Kind | None) -> Iterator[str]:
        for model in self.models:
            if not self.datastores_for(model):
                yield f"datastores: none is given for {model}"


def tuner_faults(tuner: Kind | None, kind: str) -> Iterator[str]:
    if tuner and tuner.kind != kind:
        yield f"tuned_by: must name a {kind} experiment, not a {tuner.kind} experiment"


def draw_lines(candidates: list[int], seed: int) -> list[int]:
    """The sentences to quote are drawn by seed, so that nobody picks the flattering ones."""
    return sorted(random.Random(seed).sample(candidates, min(_QUOTED_SENTENCES, len(candidates))))


# A sentence to follow a note on stores' sizes.
RERANKING_CAVEAT = (
    " An index with re-ranking also needs its raw keys on disk, which are not counted here: two bytes for each "
    "dimension of each entry."
)
