"""Made-up statistics in which the best system on dev is not the best on test."""

import json
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

from gecflow.metrics.statistics import Statistics, load_statistics, save_statistics
from gecflow.report.experiment import compare_experiment
from gecflow.report.main_result import main_lines, main_table
from gecflow.report.summary import headline_tables
from gecflow.report.warnings import warnings_table
from gecflow.results.materials.seeds import owner_of
from gecflow.results.records import read_record, write_record
from gecflow.results.score_tables import choices
from gecflow.results.systems import Findings, Vote, outside_system
from gecflow.study.plan.plan import Plan
from gecflow.study.plan.provenance import study_warnings

STUDY = """
name: made-up
papers: true
resamples: 20
sets:
  dev: {corpus: conll13, role: dev, metrics: m2}
  test: {corpus: conll14, metrics: m2, dev: dev}
datasets:
  pairs: {corpora: cweb-dev}
models:
  one: {base: a}
  two: {base: b}
datastores:
  store: {data: pairs}
experiments:
  precision-recall:
    models: [one, two]
    sets: dev
    datastore: store
    methods: {bias: {keep_bias: 1}, knn: {lambda: 0.1}, voting: {vote: 0.5}}
  new-methods: {models: [one, two], sets: test, datastore: store, tuned_by: precision-recall}
"""
# The best on dev first.
METHODS = {"knn": {"datastore": "store", "lambda": 0.1}, "voting": {"vote": 0.5}, "bias": {"keep_bias": 1}}
# By a system's first word, for the model `one`. `two` scores one more on dev, and one less on test.
SCORES = {
    "dev": {"plain": 30, "knn": 50, "voting": 40, "bias": 20, "spelling": 35},
    "test": {"plain": 60, "store": 55, "knn": 58, "voting": 62, "best": 62, "bias": 70, "spelling": 63},
}


@pytest.fixture(autouse=True)
def study_folder(tmp_path, monkeypatch):
    (tmp_path / "config").symlink_to(Path(__file__).parents[2] / "config")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def plan():
    return made_up_plan(STUDY, METHODS)


def made_up_plan(study, methods):
    Path("study.yaml").write_text(study)
    plan = Plan(Path("study.yaml"))
    for name, spec in plan.study.experiments.items():
        for model, set_name in plan.runs_and_sets(name):
            systems, statistics = {}, {}
            is_vote = model in plan.study.ensembles
            for one in (
                [outside_system("vote", Vote("", 2))] if is_vote else spec.systems(model, Findings(tuned=methods))
            ):
                systems[one.name] = one.as_record(owner_of(model))
                score = SCORES[set_name][model if is_vote else one.name.split("-")[0]]
                score += (model == "two") * (1 if set_name == "dev" else -1)
                statistics[f"{one.name}/m2"] = Statistics("m2", "", np.array([(score, 100 - score, 100 - score)] * 3))
            facts = {"systems": systems, "metrics": ["m2"], "sentences": 3, "costs": {}}
            write_record(plan.layout.record("decoded", name, model, set_name), **facts)
            save_statistics(plan.layout.statistics(name, model, set_name), statistics)
    return plan


def headline(plan):
    return headline_tables(plan.study, plan.study.evidence())


def test_dev_alone_chooses_the_model_and_the_method(plan):
    (chosen,) = headline(plan)[0].rows
    assert chosen["System"] == "two, kNN with store, λ=0.1"
    assert (chosen["Dev"], chosen["Test"]) == pytest.approx((51, 57))


def test_the_main_table_has_each_test_system_once_and_then_the_published_ones(plan):
    for name in plan.study.experiments:
        compare_experiment(plan, name)
    table = main_table(plan.study, main_lines(plan.study, plan.study.evidence()))
    assert [row["test M2 F0.5"].score for row in table.rows[:10]] == pytest.approx(
        [60, 55, 70, 58, 62, 59, 54, 69, 57, 61]
    )
    assert [row[1] for row in table.texts()[11:]] == ["47.84", "50.01", "62.11", "67.5", "71.8"]
    assert "from the same model's plain search," in table.note and "Omelianchuk" in table.note


@pytest.mark.parametrize(("on_dev", "winner", "on_test"), [(52, "vote", 10), (50, "two", 57)])
def test_an_ensemble_is_chosen_by_its_dev_score_too(monkeypatch, on_dev, winner, on_test):
    study = STUDY.replace("sets: test,", "systems: vote, sets: [dev, test],")
    monkeypatch.setitem(SCORES, "dev", SCORES["dev"] | {"store": 1, "best": 40, "vote": on_dev})
    monkeypatch.setitem(SCORES, "test", SCORES["test"] | {"vote": 10})
    plan = made_up_plan(study + "ensembles: {vote: {of: [new-methods/one/plain, two], min_votes: 2}}", METHODS)
    (chosen,) = headline(plan)[0].rows
    assert (chosen["System"].partition(",")[0], chosen["Test"]) == (winner, pytest.approx(on_test))


def test_the_best_new_method_and_the_best_retrieval_meet_their_rivals(plan):
    rows = headline(plan)[1].rows[:4]
    assert [(row["System"], row["Against"], round(row["Δ"])) for row in rows] == [
        ("one, best new method on dev", "one, kNN with store, λ=0.1", 4),
        ("one, best new method on dev", "one, plain search", 2),
        ("one, kNN with store, λ=0.1", "one, plain search", -2),
        ("one, kNN with store, λ=0.1", "one, keep_bias=1", -12),
    ]


def test_a_method_behind_the_spell_checker_is_not_credited_with_its_gain():
    study = STUDY.replace("voting: {vote: 0.5}", "voting: {vote: 0.5, spell: true}, spelling: {spell: true}")
    methods = METHODS | {"voting": {"vote": 0.5, "spell": True}, "spelling": {"spell": True}}
    rows = headline(made_up_plan(study, methods))[1].rows[1:3]
    assert [(row["Against"], round(row["Δ"])) for row in rows] == [("one, spelling", -1), ("one, plain search", 3)]


def test_where_seeds_choose_different_methods_the_test_is_of_their_mean():
    study = STUDY.replace("one: {base: a}", "one: {base: a, data: pairs, seeds: [0, 1], recipe: {steps: 1}}")
    study = study.replace("bias: {keep_bias: 1}", "bias: {keep_bias: 1, spell: true}, spelling: {spell: true}")
    methods = METHODS | {"bias": {"keep_bias": 1, "spell": True}, "spelling": {"spell": True}}
    plan = made_up_plan(study, methods)
    cell = ("new-methods", "one@seed1", "test")
    record, statistics = read_record(path := plan.layout.record("decoded", *cell)), plan.layout.statistics(*cell)
    record["systems"]["best-on-dev"]["setting"] = record["systems"]["bias-tuned"]["setting"]
    path.write_text(json.dumps(record))
    counts = load_statistics(statistics)
    save_statistics(statistics, counts | {"best-on-dev/m2": counts["bias-tuned/m2"]})

    tests = headline(plan)[1].rows
    assert [(row["Against"], round(row["Δ"])) for row in tests[:2]] == [
        ("one, kNN with store, λ=0.1", 66 - 58),
        ("one, spelling", 66 - 63),
    ]
    assert tests[0]["System"] == "one, best new method on dev"


@pytest.mark.parametrize("run", ["one", "one@seed1"])
def test_retrieval_that_any_seed_takes_beyond_the_paper_is_not_called_knn_gec(run):
    study = STUDY.replace("one: {base: a}", "one: {base: a, data: pairs, seeds: [0, 1], recipe: {steps: 1}}")
    plan = made_up_plan(study, METHODS)
    for experiment, set_name in [("precision-recall", "dev"), ("new-methods", "test")]:
        record = read_record(path := plan.layout.record("decoded", experiment, run, set_name))
        (knn,) = (system for name, system in record["systems"].items() if name.startswith("knn"))
        knn["setting"]["retrieval"] = "action"
        path.write_text(json.dumps(record))
    rivals = [row["Against"] for row in headline(plan)[1].rows if "kNN" in row["Against"]]
    assert rivals == ["one, kNN with store, λ=0.5", "two, kNN with store, λ=0.1"]


def test_a_fault_that_many_systems_share_is_one_warning(plan):
    lines = ["a, on dev: 1 of 3 ran on", "b, on dev: 2 of 3 ran on", "c, on dev: 1 of 3 ran on"]
    write_record(path := plan.layout.record("warnings", "score", "precision-recall", "one", "dev"), warnings=lines)
    assert study_warnings(plan) == [f"{lines[0]} (likewise for 1 more)", lines[1]]
    lines[1] = "one, voting, vote=0.5, on dev: 2 of 3 ran on"
    write_record(path, warnings=[*lines, "b, on dev: 1 of 3 is empty"])
    assert [row["Warning"] for row in warnings_table(plan).rows] == [
        "one, vote=0.5, on dev: 2 of 3 ran on (and 2 more like it, for one)",
        "b, on dev: 1 of 3 is empty",
    ]


def test_a_choice_that_loses_to_plain_search_on_dev_is_shown_to(plan):
    path = plan.layout.record("decoded", "precision-recall", "one", "dev")
    record = json.loads(path.read_text())
    (system,) = (name for name in record["systems"] if name.startswith("bias"))
    path.write_text(json.dumps(record | {"chosen": [{"method": "bias", "system": system}]}))
    (row,) = choices("", plan.study.results("precision-recall")).rows
    assert (row["Score"], row["Plain search"]) == pytest.approx((20, 30))


def test_a_grids_line_follows_rising_values_and_a_method_keeps_its_style(monkeypatch):
    study = STUDY[: STUDY.index("  new-methods")].replace("keep_bias: 1", "keep_bias: [0, -1, 2]")
    study = study.replace("datastore: store", "datastore: {one: store}")
    plan = made_up_plan(study.replace("papers: true", ""), METHODS)
    for model in ("one", "two"):
        path = plan.layout.statistics("precision-recall", model, "dev")
        statistics = load_statistics(path)
        for name in [key.removesuffix("/m2") for key in statistics]:
            found = 50 + 10 * (int(name.removeprefix("bias-keep_bias")) if name.startswith("bias") else 0)
            statistics[f"{name}/errant"] = Statistics("errant", "", np.array([(found, 1, 100 - found)] * 3))
        save_statistics(path, statistics)
    figures = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, path, **_: (figures.append(figure), path.touch()))
    plan.study.experiments["precision-recall"].draw(plan.study.results("precision-recall"), Path("figure"))
    one, two = ({line.get_label(): line for line in panel.lines} for panel in figures[0].axes)
    assert list(one["bias"].get_xdata()) == pytest.approx([40, 50, 70])
    assert "knn" not in two and one["voting"].get_marker() == two["voting"].get_marker()
