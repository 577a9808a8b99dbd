"""An experiment's scores, each tested against its baseline by paired bootstrap."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from gecflow.metrics.bootstrap import holm, paired_bootstrap
from gecflow.metrics.statistics import Statistics, load_statistics
from gecflow.study.plan import Plan
from gecflow.study.records import read_record, write_record

METRIC_TITLES = {
    "m2": "M2 F0.5",
    "errant": "ERRANT F0.5",
    "gleu": "GLEU",
    "coverage": "C-score",
    "df": "DF score",
    "word-types": "Word types",
    "has-example": "Has an example",
    "same-edit": "Same edit",
    "same-tag": "Same tag",
}


@dataclass(frozen=True)
class Result:
    model: str
    set: str
    system: str
    label: str
    setting: dict[str, Any]
    metric: str
    # As `Statistics.summary`. For a set without gold: the score entered in the config, or nothing.
    summary: dict[str, Any]
    signature: str | None = None
    baseline: str | None = None
    delta: float | None = None
    ci: tuple[float, float] | None = None
    p_value: float | None = None
    p_holm: float | None = None


class Cell:
    """What one model left of one experiment on one set."""

    def __init__(self, plan: Plan, experiment: str, model: str, set_name: str) -> None:
        self.model, self.set, self._path = model, set_name, plan.layout.statistics(experiment, model, set_name)
        self.record = read_record(plan.layout.record("decoded", experiment, model, set_name))
        self.systems: dict[str, dict[str, Any]] = self.record["systems"]

    @cached_property
    def _statistics(self) -> dict[str, Statistics]:
        return load_statistics(self._path)

    def statistics(self, system: str, metric: str) -> Statistics:
        return self._statistics[f"{system}/{metric}"]


def cells_of(plan: Plan, experiment: str) -> dict[tuple[str, str], Cell]:
    return {names: Cell(plan, experiment, *names) for names in plan.cells(experiment)}


def compare_experiment(plan: Plan, experiment: str) -> None:
    """The experiment's comparisons are one family for Holm's adjustment."""
    results = list(_results(plan, experiment))
    adjusted = iter(holm([result.p_value for result in results if result.p_value is not None]))
    results = [result if result.p_value is None else replace(result, p_holm=next(adjusted)) for result in results]
    facts = {"resamples": plan.study.resamples, "seed": plan.study.seed, "results": list(map(asdict, results))}
    write_record(plan.layout.record("comparisons", experiment), **facts)


def read_results(plan: Plan, experiment: str) -> list[Result]:
    return [Result(**fields) for fields in read_record(plan.layout.record("comparisons", experiment))["results"]]


def _results(plan: Plan, experiment: str) -> Iterator[Result]:
    study, cells = plan.study, cells_of(plan, experiment)
    for cell in cells.values():
        for name, system in cell.systems.items():
            identity = cell.model, cell.set, name, system["label"], system["setting"]
            if not cell.record["metrics"]:
                entered = study.sets[cell.set].scores.get(cell.model, {}).get(name)
                yield Result(*identity, study.sets[cell.set].metrics[0], {} if entered is None else {"score": entered})
            for metric in cell.record["metrics"]:
                statistics = cell.statistics(name, metric)
                result = Result(*identity, metric, statistics.summary(), statistics.signature)
                if system["baseline"]:
                    model, baseline = system["baseline"]
                    other = cells[model, cell.set]
                    test = paired_bootstrap(other.statistics(baseline, metric), statistics, study.resamples, study.seed)
                    label = other.systems[baseline]["label"]
                    result = replace(result, baseline=label if other is cell else f"{model}, {label}", **vars(test))
                yield result
