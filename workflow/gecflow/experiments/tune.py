"""A grid of decoding settings on dev sets, whose best other experiments then decode."""

from collections.abc import Iterator, Sequence

from pydantic import Field

from gecflow.experiments.shared import KINDS, KindWithStores
from gecflow.metrics.scorer import METRICS
from gecflow.results.comparisons import Results
from gecflow.results.kind import Kind
from gecflow.results.materials.materials import Materials
from gecflow.results.materials.section import Name
from gecflow.results.score_tables import choices
from gecflow.results.systems import Findings, Grid, GridValues, System, plain_system
from gecflow.results.table import Table


@KINDS.register("tune")
class Tune(KindWithStores):
    """Every point of a grid, on dev sets. The best for each datastore is kept, and of equals the first."""

    grid: GridValues = Field(description="The values to try for each decoding key.")
    metric: Name | None = Field(default=None, description="What to choose by. The default is the set's first metric.")

    title = "Settings tried on dev"
    is_sweep = True
    takes_other_systems = False

    def metrics(self, of_set: Sequence[str]) -> list[str]:
        return [self.metric or of_set[0]]

    def grids(self, model: str) -> Iterator[Grid]:
        stores: Sequence[str | None] = self.datastores_for(model) or [None]
        return (Grid("grid", self.grid, store) for store in stores)

    def faults(self, study: Materials, tuner: Kind | None) -> Iterator[str]:
        for name in self.sets:
            if study.sets[name].role != "dev":
                yield f"sets: {name} is a test set, and settings are chosen only on sets with `role: dev`"
            (metric,) = self.metrics(study.sets[name].metrics)
            if "examples" in self.grid:
                yield "grid.examples: changes the explanations and not the output, so no score can choose it"
            if "nbest" in self.grid and METRICS[metric].needs != "n-best lists":
                yield f"grid.nbest: has no effect on {metric}, which scores the best output alone"

    def systems(self, model: str, findings: Findings) -> Iterator[System]:
        yield plain_system(self.setting(search="plain"))
        for grid in self.grids(model):
            yield from grid.systems(self.decoding)

    def tables(self, results: Results) -> list[Table]:
        return [choices("Settings chosen on dev", results)]
