"""The report's first figure: the main differences, each with its interval to scale and a link to its sentences."""

from typing import NamedTuple

from gecflow.metrics.scorer import METRICS
from gecflow.report.main_result import Line
from gecflow.report.page.browser import system_id
from gecflow.results.comparisons import Baseline, Score

BETTER, WORSE, UNCLEAR = "better", "worse", "unclear"


class Difference(NamedTuple):
    score: Score
    outcome: str
    view: dict[str, str]  # the sentence browser's, with the system beside its baseline


class Forest(NamedTuple):
    columns: list[str]  # such as "conll14 M2 F0.5"
    # By the baseline's name, the system's name and the column.
    groups: dict[str, dict[str, dict[str, Difference]]]
    reach: float  # the half width of the scale on which the intervals are drawn


def forest_of(lines: list[Line]) -> Forest:
    groups: dict[str, dict[str, dict[str, Difference]]] = {}
    tested = [line for line in lines if line.score.ci]
    for line in tested:
        if baseline := line.results.baseline_of(line.cell, line.score.system):
            row = groups.setdefault(baseline.name, {}).setdefault(line.score.name, {})
            row[line.column] = Difference(line.score, _outcome(line.score), _view(line, baseline))
    farthest = max((abs(end) for line in tested for end in line.score.ci or ()), default=0)
    return Forest(list(dict.fromkeys(line.column for line in tested)), groups, 1.05 * farthest or 1)


def _outcome(score: Score) -> str:
    if not score.stars or score.delta is None:
        return UNCLEAR
    is_higher_better = score.metric not in METRICS or METRICS[score.metric].higher_is_better is not False
    return BETTER if (score.delta > 0) == is_higher_better else WORSE


def _view(line: Line, baseline: Baseline) -> dict[str, str]:
    experiment = line.results.name
    return {
        "set": line.score.set,
        "left": system_id(experiment, baseline.cell.runs[0], baseline.system),
        "right": system_id(experiment, line.cell.runs[0], line.score.system),
    }
