"""The report's first screen: the main experiment's differences, each with its interval drawn to scale."""

from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from gecflow.metrics.scorer import METRICS
from gecflow.report.page.browser import system_id
from gecflow.report.summary import main_experiments
from gecflow.results.claims import Evidence
from gecflow.results.comparisons import Results, Score
from gecflow.results.score_tables import differences
from gecflow.results.table import Table
from gecflow.study.config.schema import Study

BETTER, WORSE, UNCLEAR = "better", "worse", "unclear"


class Difference(NamedTuple):
    result: Score
    outcome: str  # empty for a system without a baseline
    view: dict[str, str]  # the sentence browser's, with the system beside its baseline


@dataclass
class Forest:
    results: Results
    # By a heading such as "conll14, M2 F0.5".
    groups: dict[str, list[Difference]]
    table: Table  # the same numbers, with their caption

    @property
    def reach(self) -> float:
        """The half width of the scale on which the intervals are drawn."""
        ends = [abs(end) for group in self.groups.values() for one in group for end in one.result.ci or ()]
        return 1.05 * max(ends, default=0) or 1


def forest_of(study: Study, evidence: Evidence) -> Forest | None:
    """Those of the first experiment that is no sweep, preferably on a test set; or else of the first sweep."""
    everything = list(evidence.results.values())
    results, sets = next(iter(main_experiments(study, everything)), (everything[0], everything[0].sets))
    shown = results.main_scores(sets)
    groups = {
        f"{set_name}, {results.title(metric)}": [_difference(study, results, result) for result in scores]
        for (set_name, metric), scores in groupby(shown, lambda one: (one.set, one.metric))
    }
    title = study.experiments[results.name].heading
    return Forest(results, groups, differences(title, results, sets)) if groups else None


def _difference(study: Study, results: Results, result: Score) -> Difference:
    cell = results.cell(result.model, result.set)
    baseline, outcome, view = results.baseline_of(cell, result.system), "", {}
    if baseline and result.delta is not None:
        is_higher_better = result.metric not in METRICS or METRICS[result.metric].higher_is_better is not False
        outcome = UNCLEAR if not result.stars else BETTER if (result.delta > 0) == is_higher_better else WORSE
    if baseline and not study.experiments[results.name].is_sweep:
        left = system_id(results.name, baseline.cell.runs[0], baseline.system)
        view = {"set": cell.set, "left": left, "right": system_id(results.name, cell.runs[0], result.system)}
    return Difference(result, outcome, view)
