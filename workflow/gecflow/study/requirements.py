"""What a study needs and cannot fetch by itself. It is checked before the first job, so that no late job fails."""

from importlib.util import find_spec

from gecflow.corpora.download import missing_restricted_files
from gecflow.metrics.scorer import METRICS
from gecflow.results.layout import DATA
from gecflow.study.plan.plan import Plan
from gecflow.text.annotation import SPACY_MODEL


def missing_requirements(plan: Plan) -> list[str]:
    """A message for each, in the form "what is missing: how to get it"."""
    missing = [f"corpus {message}" for message in missing_restricted_files(plan.used_corpora(), DATA)]
    if find_spec(SPACY_MODEL) is None and _needs_spacy_model(plan):
        missing.append(f"spaCy's English model: install it with `python -m spacy download {SPACY_MODEL}`")
    return missing


def _needs_spacy_model(plan: Plan) -> bool:
    """ERRANT needs it. It types a model's edits for voting and for the report, and it scores or makes gold edits."""
    english = [name for name in plan.study.sets if plan.study.language_of(name).is_english]
    return bool(english and plan.used_models()) or any(
        METRICS[metric].needs == "errant edits" or plan.gold_file(metric, name) == plan.layout.errant_gold(name)
        for experiment, spec in plan.study.experiments.items()
        for name in set(spec.sets).intersection(english)
        for metric in plan.metrics(experiment, name)
        if metric in METRICS
    )
