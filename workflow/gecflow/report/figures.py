"""The figures, as PNG and PDF."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gecflow.batching import chunks
from gecflow.files import atomic_path
from gecflow.report.experiment_tables import targeted_changes
from gecflow.report.results import cells_of, read_results
from gecflow.study.experiments import PLAIN, PrecisionRecall
from gecflow.study.layout import FIGURE_SUFFIXES, with_suffixes
from gecflow.study.plan import Plan

# Told apart in every kind of colour blindness (Okabe and Ito).
_BLUE, _RED, _GREEN, _PINK, _ORANGE, _SKY = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"


def draw_lambda(plan: Plan, name: str, stem: Path) -> None:
    """Vasselli and Watanabe's Figures 1 and 2."""
    spec, results = plan.study.experiments[name], read_results(plan, name)
    cells, columns = plan.cells(name), max(len(spec.datastores_for(model)) for model in spec.models)
    with _figure(stem, len(cells), columns, (4.6, 3.3), sharey="row") as panels:
        for (model, set_name), row in zip(cells, panels, strict=True):
            for store, panel in zip(spec.datastores_for(model), row, strict=False):
                own = [result for result in results if (result.model, result.set) == (model, set_name)]
                points = [result for result in own if result.setting["datastore"] in (None, store)]
                shares = [point.setting["lambda"] if point.setting["datastore"] else 0 for point in points]
                panel.plot(shares, [p.summary["tp"] for p in points], "o-", color=_BLUE, label="True positives")
                panel.plot(shares, [p.summary["fp"] for p in points], "s--", color=_RED, label="False positives")
                panel.set(title=f"{model} with {store}\non {set_name}", xlabel="λ", ylabel="Edits (ERRANT)")
                panel.yaxis.set_major_locator(MaxNLocator(integer=True))
            row[0].set_ylim(bottom=0)


def draw_targeted(plan: Plan, name: str, stem: Path) -> None:
    """Vasselli and Watanabe's Figure 3."""
    changes, cells = targeted_changes(plan, name), plan.cells(name)
    with _figure(stem, len(cells), 1, (max(5.5, 1.5 + 0.24 * len(changes) / len(cells)), 4.2)) as panels:
        for (model, set_name), (panel,) in zip(cells, panels, strict=True):
            rows = [row for row in changes if (row["Model"], row["Set"]) == (model, set_name)]
            places = np.arange(len(rows))
            panel.bar(places - 0.2, [row["ΔTP"] for row in rows], 0.4, color=_BLUE, label="True positives")
            panel.bar(places + 0.2, [row["ΔFP"] for row in rows], 0.4, color=_RED, label="False positives")
            panel.set_xticks(places, [row["Tag"] for row in rows], rotation=90, fontsize=8)
            panel.axhline(0, color="black", linewidth=0.8)
            panel.set(
                title=f"{model} on {set_name}", xlabel="The datastore's tag", ylabel="Change in edits of that tag"
            )
            panel.margins(x=0.01)
            panel.yaxis.set_major_locator(MaxNLocator(integer=True))


def draw_word_types(plan: Plan, name: str, stem: Path) -> None:
    """Hotate, Kaneko and Komachi's Figure 2."""
    spec = plan.study.experiments[name]
    styles = {
        "references": ("*-", "black"),
        "plain": ("o-", _BLUE),
        "global": ("s-", _RED),
        "local": ("^-", _GREEN),
        "local-tuned": ("v:", _PINK),
    }
    with _figure(stem, len(spec.models), len(spec.sets), (4.8, 3.6)) as panels:
        for cell, panel in zip(cells_of(plan, name).values(), panels.flat, strict=True):
            for search, curve in cell.record["word_types"].items():
                style, colour = styles[search]
                panel.plot(range(1, len(curve) + 1), curve, style, color=colour, label=search, ms=4)
            panel.axhline(cell.record["word_types"]["references"][-1], color="black", linestyle="--", linewidth=0.8)
            labels = {"xlabel": "The first n candidates or references", "ylabel": "Word types per sentence"}
            panel.set(title=f"{cell.model} on {cell.set}", **labels)
            panel.xaxis.set_major_locator(MaxNLocator(integer=True))


def draw_precision_recall(plan: Plan, name: str, stem: Path) -> None:
    """A line runs along the last key of a method's grid."""
    spec = plan.study.experiments[name]
    assert isinstance(spec, PrecisionRecall)
    with _figure(stem, len(spec.models), len(spec.sets), (5.2, 4.2)) as panels:
        for cell, panel in zip(cells_of(plan, name).values(), panels.flat, strict=True):
            summaries = {system: cell.statistics(system, "errant").summary() for system in cell.systems}
            points = {system: (summary["recall"], summary["precision"]) for system, summary in summaries.items()}
            styles = zip(cycle((_BLUE, _RED, _GREEN, _PINK, _ORANGE, _SKY)), cycle("os^vD"))
            for (method, grid), (colour, marker) in zip(spec.methods.items(), styles, strict=False):
                for number, line in enumerate(chunks(spec.systems_of(method), len([*grid.values()][-1]))):
                    recalls, precisions = zip(*(points[system.name] for system in line), strict=True)
                    panel.plot(recalls, precisions, marker=marker, color=colour, ms=4, label=None if number else method)
            panel.plot(*points[PLAIN], "*", color="black", ms=11, label=PLAIN)
            panel.set(title=f"{cell.model} on {cell.set}", xlabel="Recall (ERRANT)", ylabel="Precision (ERRANT)")


DRAWERS = {
    "lambda": draw_lambda,
    "targeted": draw_targeted,
    "diversity": draw_word_types,
    "precision-recall": draw_precision_recall,
}


@contextmanager
def _figure(stem: Path, rows: int, columns: int, panel_size: tuple[float, float], **sharing: Any) -> Iterator[Any]:
    figure = Figure(figsize=(panel_size[0] * columns, panel_size[1] * rows), layout="constrained")
    panels = figure.subplots(rows, columns, squeeze=False, **sharing)
    yield panels
    for panel in panels.flat:
        panel.set_visible(bool(panel.get_title()))
        panel.set_axisbelow(True)
        panel.grid(axis="y", alpha=0.3)
        if panel.get_title():
            panel.legend(fontsize=8)
    for path, suffix in zip(with_suffixes(stem, FIGURE_SUFFIXES), FIGURE_SUFFIXES, strict=True):
        with atomic_path(path) as scratch:  # with no date, an unchanged figure is an unchanged file
            figure.savefig(scratch, format=suffix, dpi=130, metadata={"CreationDate": None} if suffix == "pdf" else {})
