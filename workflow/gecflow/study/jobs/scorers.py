"""A metric's scorer for one of a study's sets."""

from typing import Any

from gecflow.metrics.gold import Gold
from gecflow.metrics.scorer import METRICS, Scorer
from gecflow.metrics.statistics import Statistics
from gecflow.study.plan.plan import Plan
from gecflow.text.language import Language


def language_of(plan: Plan, set_name: str) -> Language:
    return plan.study.corpora[plan.study.sets[set_name].corpus].written_in


def open_scorer(plan: Plan, metric: str, set_name: str) -> Scorer[Any, Any]:
    scorer_class: Any = METRICS[metric]
    path, language = plan.gold_file(metric, set_name), language_of(plan, set_name)
    if path is None:
        references = plan.layout.references(set_name, with_more=scorer_class.needs == "n-best lists")
        return scorer_class.of_text(plan.layout.source(set_name), references, language=language)
    if path != plan.layout.errant_gold(set_name):
        return scorer_class(Gold.read(path, language=language))
    has_own_edits = plan.study.corpora[plan.study.sets[set_name].corpus].has_own_edits
    return scorer_class(Gold.read(path, "reextracted" if has_own_edits else "extracted", language))


def statistics_of(scorer: Scorer[Any, Any], candidates: list[list[str]], as_is: bool = False) -> Statistics:
    """From each sentence's candidates, best first. The job has checked them already."""
    outputs = candidates if scorer.needs == "n-best lists" else [texts[0] for texts in candidates]
    return scorer.statistics(outputs, check=False, as_is=as_is)


def merit(statistics: Statistics) -> float:
    """The score, turned so that higher is better."""
    score = float(statistics.summary()["score"])
    return -score if METRICS[statistics.metric].higher_is_better is False else score
