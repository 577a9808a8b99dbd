"""Scores by the length of the source sentence, with intervals, for any systems."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveInt

from gecflow.experiments.main import Main
from gecflow.experiments.shared import KINDS
from gecflow.metrics.seeds import Measure, tested
from gecflow.results.cells import Cell
from gecflow.results.comparisons import Results
from gecflow.results.figures import as_text, panels, styles
from gecflow.results.materials.section import LISTED
from gecflow.results.score_tables import method_note
from gecflow.results.table import Bounded, Row, Table, counted

# Resampling fewer says too little of how a score varies: one sentence would get an interval of no width.
_FEWEST_FOR_INTERVAL = 10

# By a range of lengths, such as "11 to 20", its sentences' places in the set.
Slices = dict[str, NDArray[np.intp]]


@KINDS.register("lengths")
class Lengths(Main):
    """The systems of a `main` experiment, scored on short and on long sentences, with a figure."""

    up_to: Annotated[list[PositiveInt], *LISTED] = Field(
        default_factory=list,
        description="The most tokens in each range of lengths but the last. By default a set is cut into quarters.",
    )

    title = "Scores by sentence length"
    figure_note = "Each system's score on the sentences in a range of lengths. A bar is its 95% interval."
    needs_gold = True
    is_sweep = True  # the scores on whole sets are another experiment's to show
    claims = ()

    def metrics(self, of_set: Sequence[str]) -> list[str]:
        return [of_set[0]]

    def tables(self, results: Results) -> list[Table]:
        tables = []
        for set_name in self.sets:
            rows = list(self._rows(results, set_name))
            by_system: dict[str, Row] = {}
            for row in rows:
                score = Bounded(row["Score"], row["Low"], row["High"]) if "Low" in row else row["Score"]
                by_system.setdefault(row["System"], {"System": row["System"]})[row["Tokens"]] = score
            sizes = dict.fromkeys(f"{counted(row['Sentences'], 'sentence')} of {row['Tokens']}" for row in rows)
            note = (
                f"Columns are the source's tokens: {', '.join(sizes)}. A range of {_FEWEST_FOR_INTERVAL} sentences or "
                "more has its 95% interval in brackets, which is not adjusted. Two systems may differ although their "
                "intervals overlap, so the CSV file also has each difference from the baseline. "
                + method_note(results.study, results.cells)
            )
            title = f"{self.heading}: {rows[0]['Metric']} on {set_name}"
            tables.append(Table(title, list(by_system.values()), note, in_csv=False))
        return tables

    def csv_rows(self, results: Results) -> Iterator[Row]:
        return (row for set_name in self.sets for row in self._rows(results, set_name))

    def figure_name(self, name: str) -> str:
        return name

    def draw(self, results: Results, stem: Path) -> None:
        with panels(stem, 1, len(self.sets), (7, 4.4)) as axes:
            for set_name, panel in zip(self.sets, axes.flat, strict=True):
                systems, rows = results.systems_on(set_name), list(self._rows(results, set_name))
                stores = (cell.systems[system].setting.datastore for cell, system in systems)
                # Side by side within a range, so that no bar hides another.
                shifts = np.linspace(-0.35, 0.35, len(systems) + 2)[1:-1]
                for (cell, system), style, shift in zip(systems, styles(results.study, stores), shifts, strict=True):
                    own = [row for row in rows if row["System"] == cell.name(system)]
                    places, label = np.arange(len(own)) + shift, as_text(cell.name(system))
                    panel.plot(places, [row["Score"] for row in own], linewidth=0.8, label=label, **style)
                    ends = ([row.get(end, row["Score"]) for row in own] for end in ("Low", "High"))
                    panel.vlines(places, *ends, style["color"])
                panel.set_xticks(range(len(own)), [f"{row['Tokens']}\n({row['Sentences']:,})" for row in own])
                panel.set(title=set_name, xlabel="Tokens in the source (sentences)", ylabel=rows[0]["Metric"])

    def _slices(self, cell: Cell) -> Slices:
        """Empty ranges are left out."""
        lengths = np.array(cell.lengths)
        limits = self.up_to or np.quantile(lengths, [0.25, 0.5, 0.75], method="lower").tolist()
        edges = sorted({lengths.min() - 1, *(one for one in limits if one >= lengths.min()), lengths.max()})
        slices = {}
        for below, most in pairwise(edge for edge in edges if edge <= lengths.max()):
            name = f"{below + 1} to {most}" if below + 1 < most else str(most)
            slices[name] = np.flatnonzero((below < lengths) & (lengths <= most))
        return {name: sentences for name, sentences in slices.items() if len(sentences)}

    def _rows(self, results: Results, set_name: str) -> Iterator[Row]:
        systems = results.systems_on(set_name)
        for tokens, sentences in self._slices(systems[0][0]).items():
            measures = {(cell, system): _measure(cell, system, sentences) for cell, system in systems}
            for (cell, system), own in measures.items():
                row: Row = {"Model": cell.model, "Set": set_name, "System": cell.name(system), "Metric": cell.title()}
                row |= {"Tokens": tokens, "Sentences": len(sentences), "Score": float(own[0])}
                if len(sentences) >= _FEWEST_FOR_INTERVAL:
                    row["Low"], row["High"] = tested(own).ci
                    if baseline := results.baseline_of(cell, system):
                        test = tested(own - measures[baseline])
                        row |= {"Against": baseline.name, "Δ": test.delta, "Δ low": test.ci[0], "Δ high": test.ci[1]}
                yield row


def _measure(cell: Cell, system: str, sentences: NDArray[np.intp]) -> Measure:
    """Each sentence keeps the annotator that it has in the whole set."""
    return cell.measure_of([replace(one, counts=one.counts[sentences]) for one in cell.by_seed(system)])
