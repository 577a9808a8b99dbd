"""Each kind of experiment's tables: a digest shaped like the paper's, every test in full, and the published figures."""

from collections.abc import Callable, Sequence
from typing import Any

from gecflow.metrics.bootstrap import stars
from gecflow.report.published import published_tables
from gecflow.report.results import METRIC_TITLES, Result, cells_of, read_results
from gecflow.report.table import PValue, Row, Starred, Table
from gecflow.study.experiments import NBEST_METRICS, PLAIN, Diversity, NewMethods, PrecisionRecall, Targeted, Tune
from gecflow.study.plan import Plan
from gecflow.study.records import read_record

_TITLES = {
    "main": "kNN-GEC against the plain model",
    "lambda": "The effect of λ",
    "targeted": "Datastores of one error type",
    "targeted-mix": "An authentic datastore joined with targeted ones",
    "finetune-vs-knn": "Fine-tuning on data against retrieving from it",
    "example-match": "How well examples explain edits, in % of all edits",
    "models": "Each model against the first",
    "diversity": "Plain, global and local beam search",
    "tune": "Settings tried on dev",
    "precision-recall": "Each method over its grid",
    "new-methods": "Other methods against the plain model and kNN-GEC",
}
_COUNTS = {"precision": "P", "recall": "R", "tp": "TP", "fp": "FP", "fn": "FN"}


def experiment_tables(plan: Plan, name: str) -> list[Table]:
    spec, results = plan.study.experiments[name], read_results(plan, name)
    title, tables = _TITLES[spec.kind], []
    if spec.kind in ("main", "finetune-vs-knn", "models", "new-methods"):
        tables.append(_digest(title, results, ["Model", "System"], lambda r: f"{r.set} {METRIC_TITLES[r.metric]}"))
    elif spec.kind == "example-match":
        tables.append(_digest(title, results, ["Model", "Set", "System"], lambda r: METRIC_TITLES[r.metric]))
        tables[0].note += " An edit without an example counts as a miss."
    elif isinstance(spec, Diversity):
        tables += _diversity(plan, name, title, results)
    elif isinstance(spec, Targeted):
        tables.append(_targeted(plan, name, spec, title))
    elif isinstance(spec, Tune | PrecisionRecall) and any(plan.study.sets[s].role == "dev" for s in spec.sets):
        tables.append(_choices(plan, name, "Settings chosen on dev"))
    if isinstance(spec, NewMethods) and spec.datastore:
        tables[0].note += " The best new method is tested against kNN-GEC, and the others against the plain model."
    if spec.tuner:
        tables.append(_choices(plan, spec.tuner, "What was tuned on dev", spec.models))
        if any(plan.study.sets[set_name].role == "dev" for set_name in spec.sets):
            tables[-1].note += " On the dev set that chose them, their scores are optimistic."
    digest, extras = tables[:1], tables[1:]
    details = _details(plan, "Every score and test" if tables else title, results)
    return (
        [*digest, *published_tables(spec.kind), *extras, details] if tables else [details, *published_tables(spec.kind)]
    )


def targeted_changes(plan: Plan, name: str) -> list[Row]:
    """For each tag, its true and false positives with its own store, against the plain model's."""
    rows = []
    for cell in cells_of(plan, name).values():
        plain = cell.statistics(PLAIN, "errant")
        for system, facts in cell.systems.items():
            if system != PLAIN:
                tag = facts["label"]
                before, after = (found.for_tags(tag).summary() for found in (plain, cell.statistics(system, "errant")))
                counts = {"Plain TP": before["tp"], "Plain FP": before["fp"]}
                changes = {"ΔTP": after["tp"] - before["tp"], "ΔFP": after["fp"] - before["fp"]}
                rows.append({"Model": cell.model, "Set": cell.set, "Tag": tag, **counts, **changes})
    return rows


def _identity(result: Result) -> Row:
    return {"Model": result.model, "Set": result.set, "System": result.label}


def _digest(title: str, results: Sequence[Result], keys: list[str], column: Callable[[Result], str]) -> Table:
    rows: dict[tuple[Any, ...], Row] = {}
    for result in results:
        identity = {key: _identity(result)[key] for key in keys}
        score = result.summary.get("score")
        cell = score if score is None or result.p_value is None else Starred(score, stars(result.p_value))
        rows.setdefault(tuple(identity.values()), identity)[column(result)] = cell
    note = "One, two and three stars: p < 0.05, 0.01 and 0.001 against the row's baseline, before Holm's adjustment."
    if any(result.signature is None for result in results):
        note += " A set without public gold shows the score entered in the config, if any, and has no test."
    return Table(title, list(rows.values()), note, in_csv=False)


def _details(plan: Plan, title: str, results: Sequence[Result]) -> Table:
    rows = []
    for result in results:
        row = _identity(result) | {"Metric": METRIC_TITLES[result.metric], "Score": result.summary.get("score")}
        if any("tp" in other.summary for other in results):
            row |= {column: result.summary.get(quantity) for quantity, column in _COUNTS.items()}
        if result.ci and result.p_value and result.p_holm:
            row |= {"Against": result.baseline, "Δ": result.delta, "Δ low": result.ci[0], "Δ high": result.ci[1]}
            row |= {"p": PValue(result.p_value), "p (Holm)": PValue(result.p_holm), "Stars": stars(result.p_value)}
        rows.append(row)
    study = plan.study
    method = f"Paired bootstrap, {study.resamples:,} resamples, seed {study.seed}. Δ low to Δ high is the 95% interval."
    return Table(title, rows, f"{method} Holm's adjustment takes this table as one family.")


def _targeted(plan: Plan, name: str, spec: Targeted, title: str) -> Table:
    record = read_record(plan.layout.record("targeted", spec.datastore))
    lacking = [f"{tag} ({count})" for tag, count in record["pairs"].items() if count < record["per_tag"]]
    note = f"Counts are for the store's own tag, with {record['per_tag']:,} pairs a store."
    note += f" Too few pairs: {', '.join(lacking)}." if lacking else " Every tag had enough pairs."
    return Table(title, targeted_changes(plan, name), note)


def _choices(plan: Plan, tuner: str, title: str, models: Sequence[str] | None = None) -> Table:
    rows = [
        {"Model": cell.model, "Set": cell.set, "Chosen": cell.systems[choice["system"]]["label"]}
        for cell in cells_of(plan, tuner).values()
        if models is None or cell.model in models
        for choice in cell.record.get("chosen", [])
    ]
    order = ", from the best method down" if isinstance(plan.study.experiments[tuner], PrecisionRecall) else ""
    return Table(title, rows, f"The best of the experiment {tuner}{order}.", in_csv=False)


def _diversity(plan: Plan, name: str, title: str, results: Sequence[Result]) -> list[Table]:
    def column(result: Result) -> str:
        return METRIC_TITLES[result.metric] if result.metric in NBEST_METRICS else "G-score"

    digest = _digest(title, results, ["Model", "Set", "System"], column)
    digest.note += " The G-score is the set's first metric, for the best output. Lists hold distinct sentences."
    lengths = {
        (cell.model, cell.set, system["label"]): system["mean_candidates"]
        for cell in cells_of(plan, name).values()
        for system in cell.systems.values()
    }
    for row in digest.rows:
        row["List length"] = lengths[row["Model"], row["Set"], row["System"]]
    gates = []
    for model, dev in dict.fromkeys((model, plan.study.dev_of(set_name)) for model, set_name in plan.cells(name)):
        if dev:
            gate = read_record(plan.layout.record("gates", model, dev))
            means = {"Mean α, kept": gate["alpha_kept"], "Mean α, edited": gate["alpha_edited"]}
            gates.append({"Model": model, "Set": dev, "AUC": PValue(gate["auc"]), **means})
    note = "How well α tells kept target tokens from edited ones. At 0.5 local search would be plain search."
    return [digest, Table("The copy gate on dev", gates, note, in_csv=False)] if gates else [digest]
