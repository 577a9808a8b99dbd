"""Precision, recall and F0.5 by edit operation and by ERRANT tag (Bryant, Felice and Briscoe 2017), for any systems."""

from collections import Counter
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

import numpy as np

from gecflow.experiments.main import Main
from gecflow.experiments.shared import KINDS
from gecflow.metrics.seeds import tested
from gecflow.results.cells import Cell
from gecflow.results.comparisons import Results
from gecflow.results.figures import COLOURS, panels
from gecflow.results.score_tables import against, method_note
from gecflow.results.table import Row, Table

_OPERATIONS = {"M": "Missing", "R": "Replacement", "U": "Unnecessary"}
_QUANTITIES = {"precision": "P", "recall": "R", "score": "F0.5"}
_TAGS_IN_FIGURE = 15

# Error types by name, each with the ERRANT tags that it covers.
Types = dict[str, list[str]]


@KINDS.register("error-types")
class ErrorTypes(Main):
    """The systems of a `main` experiment, scored by operation and by tag, and for detection, with a figure."""

    title = "Correction and detection, by ERRANT"
    figure_note = "Precision, recall and F0.5 for each operation, and for the tags that the gold has most often."
    own_metrics = ("errant", "errant-span-detection", "errant-token-detection")
    needs_gold = True
    claims = ()

    def tables(self, results: Results) -> list[Table]:
        note = f"Δ is of F0.5, ΔP of precision and ΔR of recall, each {against(results, results.scores)}. "
        note += f"Their 95% intervals are not adjusted for their number. {method_note(results.study, results.cells)}"
        by_operation: list[Row] = []
        by_tag: list[Row] = []
        for set_name in self.sets:
            tags = _tags_by_frequency(results, set_name)
            by_operation += _rows(results, set_name, _operations(tags))
            by_tag += _rows(results, set_name, {tag: [tag] for tag in tags})
        return [*super().tables(results), Table("By operation", by_operation, note), Table("By tag", by_tag, note)]

    def figure_name(self, name: str) -> str:
        return name

    def draw(self, results: Results, stem: Path) -> None:
        with panels(stem, len(self.sets), len(_QUANTITIES), (4.2, 6), sharey="row") as axes:
            for set_name, row in zip(self.sets, axes, strict=True):
                tags = _tags_by_frequency(results, set_name)
                types = _operations(tags) | {tag: [tag] for tag in tags[:_TAGS_IN_FIGURE]}
                for (cell, system), colour, marker in zip(_systems(results, set_name), cycle(COLOURS), cycle("os^vD")):
                    summaries = [cell.summary(system, tags=covered) for covered in types.values()]
                    for panel, quantity in zip(row, _QUANTITIES, strict=True):
                        label = cell.name(system) if panel is row[-1] else None
                        values = [_defined(summary, quantity) for summary in summaries]
                        panel.plot(np.array(values, float), list(types), marker, color=colour, ms=5, label=label)
                for panel, name in zip(row, ("Precision", "Recall", "F0.5"), strict=True):
                    panel.set(title=f"{name} on {set_name}", xlim=(-3, 103))
                row[0].invert_yaxis()


def _systems(results: Results, set_name: str) -> list[tuple[Cell, str]]:
    return [(cell, system) for cell in results.cells if cell.set == set_name for system in cell.systems]


def _tags_by_frequency(results: Results, set_name: str) -> list[str]:
    """Every tag of a gold or a proposed edit, with the most frequent in the gold first."""
    gold = Counter[str]()
    for cell, system in _systems(results, set_name):
        for statistics in cell.by_seed(system):
            gold.update({tag: counts["tp"] + counts["fn"] for tag, counts in statistics.by_tag().items()})
    return sorted(gold, key=lambda tag: (-gold[tag], tag))


def _operations(tags: list[str]) -> Types:
    types = {name: [tag for tag in tags if tag.startswith(f"{letter}:")] for letter, name in _OPERATIONS.items()}
    return {name: covered for name, covered in types.items() if covered}


def _defined(summary: dict[str, float], quantity: str) -> float | None:
    """ERRANT gives 100 where nothing was proposed or nothing was to be found, which would read as a success."""
    proposed, wanted = summary["tp"] + summary["fp"], summary["tp"] + summary["fn"]
    is_defined = {"precision": proposed, "recall": wanted, "score": proposed or wanted}[quantity]
    return summary[quantity] if is_defined else None


def _rows(results: Results, set_name: str, types: Types) -> Iterator[Row]:
    for name, tags in types.items():
        for cell, system in _systems(results, set_name):
            summary = cell.summary(system, tags=tags)
            row: Row = {"Set": set_name, "Type": name, "Model": cell.model, "System": cell.name(system)}
            row |= {key.upper(): summary[key] for key in ("tp", "fp", "fn")}
            row |= {column: _defined(summary, quantity) for quantity, column in _QUANTITIES.items()}
            if baseline := results.baseline_of(cell, system):
                row["Against"] = baseline.name
                other = baseline.cell.summary(baseline.system, tags=tags)
                for quantity, delta in (("score", "Δ"), ("precision", "ΔP"), ("recall", "ΔR")):
                    if None not in (_defined(summary, quantity), _defined(other, quantity)):
                        own = cell.measure(system, quantity=quantity, tags=tags)
                        test = tested(own - baseline.cell.measure(baseline.system, quantity=quantity, tags=tags))
                        row |= {delta: test.delta, f"{delta} low": test.ci[0], f"{delta} high": test.ci[1]}
            yield row
