"""The committed results of the open study, against its config, the corpora and the README."""

import json
from pathlib import Path

import pytest

from gecflow.cli.main import main
from gecflow.report.cells import cells_of
from gecflow.report.claims import Evidence
from gecflow.report.headline import conclusions, headline_tables
from gecflow.report.results import read_results
from gecflow.report.table import to_markdown
from gecflow.report.verdicts import claim_tables
from gecflow.study.plan.plan import Plan
from gecflow.study.units import must_score_again

ROOT = Path(__file__).parents[2]
# For each test set, its source in a mirror and the arguments that score it there.
SCORING = {
    "conll14": ("conll14/official-2014.combined.m2", "--metric m2 --gold conll14/official-2014.combined.m2"),
    "jfleg-test": (
        "jfleg/test.src",
        "--metric gleu --source jfleg/test.src --refs jfleg/test.ref0 jfleg/test.ref1 jfleg/test.ref2 jfleg/test.ref3",
    ),
}


@pytest.fixture
def plan(monkeypatch):
    monkeypatch.chdir(ROOT)
    return Plan(Path("config/open.yaml"))


def test_every_unit_is_committed_and_matches_the_config(plan):
    cells = [(name, *cell) for name in plan.study.experiments for cell in plan.cells(name)]
    assert cells and [cell for cell in cells if not plan.layout.record("decoded", *cell).is_file()] == []
    assert [cell for cell in cells if must_score_again(plan, *cell)] == []


def stages(plan, model):
    specs = (plan.study.models[name] for name in plan.study.lineage(model))
    return [(spec.base, spec.revision, spec.prefix, spec.recipe, plan.study.datasets[spec.data]) for spec in specs]


def test_the_strong_model_has_the_recipe_with_the_best_mean_on_dev(plan):
    recipes = Plan(Path("config/recipes.yaml"))
    totals = dict.fromkeys(recipes.study.models, 0)
    for cell in cells_of(recipes, "keep-bias").values():
        assert recipes.study.sets[cell.set] == plan.study.sets[cell.set] and plan.study.sets[cell.set].role == "dev"
        totals[cell.model] += max(map(cell.score, cell.systems))
    assert stages(plan, "flan") == stages(recipes, max(totals, key=totals.get))


@pytest.mark.parametrize(
    ("experiment", "model", "set_name", "system"),
    [
        ("main", "t5-small", "conll14", "authentic-tuned"),
        ("new-methods", "flan", "conll14", "best-on-dev"),
        ("new-methods", "flan-vote", "jfleg-test", "plain"),
    ],
)
def test_committed_edits_and_the_corpus_give_the_committed_score(
    mirror, plan, tmp_path, monkeypatch, capsys, experiment, model, set_name, system
):
    run = cells_of(plan, experiment)[model, set_name].runs[-1]
    expected, edits = run.score(system), plan.layout.edits(experiment, run.name, set_name).resolve()
    source, scoring = SCORING[set_name]
    monkeypatch.chdir(mirror)
    assert main(["restore", str(edits), "--source", source, "--system", system]) == 0
    (output := tmp_path / "output.txt").write_text(capsys.readouterr().out, encoding="utf-8")
    assert main(["score", str(output), "--json", *scoring.split()]) == 0
    assert json.loads(capsys.readouterr().out)["score"] == pytest.approx(expected)


def test_the_headline_is_what_the_statistics_give(plan):
    scores, *others = map(to_markdown, headline_tables(Evidence(plan)))
    assert all(table in plan.layout.summary.read_text() for table in (scores, *others))
    assert scores.split("\n\n")[1] in Path("README.md").read_text()


def test_the_headline_and_the_full_table_give_the_same_test_against_plain_search(plan):
    rows = headline_tables(Evidence(plan))[2].rows
    shown = [[row[column] for column in ("Δ", "Low", "High", "p")] for row in rows if row["Against"] == "plain"]
    full = [[one.delta, *one.ci, one.p_value] for one in read_results(plan, "new-methods") if one.baseline == "plain"]
    assert len(shown) == 4
    assert all(pytest.approx(row) in full for row in shown)


def test_the_opening_sets_tuned_retrieval_beside_the_papers_settings(plan):
    def gain(experiment, model, system):
        cell = cells_of(plan, experiment)[model, "conll14"]
        return cell.score(system) - cell.score("plain")

    # Edit-aware retrieval was tuned too, but it is not the paper's method.
    least, most = sorted([gain("main", "t5-small", "authentic-tuned"), gain("new-methods", "flan", "knn-tuned")])
    on_conll, _ = paragraphs = conclusions(Evidence(plan))
    assert "Tuned on dev, retrieval clearly helped in 0 of 2 comparisons" in on_conll
    assert on_conll.endswith(f"the differences ran from {least:+.2f} to {most:+.2f}.")
    assert all(paragraph in plan.layout.summary.read_text() for paragraph in paragraphs)


def test_a_difference_that_rounds_to_zero_is_not_called_a_loss(plan):
    cell, evidence = cells_of(plan, "main")["t5-small", "jfleg-test"], Evidence(plan)
    assert -0.005 < cell.score("authentic-lambda0.5") - cell.score("plain") < 0
    assert "t5-small, by +0.00 from" in conclusions(evidence)[1]
    (note,) = (row["Note"] for row in claim_tables(plan)[0].rows if row["Claim"].startswith("K2") and row["Note"])
    assert "On conll14, t5-small and flan both lose" in note and "jfleg-test" not in note
