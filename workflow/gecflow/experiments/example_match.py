"""How often an edit's example shows the same edit or error type: Vasselli and Watanabe (2023), Table 4."""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import ClassVar

import numpy as np
from pydantic import Field

from gecflow import __version__
from gecflow.experiments.explaining import explain
from gecflow.experiments.papers import knn_claims
from gecflow.experiments.shared import KINDS, KindWithStores, draw_lines
from gecflow.files import read_lines, write_lines
from gecflow.metrics.statistics import Statistics
from gecflow.results.cells import Cell
from gecflow.results.claims import Evidence
from gecflow.results.comparisons import Results
from gecflow.results.kind import Kind, Outputs
from gecflow.results.materials.materials import Materials
from gecflow.results.materials.section import Name
from gecflow.results.score_tables import seeds_note, starred_scores
from gecflow.results.systems import Findings, Grid, GridValues, System
from gecflow.results.table import Row, Table
from gecflow.text.annotation import EditAnnotator


@KINDS.register("example-match")
class ExampleMatch(KindWithStores):
    """How well each store's examples explain the edits, against the first store's."""

    methods: dict[Name, GridValues] = Field(
        default_factory=dict, description="Grids of other ways to use the first store."
    )

    title = "How well examples explain edits, in % of all edits"
    analysed_metrics: ClassVar = {"has-example": "Has an example", "same-edit": "Same edit", "same-tag": "Same tag"}
    needs_gold = False
    takes_other_systems = False
    claims = knn_claims.EXAMPLES

    def grids(self, model: str) -> Iterator[Grid]:
        for store, (method, grid) in product(self.datastores_for(model)[:1], self.methods.items()):
            yield Grid(f"methods.{method}", grid, store, method)

    def faults(self, study: Materials, tuner: Kind | None) -> Iterator[str]:
        yield from super().faults(study, tuner)
        for model in filter(study.writes_prose, self.models):
            yield f"models: {model} writes prose, and examples are matched to edits of tokenised text"

    def systems(self, model: str, findings: Findings) -> Iterator[System]:
        first, *others = self.datastores_for(model)
        yield System(first, first, self.setting(datastore=first))
        yield from (System(store, store, self.setting(datastore=store), first) for store in others)
        for grid in self.grids(model):
            yield from (replace(system, baseline=first) for system in grid.systems(self.decoding))

    def analyse(self, outputs: Outputs) -> None:
        """Write `SYSTEM.explained.jsonl`. Every edit counts in each rate, so one without an example is a miss."""
        model, annotator = outputs.open_model(), EditAnnotator(language=outputs.language)
        for name, system in outputs.systems.items():
            setting, best = system.setting, [found[0] for found in outputs.hypotheses[name]]
            store = outputs.store_path(str(setting.datastore))
            sentences = list(explain(read_lines(outputs.source), best, setting, store, model, annotator))
            write_lines(outputs.folder / f"{name}.explained.jsonl", map(json.dumps, sentences))
            for metric in self.analysed_metrics:
                counts = [(sum(edit[metric] for edit in one["edits"]), len(one["edits"])) for one in sentences]
                signature = f"{metric}|gecflow:{__version__}"
                outputs.statistics[f"{name}/{metric}"] = Statistics(metric, signature, np.array(counts, np.int64))

    def tables(self, results: Results) -> list[Table]:
        table = starred_scores(self.heading, results, ["Set", "System"], lambda result: results.title(result.metric))
        table.note += " An edit without an example counts as a miss."
        return [table]

    def quotations(self, results: Results) -> list[Table]:
        note = "[old → new] is an edit. [word] is the retrieved word, in an example with no edit there."
        return [
            Table(
                f"Edits and their examples: {cell.model_name} on {cell.set}",
                list(_quoted(cell, results.study.seed)),
                note,
            )
            for cell in results.cells
            if cell.runs[0].was_decoded_here
        ]

    @classmethod
    def headline(cls, evidence: Evidence) -> list[Table]:
        rows: dict[tuple[str, str], Row] = {}
        cells = list(evidence.cells("example-match"))
        for cell in cells:
            for system in cell.systems:
                row = rows.setdefault((cell.model, system), {"System": cell.name(system)})
                row[cell.set] = cell.score(system, "same-tag")
        note = (
            f"In % of all edits, so one without an example is a miss. No retrieval looks at tags. {seeds_note(cells)}"
        )
        return [Table("Edits whose example has the same tag", list(rows.values()), note)]


def _quoted(cell: Cell, seed: int) -> Iterator[Row]:
    files = {system: cell.runs[0].folder / f"{system}.explained.jsonl" for system in cell.systems}
    explained = {system: list(map(json.loads, read_lines(path))) for system, path in files.items()}
    edited = {line for sentences in explained.values() for line, one in enumerate(sentences) if one["edits"]}
    for line in draw_lines(sorted(edited), seed):
        for system, sentences in explained.items():
            for index, edit in enumerate(sentences[line]["edits"]):
                yield {
                    "Line": line + 1,
                    "Datastore": system,
                    "Sentence": "" if index else sentences[line]["sentence"],
                    "Edit": edit["edit"],
                    "Tag": edit["tag"],
                    "Example": edit["example"] or "No neighbour supports this edit.",
                }
