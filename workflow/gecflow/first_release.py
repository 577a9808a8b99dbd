"""The first release's functions, written on top of what has replaced them. gecflow itself calls none."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gecflow.decoding.hooks import Hooks
from gecflow.decoding.methods.knn import Knn
from gecflow.decoding.predictions import Predictions
from gecflow.decoding.search import model_candidates
from gecflow.decoding.setting import Setting
from gecflow.decoding.step import Candidates, Floats, Integers, LiveHypotheses, Step
from gecflow.experiments.example_match import ExampleMatch
from gecflow.experiments.precision_recall import PrecisionRecall
from gecflow.experiments.targeted import changes_by_tag
from gecflow.experiments.tune import Tune
from gecflow.metrics.formulas import Values
from gecflow.metrics.gleu import GleuScorer
from gecflow.metrics.statistics import Statistics
from gecflow.models.architecture import Architecture
from gecflow.models.conversion import Weights
from gecflow.models.families.bart import Bart
from gecflow.models.families.t5 import T5
from gecflow.report import experiment
from gecflow.report.kind import kind_of
from gecflow.report.results import Results
from gecflow.report.table import Row, Table
from gecflow.study.jobs.decoded import Decoded
from gecflow.study.jobs.score import outputs_of
from gecflow.study.plan import Plan


def candidates(predictions: Predictions, slots: Integers, setting: Setting) -> Candidates:
    before_search = setting.model_copy(update={"search": "plain"})
    return Hooks(before_search).candidates(_step(predictions, slots, setting))


def retrieval_shares(predictions: Predictions, slots: Integers, setting: Setting) -> Floats:
    step = _step(predictions, slots, setting)
    knn = Knn.model_validate(setting.model_dump(include={"lambda_", "temperature", "lambda_by"}, by_alias=True))
    return knn.lambdas(step, step.neighbours(str(setting.datastore), setting.k))


def gleu(totals: Values) -> Values:
    return GleuScorer.quantities(totals, GleuScorer.beta)["score"]


def convert_bart(config: dict[str, Any], weights: Weights) -> tuple[Architecture, Weights]:
    return Bart(config, {}).architecture(), Bart(config, {}).convert(weights)


def convert_t5(config: dict[str, Any], weights: Weights) -> tuple[Architecture, Weights]:
    return T5(config, {}).architecture(), T5(config, {}).convert(weights)


def experiment_tables(plan: Plan, name: str) -> list[Table]:
    return experiment.experiment_tables(Results(plan, name))


def targeted_changes(plan: Plan, name: str) -> list[Row]:
    return [row for cell in Results(plan, name).cells for row in changes_by_tag(cell)]


def draw(plan: Plan, name: str, stem: Path) -> None:
    kind_of(plan.study.experiments[name]).draw(Results(plan, name), stem)


def best_by_store(spec: Tune, decoded: Decoded, scores: Mapping[str, float]) -> list[dict[str, Any]]:
    return [
        choice | {"values": {key: decoded.systems[choice["system"]]["setting"][key] for key in spec.grid}}
        for choice in spec.choose(decoded.systems, scores)
    ]


def best_by_method(spec: PrecisionRecall, scores: Mapping[str, float]) -> list[dict[str, Any]]:
    return spec.choose({}, scores)


def explain_systems(
    plan: Plan, model_name: str, set_name: str, decoded: Decoded, folder: Path
) -> dict[str, Statistics]:
    outputs = outputs_of(plan, model_name, set_name, decoded, folder, {}, {})
    ExampleMatch(kind="example-match", sets=[set_name]).analyse(outputs)
    return outputs.statistics


def _step(predictions: Predictions, slots: Integers, setting: Setting) -> Step:
    """The first release's methods looked at nothing but the predictions."""
    unused: Any = np.empty((len(slots), 0), np.int64)
    from_model = model_candidates(predictions, slots, setting.candidate_count, setting.follows_source)
    live = LiveHypotheses(slots, unused, unused, unused)
    return Step(from_model, setting.follows_source, live, predictions, unused, unused)
