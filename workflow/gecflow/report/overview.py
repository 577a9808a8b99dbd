"""The job that writes what covers a whole study: its own tables, its results page, and DVC's metrics and plots."""

import csv
import io
import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from gecflow.experiments.papers.published import published_tables
from gecflow.experiments.shared import RERANKING_CAVEAT
from gecflow.files import write_text
from gecflow.report.summary import write_summary
from gecflow.report.verdicts import claim_tables
from gecflow.results.cells import Cell
from gecflow.results.claims import Evidence
from gecflow.results.layout import Layout
from gecflow.results.materials.seeds import owner_of
from gecflow.results.records import DatasetRecord, StoreRecord
from gecflow.results.systems import PLAIN, changed
from gecflow.results.table import Row, Table, write_tables
from gecflow.study.config.schema import Study
from gecflow.study.plan.plan import Plan


def write_overview(plan: Plan) -> None:
    evidence = plan.study.evidence()
    overview = overview_tables(plan, evidence)
    for name, tables in overview.items():
        write_tables(plan.layout.table(name), tables)
    write_summary(plan, overview["claims"][0], evidence)
    write_dvc_files(plan.study, evidence)


def overview_tables(plan: Plan, evidence: Evidence) -> dict[str, list[Table]]:
    tables = {
        "data-use": [data_use(plan)],
        "datastore-sizes": [datastore_sizes(plan, evidence)],
        "claims": claim_tables(plan.study, evidence),
    }
    return {name: [*own, *(published_tables(name) if plan.study.papers else [])] for name, own in tables.items()}


def data_use(plan: Plan) -> Table:
    rows, leaks = [], []
    for name in plan.used_datasets():
        record, spec = DatasetRecord.read(plan.layout.record("datasets", name)), plan.study.datasets[name]
        corpora = ", ".join(part.corpus for part in spec.corpora)
        row: Row = {"Dataset": name, "From": corpora if spec.make == "read" else f"{corpora} ({spec.make})"}
        row |= {"Pairs": record.pairs, "Changed": record.changed, "Dropped": sum(record.leaks.values())}
        row |= {
            title: count
            for title, count in [("Rows skipped", record.skipped), ("Not aligned", record.unaligned)]
            if count
        }
        rows.append(row | {owner_of(run): ", ".join(_uses(plan, run, name)) for run in plan.used_models()})
        leaks += [f"{count} of {name} in {set_name}" for set_name, count in record.leaks.items()]
    note = "Dropped pairs had a side that equals a dev or test sentence or reference, whatever the case and punctuation"
    return Table("Data use", rows, f"{note}: {'; '.join(leaks) or 'there were none'}.")


def _uses(plan: Plan, model: str, dataset: str) -> list[str]:
    spec = plan.study.models[model]
    uses = ["fine-tuning" if spec.base or spec.continues else "training"] if spec.data == dataset else []
    while spec.continues:
        spec = plan.study.models[spec.continues]
        uses += ["pre-training"] if spec.data == dataset else []
    experiments = [name for name, one in plan.study.experiments.items() if owner_of(model) in one.models]
    uses += ["examples"] * any(dataset in plan.datasets_read(name, owner_of(model)) for name in experiments)
    fits = (fit for name in experiments for fit in plan.fits(name, owner_of(model)))
    uses += ["fitting"] * any(fit.method.fit_on == dataset for fit in fits)
    stores = [store for owner, store in plan.used_datastores() if owner == model]
    return uses + (["datastore"] if any(dataset in plan.study.store_datasets(store) for store in stores) else [])


def datastore_sizes(plan: Plan, evidence: Evidence) -> Table:
    costs = {model: defaultdict[str, float](float) for model in plan.study.models}
    for name, spec in plan.study.experiments.items():
        cells = [] if spec.kind == "tune" else evidence.results[name].cells
        for run in (run for cell in cells for run in cell.runs):
            for key, amount in run.costs.items():
                costs[run.name]["/".join(key.split("/")[:2])] += amount  # a tag's store counts for its family
    rows = []
    for model, store in plan.used_datastores():
        record, cost = StoreRecord.read(plan.layout.record("datastores", model, store)), costs[model]
        row: Row = {"Model": model, "Datastore": store, "Sentences": record.pairs, "Entries": record.entries}
        row |= {"Bytes": record.bytes, "Index": record.index, "Build, s": record.seconds}
        if queries := cost[f"queries/{store}"]:
            searching = sum(seconds for key, seconds in cost.items() if key.startswith("search_seconds/"))
            search, step = cost[f"search_seconds/{store}"] / queries, (cost["seconds"] - searching) / cost["rows"]
            row |= {"Search, ms": 1000 * search, "Step cost, × plain": 1 + search / step}
        rows.append(row)
    note = (
        "Bytes are the keys, or their index, and the values. Search is the time for one prefix, and step cost relates "
        "it to the rest of a decoding step. Both were clocked during the study's own jobs, so they vary with the load."
    )
    return Table("Datastore sizes and costs", rows, note + RERANKING_CAVEAT)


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
