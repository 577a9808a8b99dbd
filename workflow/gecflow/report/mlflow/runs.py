"""What a study's MLflow runs hold: one for each system, one for each trained model, and one for the report."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gecflow.results.comparisons import Results, Score
from gecflow.results.materials.seeds import seed_of
from gecflow.results.records import read_record
from gecflow.study.plan.plan import Plan

_QUANTITIES = {"precision": "precision", "recall": "recall", "tp": "TP", "fp": "FP", "fn": "FN"}
_LONGEST_CURVE = 2000
# So that plain search has a value in the columns by which people sort and plot runs.
_WITHOUT_METHODS = {"datastore": "none", "lambda": 0.0, "search": "plain"}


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
        yield from _system_runs(plan.study.results(name))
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


def _system_runs(results: Results) -> Iterator[Run]:
    by_system: dict[tuple[str, str], list[Score]] = {}
    for result in results.scores:
        by_system.setdefault((result.model, result.system), []).append(result)
    parts = {(model, system): [*found[0].label.split(", "), model] for (model, system), found in by_system.items()}
    for (model, system), scores in by_system.items():
        run = Run(_run_name(parts[model, system], list(parts.values()), results.name), {"kind": "system"})
        run.params = {"experiment": results.name, "model": model, "system": system, "seed": results.study.seed}
        run.params |= _parameters(results, model, system)
        if "lambda" in run.params:
            run.metrics["lambda"] = run.params["lambda"]  # parameters are text, which sorts and plots badly
        for result in scores:
            cell = results.cell(model, result.set)
            seeds = [seed_of(results.study, one.name) for one in cell.runs]
            run.metrics |= _metrics(result, results.title(result.metric), seeds)
            if cell.is_model:
                run.metrics[f"{result.set} grid seconds"] = sum(one.costs["seconds"] for one in cell.runs)
            run.tags |= {"mlflow.source.git.commit": cell.runs[0].commit, "baseline": result.baseline}
            run.tags[f"{result.set} {result.metric} signature"] = result.signature
        yield run


def _run_name(parts: list[str], rivals: list[list[str]], experiment: str) -> str:
    """MLflow cuts long names off, so the parts that the fewest of the experiment's systems have come first."""
    by_rarity = sorted(parts, key=lambda part: sum(part in other for other in rivals))
    return f"{', '.join(by_rarity)} ({experiment})"


def _parameters(results: Results, model: str, system: str) -> dict[str, Any]:
    """Tuning may have chosen another value for each set and seed. Such a key is named once for each."""
    settings = {}
    for cell in (cell for cell in results.cells if cell.model == model):
        for run in cell.runs:
            place = cell.set if len(cell.runs) == 1 else f"{cell.set} seed {seed_of(results.study, run.name)}"
            own = run.systems[system]
            settings[place] = own.origin._asdict() if own.origin else _WITHOUT_METHODS | own.setting.effective()
    return {
        key if all(other.get(key) == value for other in settings.values()) else f"{place} {key}": value
        for place, setting in settings.items()
        for key, value in setting.items()
    }


def _metrics(result: Score, title: str, seeds: list[int]) -> dict[str, float]:
    # MLflow refuses other characters in a name, and a plug-in's title may have any.
    name = re.sub(r"[^\w .-]", "_", f"{result.set} {title}")
    values = {name: result.summary.get("score"), f"{name} delta": result.delta, f"{name} SD": result.spread}
    values |= {f"{name} p": result.p_value, f"{name} p Holm": result.p_holm}
    values |= {f"{name} seed {seed}": score for seed, score in zip(seeds, result.by_seed, strict=False)}
    values |= {f"{name.removesuffix(' F0.5')} {part}": result.summary.get(key) for key, part in _QUANTITIES.items()}
    return {key: value for key, value in values.items() if value is not None}
