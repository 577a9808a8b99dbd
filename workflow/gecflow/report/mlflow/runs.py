"""What a study's MLflow runs hold: one for each system, one for each trained model, and one for the report."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean
from typing import Any

from gecflow.results.cells import Cell
from gecflow.results.comparisons import Results, Score
from gecflow.results.materials.materials import Materials
from gecflow.results.materials.seeds import owner_of, runs_of, seed_of
from gecflow.results.records import read_record
from gecflow.study.plan.plan import Plan

_QUANTITIES = {"precision": "precision", "recall": "recall", "tp": "TP", "fp": "FP", "fn": "FN"}
_LONGEST_CURVE = 2000
_LONGEST_NAME = 250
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
    for results in map(plan.study.results, plan.study.experiments):
        by_system: dict[tuple[str, str], list[Score]] = {}
        for score in results.scores:
            by_system.setdefault((score.model, score.system), []).append(score)
        yield from (_system_run(results, scores) for scores in by_system.values())
    quoting = [plan.layout.page, *plan.quoting_files()]
    artifacts = {"tables": plan.table_files(), "figures": plan.figure_files(), "report": quoting}
    filled = {folder: list(filter(_has_content, paths)) for folder, paths in artifacts.items()}
    yield Run("report: tables and figures", {"kind": "report"}, artifacts=filled)


def _has_content(path: Path) -> bool:
    """An experiment that has nothing to quote leaves blank files."""
    return path.is_file() and bool(path.read_bytes().strip())


def _training_run(plan: Plan, name: str) -> Run:
    study, model, record = plan.study, owner_of(name), read_record(plan.layout.record("models", name))
    params = {"model": model, "data": study.models[name].data, **record["recipe"]}
    params |= {key: record[key] for key in ("base", "prefix", "seed", "bfloat16")}
    steps = record.get("loss_steps") or range(1, len(record["loss"]) + 1)
    curve = list(zip(steps, record["loss"], strict=True))[:: 1 + len(record["loss"]) // _LONGEST_CURVE]
    tags = {"kind": "training", "mlflow.source.git.commit": record["commit"]}
    seed = f", seed {seed_of(study, name)}" if len(runs_of(study, model)) > 1 else ""
    title = f"training: {study.labels.get(model, model)}{seed}"
    return Run(title, tags, params, {"training seconds": record["seconds"]}, {"loss": curve})


def _system_run(results: Results, scores: list[Score]) -> Run:
    """`scores` are one system's, on every set and by every metric."""
    model, system = scores[0].model, scores[0].system
    cells = [cell for cell in results.cells if cell.model == model and system in cell.systems]
    tags = {"kind": "system", "baseline": scores[0].baseline, "mlflow.source.git.commit": cells[0].runs[0].commit}
    tags |= {f"{score.set} {score.metric} signature": score.signature for score in scores}
    params = {"experiment": results.name, "model": model, "system": system} | _parameters(results.study, cells, system)
    metrics = _axes(results.study, cells, system) if cells[0].is_model else {}
    for score in scores:
        metrics |= _metrics(results, score)
    return Run(f"{scores[0].name} ({results.name})", tags, params, metrics)


def _parameters(study: Materials, cells: list[Cell], system: str) -> dict[str, Any]:
    """Tuning may have chosen another value for each set and seed. Such a key is named once for each."""
    settings = {}
    for cell in cells:
        seeds = [seed_of(study, run.name) for run in cell.runs]
        averaged = {"seeds": ", ".join(map(str, seeds))} if cell.is_model or len(seeds) > 1 else {}
        for run, seed in zip(cell.runs, seeds, strict=True):
            own = run.systems[system]
            keys = own.origin._asdict() if own.origin else _WITHOUT_METHODS | own.setting.effective()
            settings[cell.set if len(seeds) == 1 else f"{cell.set} seed {seed}"] = averaged | keys
    return {
        key if all(other.get(key) == value for other in settings.values()) else f"{place} {key}": value
        for place, setting in settings.items()
        for key, value in setting.items()
    }


def _axes(study: Materials, cells: list[Cell], system: str) -> dict[str, float]:
    """What scores are charted against. As parameters they would be text, which MLflow sorts and plots badly."""
    settings = {cell.set: [run.setting(system) for run in cell.runs] for cell in cells}
    shares = {name: mean(one.effective().get("lambda", 0.0) for one in own) for name, own in settings.items()}
    axes = {"lambda": mean(shares.values())} | {f"{name} lambda": share for name, share in shares.items()}
    axes |= {f"{cell.set} grid seconds": sum(run.costs["seconds"] for run in cell.runs) for cell in cells}
    store, *others = {setting.datastore for own in settings.values() for setting in own}
    if others:  # tuning chose among stores, so there is no one size
        return axes
    if store is None:
        return axes | {"datastore pairs": 0, "datastore entries": 0}
    if store not in study.datastores:  # one tag's store has no record of its own
        return axes | {"datastore pairs": study.datastores[store.partition("/")[0]].per_tag or 0}
    record = cells[0].store_record(system)
    return axes | {"datastore pairs": record.pairs, "datastore entries": record.entries}


def _metrics(results: Results, score: Score) -> dict[str, float]:
    cell, name = results.cell(score.model, score.set), f"{score.set} {results.title(score.metric)}"
    values = {name: score.summary.get("score"), f"{name} SD": score.spread}
    seeds = [seed_of(results.study, run.name) for run in cell.runs]
    values |= {f"{name} seed {seed}": value for seed, value in zip(seeds, score.by_seed, strict=False)}
    values |= {f"{name.removesuffix(' F0.5')} {part}": score.summary.get(key) for key, part in _QUANTITIES.items()}
    if score.ci and (baseline := results.baseline_of(cell, score.system)):
        # The same model is left out, so that all models' gains over their own plain search share a column.
        rival = cell.label(baseline.system) if baseline.cell is cell else baseline.name
        test = {"delta": score.delta, "delta low": score.ci[0], "delta high": score.ci[1]}
        test |= {"p": score.p_value, "p Holm": score.p_holm}
        values |= {f"{name} {part} vs {rival}": value for part, value in test.items()}
    return {_metric_name(key): value for key, value in values.items() if value is not None}


def _metric_name(text: str) -> str:
    """MLflow refuses other characters and longer names, and a user's label or a plug-in's title may have any."""
    return " ".join(re.findall(r"[\w.-]+", text))[:_LONGEST_NAME]
