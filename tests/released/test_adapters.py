"""Functions of the first release that now rest on their successors still give their results."""

from pathlib import Path

import numpy as np
import pytest

from gecflow import Setting
from gecflow.decoding.mixture import candidates, retrieval_shares
from gecflow.decoding.predictions import Predictions
from gecflow.metrics.formulas import gleu
from gecflow.report.experiment_tables import experiment_tables, targeted_changes
from gecflow.report.table import to_markdown
from gecflow.study.jobs.choices import best_by_method
from gecflow.study.plan import Plan


def test_the_mixture_of_a_worked_case():
    predictions, slots = Predictions(2, {"store": (None, 2)}), np.array([0])
    predictions.grow(1)
    predictions.model[0] = [7, 8], np.log([0.6, 0.3]), 0
    predictions.neighbours["store"][0] = [0, 1], [8, 8], [1, 1], np.log([0.3, 0.3]), [False, False]
    setting = Setting(beam=1, datastore="store", k=2, lambda_=0.5)
    assert retrieval_shares(predictions, slots, setting).tolist() == [[0.5]]
    tokens, scores = (cells[0] for cells in candidates(predictions, slots, setting)[:2])
    offered = {token: np.exp(score) for token, score in zip(tokens, scores, strict=True) if score > -np.inf}
    assert offered == pytest.approx({7: 0.3, 8: 0.65})


def test_gleu_of_totals():
    assert gleu(np.array([10.0, 10, 5, 4, 3, 2, 10, 8, 6, 4])) == pytest.approx(50)


def test_tables_and_choices_of_the_open_study(monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])
    plan = Plan(Path("config/open.yaml"))
    written = Path("results/open/tables/targeted.md").read_text(encoding="utf-8")
    assert (
        to_markdown(experiment_tables(plan, "targeted")[0]) in written and len(targeted_changes(plan, "targeted")) == 52
    )
    spec = plan.study.experiments["precision-recall"]
    scores = {system.name: -len(system.name) for method in spec.methods for system in spec.systems_of(method)}
    assert best_by_method(spec, scores)[0] == {"method": "spelling", "system": "spelling-spellTrue"}
