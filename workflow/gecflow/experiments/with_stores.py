"""What the kinds that take a list of datastores share."""

from collections.abc import Iterator
from typing import ClassVar

from pydantic import Field

from gecflow.report.kind import Kind
from gecflow.results.materials.materials import Materials
from gecflow.results.materials.section import Name, Names
from gecflow.study.experiments import Experiment


class KindWithStores(Kind):
    datastores: Names | dict[Name, Names] = Field(
        default_factory=list, description="One list for all models, or a list under each model's name."
    )

    needs_stores: ClassVar[bool] = True

    def faults(self, study: Materials, tuner: Experiment | None) -> Iterator[str]:
        for model in self.models:
            if self.needs_stores and not self.datastores_for(model):
                yield f"datastores: none is given for {model}"
