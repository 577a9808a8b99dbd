"""Each method as tuned on dev, on the test sets."""

from collections.abc import Iterator

from pydantic import Field

from gecflow.experiments import dev_winners
from gecflow.experiments.shared import KINDS, tuner_faults
from gecflow.results.claims import Evidence
from gecflow.results.kind import Kind
from gecflow.results.materials.materials import Materials
from gecflow.results.materials.section import Name
from gecflow.results.systems import Findings, Role, System, knn_system, plain_system, tuned_system
from gecflow.results.table import Table


@KINDS.register("new-methods")
class NewMethods(Kind):
    """Each method's best setting on dev against plain search and, with a store, the best new one against kNN-GEC."""

    datastore: Name | None = Field(default=None, description="The store of `tuned_by`, if that has one.")
    tuned_by: Name = Field(description="A `precision-recall` experiment on the dev sets.")

    title = "Each method at the setting that dev chose"
    needs_gold = False

    def faults(self, study: Materials, tuner: Kind | None) -> Iterator[str]:
        yield from tuner_faults(tuner, "precision-recall")
        for model in self.models:
            if not (tuner and model in tuner.models and tuner.datastores_for(model) in ([], [self.datastore])):
                own = f"{self.datastore} or " if self.datastore else ""
                yield f"tuned_by: {self.tuned_by} must tune {model}, with {own}no datastore"

    def systems(self, model: str, findings: Findings) -> Iterator[System]:
        yield plain_system(self.decoding)
        knn = knn_system(self.decoding, self.datastore, self.decoding.lambda_) if self.datastore else None
        if knn:
            yield knn
        tuned = {str(method): self.setting(**keys) for method, keys in findings.tuned.items()}  # the best first
        for method in sorted(tuned):
            yield tuned_system(tuned[method], method)
        best_new = next((setting for setting in tuned.values() if setting.is_beyond_papers), None)
        if knn and best_new:
            yield System("best-on-dev", "the best new method on dev", best_new, knn.name, role=Role.BEST)

    @classmethod
    def headline(cls, evidence: Evidence) -> list[Table]:
        return dev_winners.tables(evidence)
