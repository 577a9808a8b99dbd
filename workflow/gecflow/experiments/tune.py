"""A grid of decoding settings on dev sets, whose best other experiments then decode."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic import Field

from gecflow.experiments.with_stores import KindWithStores
from gecflow.metrics.scorer import METRICS
from gecflow.report.results import Results
from gecflow.report.score_tables import choices
from gecflow.report.table import Table
from gecflow.results.materials.materials import Materials
from gecflow.results.materials.section import Name
from gecflow.study.experiments import KINDS, PLAIN, Experiment, Findings, Grid, GridUse, RecordedSystems, System


@KINDS.register("tune")
class Tune(KindWithStores):
    """Every point of a grid, on dev sets. The best for each datastore is kept, and of equals the first."""

    grid: Grid = Field(description="The values to try for each decoding key.")
    metric: Name | None = Field(default=None, description="What to choose by. The default is the set's first metric.")

    title = "Settings tried on dev"
    is_sweep = True
    needs_stores = False
    takes_other_systems = False
    measures_store_costs = False

    def metrics(self, of_set: Sequence[str]) -> list[str]:
        return [self.metric or of_set[0]]

    def grids(self, model: str) -> Iterator[GridUse]:
        stores: Sequence[str | None] = self.datastores_for(model) or [None]
        return (GridUse("grid", self.grid, store) for store in stores)

    def faults(self, study: Materials, tuner: Experiment | None) -> Iterator[str]:
        for name in self.sets:
            if study.sets[name].role != "dev":
                yield f"sets: {name} is a test set, and settings are chosen only on sets with `role: dev`"
            (metric,) = self.metrics(study.sets[name].metrics)
            if "examples" in self.grid:
                yield "grid.examples: changes the explanations and not the output, so no score can choose it"
            if "nbest" in self.grid and METRICS[metric].needs != "n-best lists":
                yield f"grid.nbest: has no effect on {metric}, which scores the best output alone"

    def systems(self, model: str, findings: Findings) -> Iterator[System]:
        yield System(PLAIN, PLAIN, self.setting(search="plain"))
        for use in self.grids(model):
            yield from self.grid_systems(self.grid, use.datastore, use.datastore)

    def choose(self, systems: RecordedSystems, merits: Mapping[str, float]) -> list[dict[str, Any]]:
        by_store: dict[str | None, list[str]] = {}
        for name, system in systems.items():
            if name != PLAIN:
                by_store.setdefault(system["setting"]["datastore"], []).append(name)
        return [{"datastore": store, "system": max(names, key=merits.__getitem__)} for store, names in by_store.items()]

    def findings_for(self, other: Experiment, systems: RecordedSystems, chosen: list[dict[str, Any]]) -> Findings:
        winners = {choice["datastore"]: systems[choice["system"]]["setting"] for choice in chosen}
        return Findings(tuned={store: other.keys_of_winner(setting, self.grid) for store, setting in winners.items()})

    def tables(self, results: Results) -> list[Table]:
        return [choices("Settings chosen on dev", results, self.order_of_choices)]
