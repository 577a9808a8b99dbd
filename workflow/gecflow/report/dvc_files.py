"""The two files that DVC compares between commits: the headline scores, and the score against λ."""

import csv
import io
import json
from collections.abc import Iterator
from typing import Any

from gecflow.files import write_text
from gecflow.results.cells import Cell
from gecflow.results.claims import Evidence
from gecflow.results.layout import Layout
from gecflow.results.systems import PLAIN, changed
from gecflow.study.config.schema import Study


def write_dvc_files(study: Study, evidence: Evidence) -> None:
    layout = Layout(study.name)
    write_text(layout.dvc_metrics, json.dumps(_scores(study, evidence), indent=1) + "\n")
    cells = [cell for results in evidence.results.values() for cell in results.cells if cell.is_model and cell.metrics]
    points = {tuple(place): score for cell in reversed(cells) for *place, score in _lambda_points(evidence, cell)}
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["model", "set", "datastore", "metric", "lambda", "score"])
    writer.writerows([*place, round(score, 4)] for place, score in sorted(points.items()))
    write_text(layout.dvc_plots, text.getvalue())


def _scores(study: Study, evidence: Evidence) -> dict[str, dict[str, float]]:
    """By set and first metric, and then by system. Sweeps count only in a study that has nothing else."""
    everything = list(evidence.results.values())
    scores: dict[str, dict[str, float]] = {}
    for results in [one for one in everything if not study.experiments[one.name].is_sweep] or everything:
        for cell in (cell for cell in results.cells if cell.metrics):
            found = scores.setdefault(f"{cell.set}/{cell.metrics[0]}", {})
            for system in cell.systems:
                found[f"{results.name}/{cell.model}/{system}"] = round(cell.score(system), 4)
    return scores


def _lambda_points(evidence: Evidence, cell: Cell) -> Iterator[tuple[Any, ...]]:
    """The systems that differ from plain search in store and λ alone, with plain search as λ = 0."""
    if PLAIN not in cell.systems:
        return
    plain = cell.systems[PLAIN].setting
    for name, system in cell.systems.items():
        store, share = system.setting.datastore, system.setting.lambda_
        if store in evidence.study.datastores and system.setting == changed(
            plain, datastore=store, **{"lambda": share}
        ):
            yield cell.model, cell.set, store, cell.metrics[0], 0.0, cell.score(PLAIN)
            yield cell.model, cell.set, store, cell.metrics[0], share, cell.score(name)
