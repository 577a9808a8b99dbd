"""Precision, recall and F0.5 by edit operation and by error type (Bryant, Felice and Briscoe 2017), for any systems."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gecflow.experiments.main import Main
from gecflow.experiments.shared import KINDS
from gecflow.metrics.seeds import tested
from gecflow.results.comparisons import Results
from gecflow.results.figures import as_text, panels, styles
from gecflow.results.score_tables import seeds_note
from gecflow.results.table import Row, Table

_OPERATIONS = {"M": "Missing", "R": "Replacement", "U": "Unnecessary"}
_QUANTITIES = {"precision": "Precision", "recall": "Recall", "score": "F0.5"}
_ROWS_IN_FIGURE = 18

# Error types by name, each with the ERRANT tags that it covers.
Types = dict[str, list[str]]


@KINDS.register("error-types")
class ErrorTypes(Main):
    """The systems of a `main` experiment, scored by operation and by error type, and for detection, with a figure."""

    title = "Correction and detection, by ERRANT"
    figure_note = "Precision, recall and F0.5 for each operation, and for the types that the gold has most often."
    own_metrics = ("errant", "errant-span-detection", "errant-token-detection")
    needs_gold = True
    claims = ()

    def tables(self, results: Results) -> list[Table]:
        by_type = (_by_type(results, name, quantity) for name in self.sets for quantity in reversed(_QUANTITIES))
        return [*super().tables(results), *by_type]

    def csv_rows(self, results: Results) -> Iterator[Row]:
        for set_name in self.sets:
            tags = _tags_by_frequency(results, set_name)
            yield from _tests(results, set_name, _types(tags) | {tag: [tag] for tag in tags if ":" in tag})

    def figure_name(self, name: str) -> str:
        return name

    def draw(self, results: Results, stem: Path) -> None:
        with panels(stem, len(self.sets), len(_QUANTITIES), (4.2, 6), sharey="row") as axes:
            for set_name, row in zip(self.sets, axes, strict=True):
                types = dict(list(_types(_tags_by_frequency(results, set_name)).items())[:_ROWS_IN_FIGURE])
                systems = results.systems_on(set_name)
                stores = (cell.systems[system].setting.datastore for cell, system in systems)
                for (cell, system), style in zip(systems, styles(results.study, stores), strict=True):
                    summaries = [cell.summary(system, tags=covered) for covered in types.values()]
                    for panel, quantity in zip(row, _QUANTITIES, strict=True):
                        label = as_text(cell.name(system)) if panel is row[-1] else None
                        values = np.array([_defined(summary, quantity) for summary in summaries], float)
                        panel.plot(values, list(types), linestyle="", ms=5, label=label, **style)
                for panel, name in zip(row, _QUANTITIES.values(), strict=True):
                    panel.set(title=f"{name} on {set_name}", xlim=(-3, 103))
                row[0].invert_yaxis()


def _tags_by_frequency(results: Results, set_name: str) -> Counter[str]:
    """Every tag of a gold or a proposed edit, with how often the gold has it, summed over the systems."""
    gold = Counter[str]()
    for cell, system in results.systems_on(set_name):
        for statistics in cell.by_seed(system):
            gold.update({tag: counts["tp"] + counts["fn"] for tag, counts in statistics.by_tag().items()})
    return Counter(dict(sorted(gold.items(), key=lambda item: (-item[1], item[0]))))


def _types(tags: Counter[str]) -> Types:
    """The three operations, and then the types, such as DET for M:DET, R:DET and U:DET, the most frequent first."""
    operations = {name: [tag for tag in tags if tag.partition(":")[0] == key] for key, name in _OPERATIONS.items()}
    types: Types = {}
    for tag in tags:
        operation, _, name = tag.partition(":")
        types.setdefault(name if operation in _OPERATIONS else tag, []).append(tag)
    in_order = sorted(types.items(), key=lambda item: -sum(map(tags.__getitem__, item[1])))
    return {name: covered for name, covered in [*operations.items(), *in_order] if name and covered}


def _defined(summary: dict[str, float], quantity: str) -> float | None:
    """ERRANT gives 100 where nothing was proposed or nothing was to be found, which would read as a success."""
    proposed, wanted = summary["tp"] + summary["fp"], summary["tp"] + summary["fn"]
    is_defined = {"precision": proposed, "recall": wanted, "score": proposed or wanted}[quantity]
    return summary[quantity] if is_defined else None


def _by_type(results: Results, set_name: str, quantity: str) -> Table:
    """A row for each type and a column for each system, which fits one page."""
    rows, systems = [], results.systems_on(set_name)
    for name, tags in _types(_tags_by_frequency(results, set_name)).items():
        summaries = {cell.name(system): cell.summary(system, tags=tags) for cell, system in systems}
        gold = round(np.mean([summary["tp"] + summary["fn"] for summary in summaries.values()]))
        row: Row = {"Error type": name, "Gold edits": gold}
        rows.append(row | {system: _defined(summary, quantity) for system, summary in summaries.items()})
    note = (
        "Gold edits are the mean over the systems, since each is scored against the annotator that suits it. A cell is "
        "empty where there was nothing to count. The CSV file has every tag, with counts and 95% intervals. "
        + seeds_note([cell for cell, _ in systems])
    )
    return Table(f"{_QUANTITIES[quantity]} by error type on {set_name}", rows, note, in_csv=False)


def _tests(results: Results, set_name: str, types: Types) -> Iterator[Row]:
    for name, tags in types.items():
        for cell, system in results.systems_on(set_name):
            summary = cell.summary(system, tags=tags)
            row: Row = {"Set": set_name, "Type": name, "Model": cell.model, "System": cell.name(system)}
            row |= {key.upper(): summary[key] for key in ("tp", "fp", "fn")}
            row |= {"P": _defined(summary, "precision"), "R": _defined(summary, "recall")}
            row["F0.5"] = _defined(summary, "score")
            if baseline := results.baseline_of(cell, system):
                row["Against"] = baseline.name
                other = baseline.cell.summary(baseline.system, tags=tags)
                for quantity, delta in (("score", "Δ"), ("precision", "ΔP"), ("recall", "ΔR")):
                    if None not in (_defined(summary, quantity), _defined(other, quantity)):
                        own = cell.measure(system, quantity=quantity, tags=tags)
                        test = tested(own - baseline.cell.measure(baseline.system, quantity=quantity, tags=tags))
                        row |= {delta: test.delta, f"{delta} low": test.ci[0], f"{delta} high": test.ci[1]}
            yield row
