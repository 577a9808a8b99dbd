"""The committed results of the open study, against its config and the corpora."""

import json
from pathlib import Path

import pytest

from gecflow.cli.main import main
from gecflow.report.main_result import main_lines, main_table
from gecflow.report.summary import headline_tables
from gecflow.results.table import to_markdown
from gecflow.study.plan.experiment_jobs import study_records
from gecflow.study.plan.plan import Plan
from gecflow.study.plan.schedule import due_jobs
from gecflow.study.plan.stamps import Stamps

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
    records = study_records(plan)
    assert records and all(one.path.is_file() for one in records)
    assert due_jobs(Stamps(plan), records) == {}


def stages(plan, model):
    specs = (plan.study.models[name] for name in plan.study.lineage(model))
    return [(spec.base, spec.revision, spec.prefix, spec.recipe, plan.study.datasets[spec.data]) for spec in specs]


def test_the_strong_model_has_the_recipe_with_the_best_mean_on_dev(plan):
    recipes = Plan(Path("config/recipes.yaml"))
    totals = dict.fromkeys(recipes.study.models, 0)
    for cell in recipes.study.results("keep-bias").cells:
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
    run = plan.study.results(experiment).cell(model, set_name).runs[-1]
    expected, edits = run.score(system), plan.layout.edits(experiment, run.name, set_name).resolve()
    source, scoring = SCORING[set_name]
    monkeypatch.chdir(mirror)
    assert main(["restore", str(edits), "--source", source, "--system", system]) == 0
    (output := tmp_path / "output.txt").write_text(capsys.readouterr().out, encoding="utf-8")
    assert main(["score", str(output), "--json", *scoring.split()]) == 0
    assert json.loads(capsys.readouterr().out)["score"] == pytest.approx(expected)


def test_the_results_page_and_its_authors_sentences_have_what_the_statistics_give(plan):
    study, evidence, page = plan.study, plan.study.evidence(), plan.layout.summary.read_text()
    tables = [main_table(study, main_lines(study, evidence)), *headline_tables(study, evidence)]
    assert all(to_markdown(table, titled=False) in page for table in tables)
    scores = {row["System"]: row for row in tables[0].rows}
    small, authentic, large = (
        scores[f"t5-small, kNN with {store}, λ=0.5"] for store in ("synthetic-1k", "authentic", "synthetic-256k")
    )
    assert f"loses {-small['Δ on conll14'].score:.1f} points with 1,000" in study.about
    assert f"and {-authentic['Δ on conll14'].score:.1f} with our 3,461" in study.about
    assert all(f"gains {large[f'Δ on {name}'].score:.1f} on both" in study.about for name in SCORING)
    assert f"{scores['flan, plain search']['conll14 M2 F0.5'].score:.2f} on CoNLL-2014" in study.about


def test_the_statistics_give_the_committed_scores(plan):
    for name in plan.study.experiments:
        results = plan.study.results(name)
        for stored in results.scores:
            summary = results.cell(stored.model, stored.set).summary(stored.system, stored.metric)
            assert summary == pytest.approx(stored.summary, abs=1e-8)


def test_the_headline_and_the_full_table_give_the_same_test_against_plain_search(plan):
    rows, plain = headline_tables(plan.study, plan.study.evidence())[1].rows, "flan, plain search"
    shown = [[row[column] for column in ("Δ", "Low", "High", "p")] for row in rows if row["Against"] == plain]
    full = [
        [one.delta, *one.ci, one.p_value] for one in plan.study.results("new-methods").scores if one.baseline == plain
    ]
    assert len(shown) == 4
    assert all(pytest.approx(row) in full for row in shown)
