"""n-best lists of plain, global and local search: Hotate, Kaneko and Komachi (2020), Tables 1 and 2 and Figure 2."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import product, repeat
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from gecflow.decoding.method import MAX_BEAM
from gecflow.experiments.papers import diversity_claims
from gecflow.experiments.shared import KINDS, draw_lines, tuner_faults
from gecflow.files import read_lines
from gecflow.metrics.nbest import WordTypeScorer
from gecflow.results.cells import Cell
from gecflow.results.comparisons import Results, Score
from gecflow.results.figures import as_text, panels, styles, whole_ticks
from gecflow.results.kind import Kind, Outputs
from gecflow.results.materials.materials import Materials
from gecflow.results.materials.section import LISTED, Name
from gecflow.results.records import GateRecord
from gecflow.results.score_tables import starred_scores
from gecflow.results.systems import PLAIN, Findings, Role, System
from gecflow.results.table import PValue, Row, Table

_LIST_METRICS = ("coverage", "df", "word-types")
_QUOTED_CANDIDATES = 3
_ROLES = {PLAIN: Role.PLAIN, "local-tuned": Role.TUNED}


@KINDS.register("diversity")
class Diversity(Kind):
    """n-best lists of global and local search against plain search's, with a figure of their word types."""

    sizes: Annotated[list[Annotated[int, Field(ge=2, le=MAX_BEAM)]], Field(min_length=1), *LISTED] = Field(
        default=[10, 15, 20], description="The lengths of the lists."
    )
    global_strength: float | None = Field(
        default=None, ge=0, description="Global search's penalty, by default 0.7. `decoding`'s strength is local's."
    )
    datastore: Name | None = Field(default=None, description="A store that every search mixes with.")
    samples: bool = Field(default=False, description="Also draw n samples, of which the distinct ones are the list.")
    tuned_by: Name | None = Field(default=None, description="A `tune` experiment of local search.")

    title = "Plain, global and local beam search"
    figure_note = (
        "The distinct words among a sentence's first n candidates, and among its first n references. "
        "The dashed line is the number in all references."
    )
    takes_other_systems = False
    claims = diversity_claims.CLAIMS

    def faults(self, study: Materials, tuner: Kind | None) -> Iterator[str]:
        return tuner_faults(tuner, "tune")

    def metrics(self, of_set: Sequence[str]) -> list[str]:
        return list(dict.fromkeys([of_set[0], *_LIST_METRICS]))

    def systems(self, model: str, findings: Findings) -> Iterator[System]:
        searches: dict[str, Mapping[str, Any]] = {
            PLAIN: {"search": PLAIN},
            "global": {"search": "global", "strength": self.global_strength},
            "local": {"search": "local"},
        }
        if self.samples:
            searches["sample"] = {"search": "sample"}
        if self.datastore in findings.tuned:
            searches["local-tuned"] = {**findings.tuned[self.datastore], "search": "local"}
        for size, (name, changes) in product(sorted(self.sizes), searches.items()):
            setting = self.setting(**{**changes, "beam": size, "nbest": size, "datastore": self.datastore})
            label = f"{name.replace('-tuned', ', tuned on dev')}, n={size}"
            baseline = None if name == PLAIN else f"{PLAIN}-n{size}"
            yield System(f"{name}-n{size}", label, setting, baseline, role=_ROLES.get(name, Role.FIXED))

    def analyse(self, outputs: Outputs) -> None:
        """Word types in the first 1, 2, … of the references, and of the longest lists."""
        scorer, available = WordTypeScorer(outputs.source, outputs.references), len(outputs.references)
        for size in self.sizes:
            outputs.statistics[f"references-n{size}/word-types"] = scorer.reference_statistics(min(size, available))
        curves = {"references": [scorer.reference_statistics(first) for first in range(1, available + 1)]}
        longest = max(self.sizes)
        for name, lists in outputs.hypotheses.items():
            if outputs.systems[name].setting.nbest == longest:
                curves[name.removesuffix(f"-n{longest}")] = [
                    scorer.statistics([[one.text for one in found[:first]] for found in lists], check=False)
                    for first in range(1, longest + 1)
                ]
        outputs.facts["word_types"] = {
            name: [one.summary()["score"] for one in curve] for name, curve in curves.items()
        }

    def tables(self, results: Results) -> list[Table]:
        def column(result: Score) -> str:
            return results.title(result.metric) if result.metric in _LIST_METRICS else "G-score"

        table = starred_scores(self.heading, results, ["Set", "System"], column)
        table.note += " The G-score is the set's first metric, for the best output. Lists hold distinct sentences."
        systems = [(cell, system) for cell in results.cells for system in cell.systems]
        for row, (cell, system) in zip(table.rows, systems, strict=True):
            row["List length"] = fmean(run.list_length(system) for run in cell.runs)
        note = "How well α tells kept target tokens from edited ones. At 0.5 local search would be plain search."
        gates = Table("The copy gate on dev", list(_gates(results)), note, in_csv=False)
        return [table, gates] if gates.rows else [table]

    def figure_name(self, name: str) -> str:
        return "word-types" if name == self.kind else f"{name}-word-types"

    def draw(self, results: Results, stem: Path) -> None:
        with panels(stem, len(self.models), len(self.sets), (4.8, 3.6)) as axes:
            for cell, panel in zip(results.cells, axes.flat, strict=True):
                by_seed = [run.facts["word_types"] for run in cell.runs]
                curves = {search: np.mean([one[search] for one in by_seed], axis=0) for search in by_seed[0]}
                references = curves.pop("references")
                panel.plot(range(1, len(references) + 1), references, "*-", color="black", label="references")
                for (search, curve), style in zip(curves.items(), styles(results.study, repeat(None)), strict=False):
                    label = as_text(cell.label(f"{search}-n{max(self.sizes)}"))
                    panel.plot(range(1, len(curve) + 1), curve, label=label, ms=4, **style)
                panel.axhline(references[-1], color="black", linestyle="--", linewidth=0.8)
                panel.set(xlabel="The first n candidates or references", ylabel="Word types per sentence")
                panel.set_title(f"{as_text(cell.model_name)} on {cell.set}")
                whole_ticks(panel.xaxis)

    def quotations(self, results: Results) -> list[Table]:
        note = "✓ marks a candidate that equals a reference."
        return [
            Table(f"The best candidates: {cell.model_name} on {cell.set}", list(self._candidates(results, cell)), note)
            for cell in results.cells
            if cell.runs[0].was_decoded_here
        ]

    def _candidates(self, results: Results, cell: Cell) -> Iterator[Row]:
        sources = read_lines(results.layout.source(cell.set))
        references = list(zip(*map(read_lines, results.layout.references(cell.set, with_more=True)), strict=True))
        lists = {
            cell.label(name): read_lines(cell.runs[0].folder / f"{name}.jsonl")
            for name, system in cell.systems.items()
            if system.setting.nbest == min(self.sizes)
        }
        with_errors = [line for line, source in enumerate(sources) if set(references[line]) != {source}]
        for line in draw_lines(with_errors, results.study.seed):
            yield {"Line": line + 1, "Search": "source", "Match": "", "Sentence": sources[line]}
            for label, rows in lists.items():
                for candidate in json.loads(rows[line])["candidates"][:_QUOTED_CANDIDATES]:
                    match = "✓" if candidate["text"] in references[line] else ""
                    yield {"Line": line + 1, "Search": label, "Match": match, "Sentence": candidate["text"]}


def _gates(results: Results) -> Iterator[Row]:
    measured = ((run.name, results.study.gate_set(cell.set)) for cell in results.cells for run in cell.runs)
    for model, dev in dict.fromkeys(measured):
        if dev:
            gate = GateRecord.read(results.layout.record("gates", model, dev))
            means = {"Mean α, kept": gate.alpha_kept, "Mean α, edited": gate.alpha_edited}
            yield {"Model": model, "Set": dev, "AUC": PValue(gate.auc), **means}
