"""The committed results of the open study, against its config and the README."""

from pathlib import Path

import pytest

from gecflow.report.claims import Evidence
from gecflow.report.headline import conclusions, headline_tables
from gecflow.report.results import cells_of, read_results
from gecflow.report.table import to_markdown
from gecflow.study.plan import Plan

ROOT = Path(__file__).parents[2]


@pytest.fixture
def plan(monkeypatch):
    monkeypatch.chdir(ROOT)
    return Plan(Path("config/open.yaml"))


def test_the_headline_is_what_the_statistics_give(plan):
    scores, *others = map(to_markdown, headline_tables(Evidence(plan)))
    assert all(table in plan.layout.summary.read_text() for table in (scores, *others))
    assert scores.split("\n\n")[1] in Path("README.md").read_text()


def test_the_headline_and_the_full_table_give_the_same_test_against_plain_search(plan):
    rows = [row for row in headline_tables(Evidence(plan))[2].rows if row["Model"] == "bart-base"]
    shown = [[row[column] for column in ("Δ", "Low", "High", "p")] for row in rows if row["Against"] == "plain"]
    full = [[one.delta, *one.ci, one.p_value] for one in read_results(plan, "new-methods") if one.baseline == "plain"]
    assert len(shown) == 3
    assert all(pytest.approx(row) in full for row in shown)


@pytest.mark.parametrize("experiment", ["bart-shares", "t5-shares"])
def test_the_model_that_decodes_the_test_sets_was_the_best_on_dev(plan, experiment):
    totals = dict.fromkeys(plan.study.experiments[experiment].models, 0)
    for cell in cells_of(plan, experiment).values():
        totals[cell.model] += cell.statistics("plain", cell.record["metrics"][0]).summary()["score"]
    assert totals.keys() & plan.study.experiments["main"].models == {max(totals, key=totals.get)}


def test_the_opening_sets_tuned_retrieval_beside_the_papers_settings(plan):
    def gain(experiment, model, system):
        cell = cells_of(plan, experiment)[model, "conll14"]
        return cell.score(system) - cell.score("plain")

    # Edit-aware and adaptive retrieval were tuned too, but they are not the paper's method.
    least, most = sorted(
        [gain("main", "t5-small-25", "authentic-tuned"), gain("new-methods", "bart-base", "knn-tuned")]
    )
    on_conll, _ = paragraphs = conclusions(Evidence(plan))
    assert "Tuned on dev, retrieval clearly helped in 0 of 2 comparisons" in on_conll
    assert on_conll.endswith(f"the differences ran from {least:+.2f} to {most:+.2f}.")
    assert all(paragraph in plan.layout.summary.read_text() for paragraph in paragraphs)
