"""What a study's MLflow runs hold: one for each system, one for each trained model, and one for the report."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gecflow.decoding.setting import Setting
from gecflow.report.results import METRIC_TITLES, Result, cells_of, read_results
from gecflow.study.plan import Plan
from gecflow.study.records import read_record

_QUANTITIES = {"precision": "precision", "recall": "recall", "tp": "TP", "fp": "FP", "fn": "FN"}
_LONGEST_CURVE = 2000


@dataclass
class Run:
    name: str
    tags: dict[str, Any]
    params: dict[str, Any] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    curves: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
    # By the folder that they go to.
    artifacts: dict[str, list[Path]] = field(default_factory=dict)


def study_runs(plan: Plan) -> Iterator[Run]:
    for name in plan.used_models():
        if plan.study.models[name].data:
            yield _training_run(plan, name)
    for name in plan.study.experiments:
        yield from _system_runs(plan, name)
    quoting = [plan.layout.page, *plan.quoting_files()]
    artifacts = {"tables": plan.table_files(), "figures": plan.figure_files(), "report": quoting}
    present = {folder: [path for path in paths if path.is_file()] for folder, paths in artifacts.items()}
    yield Run("report: tables and figures", {"kind": "report"}, {"seed": plan.study.seed}, artifacts=present)


def _training_run(plan: Plan, name: str) -> Run:
    record = read_record(plan.layout.record("models", name))
    params = {"model": name, "data": plan.study.models[name].data, **record["recipe"]}
    params |= {key: record[key] for key in ("base", "prefix", "seed", "bfloat16")}
    steps = record.get("loss_steps") or range(1, len(record["loss"]) + 1)
    curve = list(zip(steps, record["loss"], strict=True))[:: 1 + len(record["loss"]) // _LONGEST_CURVE]
    tags = {"kind": "training", "mlflow.source.git.commit": record["commit"]}
    return Run(f"training: {name}", tags, params, {"training seconds": record["seconds"]}, {"loss": curve})


def _system_runs(plan: Plan, experiment: str) -> Iterator[Run]:
    cells, runs = cells_of(plan, experiment), dict[tuple[str, str], list[Result]]()
    for result in read_results(plan, experiment):
        runs.setdefault((result.model, result.system), []).append(result)
    for (model, system), results in runs.items():
        run = Run(f"{experiment}: {model}, {results[0].label}", {"kind": "system"})
        run.params = {"experiment": experiment, "model": model, "system": system, "seed": plan.study.seed}
        settings = {result.set: _effective(result.setting) for result in results}
        for set_name, setting in settings.items():
            # Tuning may have chosen another value for each set.
            is_shared = {key: all(other.get(key) == setting[key] for other in settings.values()) for key in setting}
            run.params |= {key if is_shared[key] else f"{set_name} {key}": value for key, value in setting.items()}
        if "lambda" in run.params:
            run.metrics["lambda"] = run.params["lambda"]  # parameters are text, which sorts and plots badly
        for result in results:
            record = cells[model, result.set].record
            run.metrics |= _metrics(result) | {f"{result.set} grid seconds": record["costs"]["seconds"]}
            run.tags |= {"mlflow.source.git.commit": record["commit"], "baseline": result.baseline}
            run.tags[f"{result.set} {result.metric} signature"] = result.signature
        yield run


def _effective(setting: dict[str, Any]) -> dict[str, Any]:
    """The values that had an effect."""
    shown = {key: setting[key] for key in ("beam", "nbest", "length_penalty", "search")}
    shown |= {"datastore": "none", "lambda": 0.0}
    if setting["datastore"]:
        shown |= {key: setting[key] for key in ("datastore", "lambda", "k", "temperature")}
    parsed = Setting.model_validate(setting)
    if parsed.uses_actions:
        shown |= {"retrieval": parsed.retrieval, "edit_weight": parsed.edit_weight}
    shown |= parsed.model_dump(include={"lambda_by", "keep_bias", "vote", "spell"}, exclude_defaults=True)
    if setting["search"] != "plain":
        shown["strength"] = parsed.search_strength
    return shown | ({"beta": setting["beta"]} if setting["search"] == "local" else {})


def _metrics(result: Result) -> dict[str, float]:
    name = f"{result.set} {METRIC_TITLES[result.metric]}"
    values = {name: result.summary.get("score"), f"{name} delta": result.delta}
    values |= {f"{name} p": result.p_value, f"{name} p Holm": result.p_holm}
    values |= {f"{name.removesuffix(' F0.5')} {title}": result.summary.get(key) for key, title in _QUANTITIES.items()}
    return {key: value for key, value in values.items() if value is not None}
