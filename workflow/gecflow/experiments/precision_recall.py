"""A grid for each of several methods, drawn as precision against recall."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import Field

from gecflow.batching import chunks
from gecflow.decoding.setting import Setting
from gecflow.experiments.shared import KINDS
from gecflow.results.comparisons import Results
from gecflow.results.figures import as_text, panels, styles
from gecflow.results.kind import Kind
from gecflow.results.materials.section import Name
from gecflow.results.score_tables import choices
from gecflow.results.systems import PLAIN, Findings, Grid, GridValues, System, plain_system
from gecflow.results.table import Table


@KINDS.register("precision-recall")
class PrecisionRecall(Kind):
    """A grid for each method, with a figure. On a dev set each method's best is kept, and of equals the first."""

    methods: dict[Name, GridValues] = Field(
        min_length=1, description="A grid under each name. A line follows its last key."
    )
    datastore: Name | dict[Name, Name] | None = Field(
        default=None,
        description="For the grids that have a key which needs one. Given by model, it leaves those grids out for "
        "the other models.",
    )

    title = "Each method over its grid"
    figure_note = "ERRANT's precision and recall at each point of a grid. A line follows the grid's last key."
    is_sweep = True
    takes_other_systems = False

    def metrics(self, of_set: Sequence[str]) -> list[str]:
        return list(dict.fromkeys([of_set[0], "errant"]))

    def grids(self, model: str) -> Iterator[Grid]:
        for method, values in self.methods.items():
            needs_store = "`datastore`" in Setting().idle_keys(values).values()
            store = next(iter(self.datastores_for(model)), None) if needs_store else None
            if store or not (needs_store and isinstance(self.datastore, dict)):
                yield Grid(f"methods.{method}", values, store, method)

    def systems(self, model: str, findings: Findings) -> Iterator[System]:
        yield plain_system(self.decoding)
        for grid in self.grids(model):
            yield from grid.systems(self.decoding)

    def tables(self, results: Results) -> list[Table]:
        has_dev = any(results.study.sets[name].role == "dev" for name in self.sets)
        return [choices("Settings chosen on dev", results)] if has_dev else []

    def draw(self, results: Results, stem: Path) -> None:
        # A method looks the same in every panel, although a model may lack some grids.
        stores = {grid.method: grid.datastore for model in self.models for grid in self.grids(model)}
        style_of = dict(zip(stores, styles(results.study, stores.values()), strict=True))
        with panels(stem, len(self.models), len(self.sets), (5.2, 4.2)) as axes:
            for cell, panel in zip(results.cells, axes.flat, strict=True):
                summaries = {system: cell.summary(system, "errant") for system in cell.systems}
                points = {system: (summary["recall"], summary["precision"]) for system, summary in summaries.items()}
                for grid in self.grids(cell.model):
                    for number, line in enumerate(self._lines(grid)):
                        recalls, precisions = zip(*(points[system.name] for system in line), strict=True)
                        label = None if number else grid.method
                        panel.plot(recalls, precisions, ms=5, label=label, **style_of[grid.method])
                panel.plot(*points[PLAIN], "*", color="black", ms=11, label=as_text(cell.label(PLAIN)))
                panel.set(
                    title=f"{as_text(cell.model_name)} on {cell.set}",
                    xlabel="Recall (ERRANT)",
                    ylabel="Precision (ERRANT)",
                )

    def _lines(self, grid: Grid) -> Iterator[Sequence[System]]:
        """Numbers rise along a line. In the config's order, which settles ties, it would run back and forth."""
        *_, (key, values) = grid.values.items()
        in_order = sorted(values) if all(isinstance(value, int | float) for value in values) else values
        return chunks(grid._replace(values=grid.values | {key: in_order}).systems(self.decoding), len(values))
