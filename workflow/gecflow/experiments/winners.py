"""The settings that won on dev, against a rival that was tuned as well."""

from collections.abc import Iterator

from pydantic import Field

from gecflow.experiments.shared import KINDS, KindWithStores, tuner_faults
from gecflow.results.kind import Kind
from gecflow.results.materials.materials import Materials
from gecflow.results.materials.section import Name, Names, unknown_names
from gecflow.results.systems import Findings, Role, System


@KINDS.register("winners")
class Winners(KindWithStores):
    """Each system is the best on dev among some of the grids of `tuned_by`, and is tested against the first."""

    tuned_by: Name = Field(description="A `precision-recall` experiment on the dev sets.")
    among: dict[Name, Names] = Field(
        min_length=1, description="Under each system's name, the grids that it is chosen from. A model may lack some."
    )

    title = "The settings that dev chose"
    needs_gold = False

    def faults(self, study: Materials, tuner: Kind | None) -> Iterator[str]:
        yield from tuner_faults(tuner, "precision-recall")
        grids = {model: list(tuner.grids(model)) if tuner and model in tuner.models else [] for model in self.models}
        tuned = [str(grid.family) for own in grids.values() for grid in own]
        for name, families in self.among.items():
            yield from unknown_names(f"among.{name}", families, tuned, "grid")
        for model, own in grids.items():
            if not any(grid.family in next(iter(self.among.values())) for grid in own):
                yield f"tuned_by: {self.tuned_by} must tune {model} on a grid of the first system"
            for grid in own:
                is_used = any(grid.family in families for families in self.among.values())
                if is_used and grid.datastore not in (None, *self.datastores_for(model)):
                    yield f"datastores: the grid {grid.family} of {model} needs {grid.datastore}"

    def systems(self, model: str, findings: Findings) -> Iterator[System]:
        first = next(iter(self.among))
        for name, families in self.among.items():
            # The best grid comes first.
            if keys := next((keys for family, keys in findings.tuned.items() if family in families), None):
                baseline = None if name == first else first
                yield System(
                    name, f"{name}, tuned on dev", self.setting(**keys), baseline, role=Role.TUNED, family=name
                )
