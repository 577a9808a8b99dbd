"""An experiment's scores, each tested against its baseline and adjusted by Holm's method."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from statistics import stdev
from typing import Any, NamedTuple

from gecflow.metrics.bootstrap import check_paired, holm, paired_bootstraps, resamples_for, stars
from gecflow.metrics.seeds import tested
from gecflow.metrics.statistics import Statistics
from gecflow.results.cells import Cell
from gecflow.results.layout import Layout
from gecflow.results.materials.materials import Materials
from gecflow.results.records import read_record, write_record
from gecflow.results.systems import PLAIN

# Stored numbers have so many decimals, since their last bits differ between machines.
_DECIMALS = 9
# The most resamples that a test is given beyond the study's own, in order to find its p-value exactly enough.
_MOST_FURTHER_RESAMPLES = 100_000
# As an experiment's `baseline`: the system with the best score on each set's dev set.
BEST = "best"
_NAMES = ("name", "baseline", "label")


@dataclass(frozen=True)
class Score:
    """One system's score under one metric on one set."""

    model: str
    set: str
    system: str
    metric: str
    # As `Cell.summary`. For a set without gold: the score entered in the config, or nothing.
    summary: dict[str, Any]
    signature: str | None = None
    delta: float | None = None
    ci: tuple[float, float] | None = None
    p_value: float | None = None
    p_holm: float | None = None
    # Each seed's score, where there are several.
    by_seed: list[float] = field(default_factory=list)
    # These are not stored: `Cell.name` of the system and of its baseline, and `Cell.label` of the system.
    name: str = ""
    baseline: str | None = None
    label: str = ""

    @property
    def stars(self) -> str:
        return "" if self.p_holm is None else stars(self.p_holm)

    @property
    def spread(self) -> float | None:
        """The sample standard deviation over seeds."""
        return stdev(self.by_seed) if self.by_seed else None


class Baseline(NamedTuple):
    cell: Cell
    system: str

    @property
    def name(self) -> str:
        return self.cell.name(self.system)


@dataclass
class Results:
    """All that an experiment's tables and figures are made from."""

    study: Materials
    name: str
    kind: str
    cells: list[Cell]  # model by model, and within each set by set
    baseline: str | None
    tuner: str | None

    @property
    def layout(self) -> Layout:
        return Layout(self.study.name)

    @property
    def sets(self) -> list[str]:
        return list(dict.fromkeys(cell.set for cell in self.cells))

    @cached_property
    def scores(self) -> list[Score]:
        """As `write_comparisons` stored them, under the names that the systems now have."""
        rows, known = read_record(self.layout.record("comparisons", self.name))["results"], fields(Score)
        return [self._named(Score(**{key.name: row[key.name] for key in known if key.name in row})) for row in rows]

    def _named(self, score: Score) -> Score:
        cell = self.cell(score.model, score.set)
        baseline = self.baseline_of(cell, score.system) if score.p_value is not None else None
        name, label = cell.name(score.system), cell.label(score.system)
        return replace(score, name=name, label=label, baseline=baseline.name if baseline else None)

    def main_scores(self, sets: Sequence[str]) -> list[Score]:
        """Each system's first metric on these sets, set by set."""
        scored = (result for name in sets for result in self.scores if result.set == name and result.summary)
        return [result for result in scored if self.cell(result.model, result.set).metrics[:1] in ([], [result.metric])]

    def cell(self, model: str, set_name: str) -> Cell:
        return next(cell for cell in self.cells if (cell.model, cell.set) == (model, set_name))

    def title(self, metric: str) -> str:
        return self.cells[0].title(metric)

    def systems_on(self, set_name: str) -> list[tuple[Cell, str]]:
        return [(cell, system) for cell in self.cells if cell.set == set_name for system in cell.systems]

    @property
    def has_best_as_baseline(self) -> bool:
        """A system that is itself called "best" has the first right to that word."""
        return self.baseline == BEST and all(cell.model != BEST for cell in self.cells)

    @cached_property
    def _best_on_dev(self) -> dict[str, Baseline]:
        """By set. Of equals the first wins."""
        winners = {}
        for name in self.sets:
            dev, system = max(self.systems_on(str(self.study.dev_of(name))), key=lambda one: one[0].merit(one[1]))
            winners[name] = Baseline(self.cell(dev.model, name), system)
        return winners

    def baseline_of(self, cell: Cell, system: str) -> Baseline | None:
        """The experiment's `baseline`; or else the one that the kind gave; or, for an outside system, the first."""
        if self.has_best_as_baseline:
            baseline = self._best_on_dev[cell.set]
        elif self.baseline:
            model, _, name = self.baseline.partition("/")
            baseline = Baseline(self.cell(model, cell.set), name or PLAIN)
        elif cell.is_model:
            own = cell.systems[system]
            if not own.baseline:
                return None
            baseline = Baseline(self.cell(own.baseline_model or cell.model, cell.set), own.baseline)
        else:
            first = next(other for other in self.cells if other.set == cell.set)
            baseline = Baseline(first, next(iter(first.systems)))
        return None if baseline == (cell, system) else baseline


def write_comparisons(results: Results) -> None:
    scores = _adjusted(_resolved(results, list(_compare(results))))
    rows = [
        {key: _rounded(value) for key, value in asdict(score).items() if value != [] and key not in _NAMES}
        for score in scores
    ]
    path, study = results.layout.record("comparisons", results.name), results.study
    write_record(path, resamples=study.resamples, seed=study.seed, results=rows)


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_rounded, value))
    # Adding zero turns -0.0 into 0.0.
    return round(value, _DECIMALS) + 0.0 if isinstance(value, float) else value


def _compare(results: Results) -> Iterator[Score]:
    for cell in results.cells:
        for name in cell.systems:
            identity = cell.model, cell.set, name
            if not cell.metrics:
                spec = results.study.sets[cell.set]
                entered = spec.scores.get(cell.model, {}).get(name)
                yield Score(*identity, spec.metrics[0], {} if entered is None else {"score": entered})
            for metric in cell.metrics:
                runs = cell.by_seed(name, metric)
                by_seed = [run.summary()["score"] for run in runs] if len(runs) > 1 else []
                score = Score(*identity, metric, cell.summary(name, metric), runs[0].signature, by_seed=by_seed)
                if baseline := results.baseline_of(cell, name):
                    check_paired(baseline.cell.statistics(baseline.system, metric), runs[0])
                    test = tested(cell.measure(name, metric) - baseline.cell.measure(baseline.system, metric))
                    score = replace(score, **vars(test))
                yield score


def _resolved(results: Results, scores: list[Score]) -> list[Score]:
    """Repeat with more resamples each bootstrap that gave the smallest p-value that it can.

    Holm's adjustment multiplies that value by the number of tests, and so would deny a clear difference its stars.
    """
    study, scores = results.study, list(scores)
    resamples = min(resamples_for(sum(score.p_value is not None for score in scores)), _MOST_FURTHER_RESAMPLES)
    repeats: dict[tuple[Baseline, str], dict[int, Statistics]] = {}  # by baseline and metric, and by place in `scores`
    for place, score in enumerate(scores):
        if resamples > study.resamples and score.p_value == 1 / (study.resamples + 1):
            cell = results.cell(score.model, score.set)
            baseline = results.baseline_of(cell, score.system)
            if baseline and len(cell.runs) == len(baseline.cell.runs) == 1:
                repeats.setdefault((baseline, score.metric), {})[place] = cell.statistics(score.system, score.metric)
    for (baseline, metric), systems in repeats.items():
        base = baseline.cell.statistics(baseline.system, metric)
        tests = paired_bootstraps(base, list(systems.values()), resamples, study.seed)
        for place, test in zip(systems, tests, strict=True):
            scores[place] = replace(scores[place], **vars(test))
    return scores


def _adjusted(scores: list[Score]) -> list[Score]:
    """An experiment's comparisons are one family for Holm's adjustment."""
    adjusted = iter(holm([score.p_value for score in scores if score.p_value is not None]))
    return [score if score.p_value is None else replace(score, p_holm=next(adjusted)) for score in scores]
