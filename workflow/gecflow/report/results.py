"""An experiment's scores, each tested against its baseline by paired bootstrap."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from statistics import stdev
from typing import Any, NamedTuple

from gecflow.errors import GecflowError
from gecflow.files import sha256_of
from gecflow.metrics.bootstrap import Comparison, check_paired, holm
from gecflow.metrics.formulas import Values
from gecflow.metrics.scorer import METRICS
from gecflow.report.cells import Cell
from gecflow.report.cells import cells_of as cells_of
from gecflow.results.records import read_record, write_record
from gecflow.study.experiments import PLAIN
from gecflow.study.plan.plan import Plan


@dataclass(frozen=True)
class Result:
    """One system's score under one metric on one set."""

    model: str
    set: str
    system: str
    label: str
    setting: dict[str, Any]
    metric: str
    # As `Cell.summary`. For a set without gold: the score entered in the config, or nothing.
    summary: dict[str, Any]
    signature: str | None = None
    baseline: str | None = None
    delta: float | None = None
    ci: tuple[float, float] | None = None
    p_value: float | None = None
    p_holm: float | None = None
    # Each seed's score, where there are several.
    by_seed: list[float] = field(default_factory=list)

    @property
    def spread(self) -> float | None:
        """The sample standard deviation over seeds."""
        return stdev(self.by_seed) if self.by_seed else None


class Baseline(NamedTuple):
    cell: Cell
    system: str

    def label_from(self, other: Cell) -> str:
        """The model's name is left out where it is the same."""
        return self.cell.label(self.system) if other is self.cell else self.cell.full_label(self.system)


class Results:
    """All that an experiment's tables and figures are made from."""

    def __init__(self, plan: Plan, name: str) -> None:
        self.plan, self.study, self.name, self.spec = plan, plan.study, name, plan.study.experiments[name]
        self._cells = cells_of(plan, name)
        self.cells = list(self._cells.values())

    @cached_property
    def scores(self) -> list[Result]:
        """As stored, if that is current. The first release's rules do not wait for it before they make the overview."""
        with suppress(GecflowError):
            record = read_record(self.plan.layout.record("comparisons", self.name))
            if record.get("inputs") == self.digest:
                return [Result(**fields) for fields in record["results"]]
        return _adjusted(list(_compare(self)))

    @property
    def digest(self) -> str:
        """Of all that decides `scores`."""
        layout, name = self.plan.layout, self.name
        files = [sha256_of(layout.statistics(name, *cell)) for cell in self.plan.cells(name)]
        decisive = [self.plan.compare_signature(name), files, [cell.systems for cell in self.cells]]
        return sha256(json.dumps(decisive).encode()).hexdigest()

    def main_scores(self, sets: Sequence[str]) -> list[Result]:
        """Each system's first metric on these sets, set by set."""
        scored = (result for name in sets for result in self.scores if result.set == name and result.summary)
        return [result for result in scored if self.cell(result.model, result.set).metrics[:1] in ([], [result.metric])]

    def cell(self, model: str, set_name: str) -> Cell:
        return self._cells[model, set_name]

    def title(self, metric: str) -> str:
        return self.spec.analysed_metrics.get(metric) or METRICS[metric].title

    def baseline_of(self, cell: Cell, system: str) -> Baseline | None:
        """The experiment's `baseline`; or else the one that the kind gave; or, for an outside system, the first."""
        if self.spec.baseline:
            model, _, name = self.spec.baseline.partition("/")
            baseline = Baseline(self.cell(model, cell.set), name or PLAIN)
        elif cell.is_model:
            if not (given := cell.systems[system]["baseline"]):
                return None
            model, name = given
            baseline = Baseline(self.cell(model, cell.set), name)
        else:
            first = next(other for other in self.cells if other.set == cell.set)
            baseline = Baseline(first, next(iter(first.systems)))
        return None if baseline == (cell, system) else baseline


def tested(difference: Values) -> Comparison:
    """The interval and p-value of any arithmetic on `Cell.measure`'s arrays."""
    return Comparison.from_resamples(difference[0], difference[1:])


def compare_experiment(plan: Plan, experiment: str) -> None:
    results = Results(plan, experiment)
    scores = _adjusted(list(_compare(results)))
    rows = [{key: value for key, value in asdict(result).items() if value != []} for result in scores]
    path, study = plan.layout.record("comparisons", experiment), plan.study
    write_record(path, resamples=study.resamples, seed=study.seed, inputs=results.digest, results=rows)


def read_results(plan: Plan, experiment: str) -> list[Result]:
    return [Result(**fields) for fields in read_record(plan.layout.record("comparisons", experiment))["results"]]


def _adjusted(results: list[Result]) -> list[Result]:
    """An experiment's comparisons are one family for Holm's adjustment."""
    adjusted = iter(holm([result.p_value for result in results if result.p_value is not None]))
    return [result if result.p_value is None else replace(result, p_holm=next(adjusted)) for result in results]


def _compare(results: Results) -> Iterator[Result]:
    for cell in results.cells:
        for name, system in cell.systems.items():
            identity = cell.model, cell.set, name, system["label"], system["setting"]
            if not cell.metrics:
                spec = results.study.sets[cell.set]
                entered = spec.scores.get(cell.model, {}).get(name)
                yield Result(*identity, spec.metrics[0], {} if entered is None else {"score": entered})
            for metric in cell.metrics:
                runs = cell.by_seed(name, metric)
                by_seed = [run.summary()["score"] for run in runs] if len(runs) > 1 else []
                result = Result(*identity, metric, cell.summary(name, metric), runs[0].signature, by_seed=by_seed)
                if baseline := results.baseline_of(cell, name):
                    check_paired(baseline.cell.statistics(baseline.system, metric), runs[0])
                    test = tested(cell.measure(name, metric) - baseline.cell.measure(baseline.system, metric))
                    result = replace(result, baseline=baseline.label_from(cell), **vars(test))
                yield result
