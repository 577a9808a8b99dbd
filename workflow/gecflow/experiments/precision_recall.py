"""A grid for each of several methods, drawn as precision against recall."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

from pydantic import Field

from gecflow.batching import chunks
from gecflow.decoding.setting import KNN_KEYS
from gecflow.report.figures import COLOURS, panels
from gecflow.report.kind import Kind
from gecflow.report.results import Results
from gecflow.report.score_tables import choices
from gecflow.report.table import Table
from gecflow.results.materials.section import Name
from gecflow.study.experiments import KINDS, PLAIN, Experiment, Findings, Grid, GridUse, RecordedSystems, System


@KINDS.register("precision-recall")
class PrecisionRecall(Kind):
    """A grid for each method, with a figure. On a dev set each method's best is kept, and of equals the first."""

    methods: dict[Name, Grid] = Field(min_length=1, description="A grid under each name. A line follows its last key.")
    datastore: Name | None = Field(default=None, description="For the methods whose grid has one of the kNN keys.")

    title = "Each method over its grid"
    is_sweep = True
    takes_other_systems = False
    order_of_choices = ", from the best method down"

    def metrics(self, of_set: Sequence[str]) -> list[str]:
        return list(dict.fromkeys([of_set[0], "errant"]))

    def grids(self, model: str) -> Iterator[GridUse]:
        return (GridUse(f"methods.{method}", grid, self._store_for(grid)) for method, grid in self.methods.items())

    def systems(self, model: str, findings: Findings) -> Iterator[System]:
        yield self.plain_system()
        for method in self.methods:
            yield from self.systems_of(method)

    def systems_of(self, method: str) -> Iterator[System]:
        return self.grid_systems(self.methods[method], method, self._store_for(self.methods[method]))

    def _store_for(self, grid: Grid) -> str | None:
        return None if grid.keys().isdisjoint(KNN_KEYS) else self.datastore

    def choose(self, systems: RecordedSystems, merits: Mapping[str, float]) -> list[dict[str, Any]]:
        """The best method first."""
        chosen = [
            {"method": method, "system": max((one.name for one in self.systems_of(method)), key=merits.__getitem__)}
            for method in self.methods
        ]
        return sorted(chosen, key=lambda choice: -merits[choice["system"]])

    def findings_for(self, other: Experiment, systems: RecordedSystems, chosen: list[dict[str, Any]]) -> Findings:
        winners = {choice["method"]: systems[choice["system"]]["setting"] for choice in chosen}
        return Findings(
            methods={name: other.keys_of_winner(best, self.methods[name]) for name, best in winners.items()}
        )

    def tables(self, results: Results) -> list[Table]:
        has_dev = any(results.study.sets[name].role == "dev" for name in self.sets)
        return [choices("Settings chosen on dev", results, self.order_of_choices)] if has_dev else []

    def draw(self, results: Results, stem: Path) -> None:
        with panels(stem, len(self.models), len(self.sets), (5.2, 4.2)) as axes:
            for cell, panel in zip(results.cells, axes.flat, strict=True):
                summaries = {system: cell.summary(system, "errant") for system in cell.systems}
                points = {system: (summary["recall"], summary["precision"]) for system, summary in summaries.items()}
                for (method, grid), colour, marker in zip(self.methods.items(), cycle(COLOURS), cycle("os^vD")):
                    *_, last_values = grid.values()
                    for number, line in enumerate(chunks(self.systems_of(method), len(last_values))):
                        recalls, precisions = zip(*(points[system.name] for system in line), strict=True)
                        label = None if number else method
                        panel.plot(recalls, precisions, marker=marker, color=colour, ms=4, label=label)
                panel.plot(*points[PLAIN], "*", color="black", ms=11, label=PLAIN)
                panel.set(title=f"{cell.model} on {cell.set}", xlabel="Recall (ERRANT)", ylabel="Precision (ERRANT)")
