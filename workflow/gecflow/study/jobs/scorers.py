"""A metric's scorer for one of a study's sets, and the work that the set's jobs share."""

from pathlib import Path
from typing import Any

from gecflow.hashes import CACHE, digest
from gecflow.memo import Memo
from gecflow.metrics.errant import ErrantScorer
from gecflow.metrics.gold import Gold
from gecflow.metrics.scorer import METRICS, Scorer
from gecflow.metrics.statistics import Statistics
from gecflow.study.plan.code import Code
from gecflow.study.plan.plan import Plan
from gecflow.text.annotation import EditAnnotator


def open_scorer(plan: Plan, metric: str, set_name: str) -> Scorer[Any, Any]:
    scorer = _scorer(plan, metric, set_name)
    scorer.device = plan.study.device
    scorer.memo = Memo(_shared_folder(plan, set_name, type(scorer), scorer.signature))
    if isinstance(scorer, ErrantScorer):
        scorer.annotator = shared_annotator(plan, set_name)
    return scorer


def shared_annotator(plan: Plan, set_name: str) -> EditAnnotator:
    """It parses no sentence that another job has parsed for this set."""
    return EditAnnotator(
        language=plan.study.language_of(set_name), shared=_shared_folder(plan, set_name, EditAnnotator)
    )


def _shared_folder(plan: Plan, set_name: str, worker: type, settings: str = "") -> Path:
    """It is named as a stamp is made: after the code, the libraries and the user's files behind the `worker` class."""
    return CACHE / "shared" / plan.study.name / set_name / digest([Code().of_job("gecflow.memo", (worker,)), settings])


def _scorer(plan: Plan, metric: str, set_name: str) -> Any:
    scorer_class: Any = METRICS[metric]
    source, language = plan.layout.source(set_name), plan.study.language_of(set_name)
    if scorer_class.needs == "source":
        return scorer_class.of_text(source, language=language)
    if (path := plan.gold_file(metric, set_name)) is None:
        references = plan.layout.references(set_name, with_more=scorer_class.needs == "n-best lists")
        return scorer_class.of_text(source, references, language=language)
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
