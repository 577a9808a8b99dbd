"""A datastore for each error type against the plain model: Vasselli and Watanabe (2023), Figure 3."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pydantic import Field

from gecflow.manifest import MANIFEST
from gecflow.metrics.formulas import Values
from gecflow.report.cells import Cell
from gecflow.report.claims import Claim, Contrast, Evidence, has_papers_settings
from gecflow.report.figures import BLUE, RED, panels, whole_ticks
from gecflow.report.kind import Kind
from gecflow.report.results import Results
from gecflow.report.table import Row, Table
from gecflow.results.layout import Layout
from gecflow.results.materials.materials import Materials
from gecflow.results.materials.section import Name
from gecflow.results.records import read_record
from gecflow.study.experiments import KINDS, PLAIN, Findings, System, targeted_store


def _tags(cell: Cell) -> dict[str, str]:
    """Each targeted system's tag."""
    return {system: cell.label(system) for system in cell.systems if system != PLAIN}


def _added(cell: Cell, system: str, tag: str, quantity: str) -> Values:
    return cell.measure(system, quantity=quantity, tags=[tag]) - cell.measure(PLAIN, quantity=quantity, tags=[tag])


def _is_as_published(cell: Cell, system: str) -> bool:
    return has_papers_settings(cell, system, datastore=cell.systems[system]["setting"]["datastore"])


def _overcorrects(evidence: Evidence) -> Iterator[Contrast]:
    for cell in evidence.cells("targeted"):
        excess = [_added(cell, name, tag, "fp") - _added(cell, name, tag, "tp") for name, tag in _tags(cell).items()]
        if excess and all(_is_as_published(cell, system) for system in cell.systems):
            yield Contrast(cell.model, cell.set, "added FP − added TP, summed over tags", np.sum(excess, axis=0))


def changes_by_tag(cell: Cell) -> Iterator[Row]:
    """For each tag, its true and false positives with its own store, against the plain model's."""
    for system, tag in _tags(cell).items():
        before, after = cell.summary(PLAIN, tags=[tag]), cell.summary(system, tags=[tag])
        counts = {"Plain TP": before["tp"], "Plain FP": before["fp"]}
        changes = {"ΔTP": after["tp"] - before["tp"], "ΔFP": after["fp"] - before["fp"]}
        yield {"Model": cell.model, "Set": cell.set, "Tag": tag, **counts, **changes}


@KINDS.register("targeted")
class Targeted(Kind):
    """A store for each ERRANT tag, against plain search, with a figure."""

    datastore: Name = Field(description="A datastore with `per_tag`.")

    title = "Datastores of one error type"
    own_metrics = ("errant",)
    is_sweep = True
    takes_other_systems = False
    takes_targeted_stores = True
    claims = (
        Claim(
            "K6",
            "A targeted store adds more false than true positives for its tag",
            _overcorrects,
            "a targeted experiment at the paper's settings",
        ),
    )

    def findings(self, layout: Layout, model: str) -> Findings:
        return Findings(tags=read_record(layout.datastore(model, self.datastore) / MANIFEST)["full_tags"])

    def systems(self, model: str, findings: Findings) -> Iterator[System]:
        yield self.plain_system()
        for tag in findings.tags:
            setting = self.setting(datastore=targeted_store(self.datastore, tag))
            yield System(tag.replace(":", "-"), tag, setting, PLAIN)

    def further_records(self, study: Materials, layout: Layout, model: str, set_name: str) -> list[Path]:
        return [layout.record("targeted", self.datastore)]

    def tables(self, results: Results) -> list[Table]:
        record = read_record(results.plan.layout.record("targeted", self.datastore))
        lacking = [f"{tag} ({count})" for tag, count in record["pairs"].items() if count < record["per_tag"]]
        note = f"Counts are for the store's own tag, with {record['per_tag']:,} pairs a store."
        note += f" Too few pairs: {', '.join(lacking)}." if lacking else " Every tag had enough pairs."
        return [Table(self.title, [row for cell in results.cells for row in changes_by_tag(cell)], note)]

    def draw(self, results: Results, stem: Path) -> None:
        width = max(5.5, 1.5 + 0.24 * len(_tags(results.cells[0])))
        with panels(stem, len(results.cells), 1, (width, 4.2)) as axes:
            for cell, panel in zip(results.cells, axes.flat, strict=True):
                rows = list(changes_by_tag(cell))
                places = np.arange(len(rows))
                panel.bar(places - 0.2, [row["ΔTP"] for row in rows], 0.4, color=BLUE, label="True positives")
                panel.bar(places + 0.2, [row["ΔFP"] for row in rows], 0.4, color=RED, label="False positives")
                panel.set_xticks(places, [row["Tag"] for row in rows], rotation=90, fontsize=8)
                panel.axhline(0, color="black", linewidth=0.8)
                panel.set(xlabel="The datastore's tag", ylabel="Change in edits of that tag")
                panel.set_title(f"{cell.model} on {cell.set}")
                panel.margins(x=0.01)
                whole_ticks(panel.yaxis)
