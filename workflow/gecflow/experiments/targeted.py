"""A datastore for each error type against the plain model: Vasselli and Watanabe (2023), Figure 3."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pydantic import Field

from gecflow.experiments.papers import knn_claims
from gecflow.experiments.shared import KINDS
from gecflow.results.cells import Cell
from gecflow.results.comparisons import Results
from gecflow.results.figures import as_text, panels, store_colours, whole_ticks
from gecflow.results.kind import Kind
from gecflow.results.materials.materials import Materials
from gecflow.results.materials.section import Name
from gecflow.results.records import TargetedRecord
from gecflow.results.systems import PLAIN, Findings, System, plain_system, targeted_store
from gecflow.results.table import Row, Table


def changes_by_tag(cell: Cell) -> Iterator[Row]:
    """For each tag, its true and false positives with its own store, against the plain model's."""
    for system, tag in knn_claims.targeted_tags(cell).items():
        before, after = cell.summary(PLAIN, tags=[tag]), cell.summary(system, tags=[tag])
        counts = {"Plain TP": before["tp"], "Plain FP": before["fp"]}
        changes = {"ΔTP": after["tp"] - before["tp"], "ΔFP": after["fp"] - before["fp"]}
        yield {"Model": cell.model, "Set": cell.set, "Tag": tag, **counts, **changes}


@KINDS.register("targeted")
class Targeted(Kind):
    """A store for each ERRANT tag, against plain search, with a figure."""

    datastore: Name = Field(description="A datastore with `per_tag`.")

    title = "Datastores of one error type"
    figure_note = (
        "For each tag, how its own store changes the right and the wrong edits of that tag from plain search's."
    )
    own_metrics = ("errant",)
    is_sweep = True
    takes_other_systems = False
    claims = knn_claims.TARGETED

    def faults(self, study: Materials, tuner: Kind | None) -> Iterator[str]:
        if not study.datastores[self.datastore].per_tag:
            yield f"datastore: {self.datastore} does not fit; a targeted experiment takes a `per_tag` store"

    def systems(self, model: str, findings: Findings) -> Iterator[System]:
        yield plain_system(self.decoding)
        for tag in findings.tags:
            setting = self.setting(datastore=targeted_store(self.datastore, tag))
            yield System(tag.replace(":", "-"), tag, setting, PLAIN)

    def tables(self, results: Results) -> list[Table]:
        record = TargetedRecord.read(results.layout.record("targeted", self.datastore))
        lacking = [f"{tag} ({count})" for tag, count in record.pairs.items() if count < record.per_tag]
        note = f"Counts are for the store's own tag, with {record.per_tag:,} pairs a store."
        note += f" Too few pairs: {', '.join(lacking)}." if lacking else " Every tag had enough pairs."
        return [Table(self.heading, [row for cell in results.cells for row in changes_by_tag(cell)], note)]

    def draw(self, results: Results, stem: Path) -> None:
        width = max(5.5, 1.5 + 0.24 * len(knn_claims.targeted_tags(results.cells[0])))
        colour = store_colours(results.study)[self.datastore]
        with panels(stem, len(results.cells), 1, (width, 4.2)) as axes:
            for cell, panel in zip(results.cells, axes.flat, strict=True):
                rows = list(changes_by_tag(cell))
                places = np.arange(len(rows))
                panel.bar(places - 0.2, [row["ΔTP"] for row in rows], 0.4, color=colour, label="True positives")
                panel.bar(
                    places + 0.2, [row["ΔFP"] for row in rows], 0.4, fc="white", ec=colour, label="False positives"
                )
                panel.set_xticks(places, [row["Tag"] for row in rows], rotation=90, fontsize=8)
                panel.axhline(0, color="black", linewidth=0.8)
                panel.set(xlabel="The datastore's tag", ylabel="Change in edits of that tag")
                panel.set_title(f"{as_text(cell.model_name)} on {cell.set}")
                panel.margins(x=0.01)
                whole_ticks(panel.yaxis)
