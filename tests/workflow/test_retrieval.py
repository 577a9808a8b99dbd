"""A study with fitted methods, pruned stores and the winners of several grids."""

import shutil
from pathlib import Path

import pytest

from gecflow.cli.main import main
from gecflow.errors import GecflowError
from gecflow.files import read_lines
from gecflow.results.cells import ScoredRun
from gecflow.study.plan.plan import Plan
from tests.decoding.test_fitting import _short_fits  # noqa: F401
from tests.workflow.jobs import CONFIG, due, jobs_run, run_study
from tests.workflow.studies import make_study

STUDY = """
name: mine
resamples: 20
portable: true
sets:
  dev: {corpus: demo-dev, sentences: [0, 4], role: dev, metrics: gleu}
  test: {corpus: demo-test, sentences: [0, 5], metrics: gleu, dev: dev}
datasets:
  pairs: {corpora: {corpus: demo-train, sentences: [0, 20]}}
  held-out: {corpora: {corpus: demo-train, sentences: [18, 30]}}
models:
  tiny: {base: tiny base, data: pairs, recipe: {steps: 2}, seeds: [0, 1]}
  given: {base: tiny base}
datastores:
  whole: {data: pairs}
  small: {prunes: whole, pruning: {by: merging}}
experiments:
  grids:
    kind: precision-recall
    models: [tiny, given]
    sets: dev
    datastore: {tiny: small}
    decoding: {beam: 2}
    methods:
      bias: {keep_bias: [0.5, 1]}
      knn: {lambda: 0.1}
      learned: {rescoring: true, fit_on: held-out, keep_bias: [0, 1]}
  winners:
    models: [tiny, given]
    sets: test
    datastores: {tiny: small}
    tuned_by: grids
    among: {rival: bias, retrieval: [knn, learned], learned: learned}
"""


def fitted(titles):
    return sorted(title.split("/")[1] for title in titles if title.startswith("fit/"))


def test_each_seed_is_fitted_once_and_its_winner_can_be_shipped(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(make_study(tmp_path / "study", STUDY))
    assert fitted(jobs_run()) == ["tiny", "tiny@seed1"]
    plan = Plan(CONFIG)
    layout, results = plan.layout, plan.study.results("winners")
    assert "left out 2 pairs" in "".join(path.read_text() for path in layout.root.glob("statistics/warnings/fit/*/*"))
    for run in ("tiny", "tiny@seed1"):
        dev = ScoredRun(layout, "grids", run, "dev")
        best = max((name for name, one in dev.systems.items() if one.setting.datastore), key=dev.score)
        assert ScoredRun(layout, "winners", run, "test").setting("retrieval") == dev.setting(best)
    assert {(score.name, score.baseline) for score in results.scores} == {
        ("tiny, rival, tuned on dev", None),
        ("tiny, retrieval, tuned on dev", "tiny, rival, tuned on dev"),
        ("tiny, learned with small, tuned on dev", "tiny, rival, tuned on dev"),
        ("given, rival, tuned on dev", None),
    }
    assert "fitting" in layout.table("data-use").with_suffix(".md").read_text()
    assert main(["export", "tiny@seed1/learned", str(tmp_path / "system")]) == 0
    expected = read_lines(layout.outputs("winners", "tiny@seed1", "test") / "learned.txt")
    shutil.copy(layout.source("test"), tmp_path / "in.txt")

    CONFIG.write_text(STUDY.replace("keep_bias: [0, 1]", "keep_bias: [0, 1, 2], skip_from: 0.99"))
    assert due() and not fitted(due())
    for old, new in (("[18, 30]", "[18, 29]"), ("by: merging", "by: merging, neighbours: 4")):
        CONFIG.write_text(STUDY.replace(old, new))
        assert fitted(due()) == ["tiny", "tiny@seed1"]
    CONFIG.write_text(STUDY)
    (weights,) = layout.fitted("tiny", "any").parent.iterdir()
    content = weights.read_bytes()
    weights.write_bytes(content[:-1])
    run_study()
    assert weights.read_bytes() == content

    shutil.rmtree(layout.artifacts)  # as in a clone
    assert not any(title.startswith(("train", "datastore", "fit", "decode")) for title in due())

    monkeypatch.chdir(tmp_path)
    shutil.rmtree("study")
    capsys.readouterr()
    assert main(["correct", "in.txt", "--tokenized", "--system", str(Path("system").rename("moved"))]) == 0
    assert capsys.readouterr().out.splitlines() == expected


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("fit_on: held-out", "fit_on: [held-out, held]", "unknown dataset 'held'"),
        ("fit_on: held-out, ", "", "needs `fit_on`"),
        ("rescoring: true", "rescoring: true, lambda: 0.2", "which `rescoring` replaces"),
        ("knn: {lambda: 0.1}", "knn: {lambda: 0.1, fit_on: pairs}", "needs a method that learns"),
        ("[knn, learned]", "[knn, lerned]", "unknown grid 'lerned'"),
        ("datastores: {tiny: small}", "datastores: {tiny: whole}", "needs small"),
        ("rival: bias, ", "", "must tune given"),
        ("prunes: whole", "prunes: small", "made from one another"),
        ("whole: {data: pairs}", "whole: {data: pairs, per_tag: 1}", "must be one store"),
        ("by: merging", "by: merging, keep: 0.5", "`keep` belongs"),
    ],
)
def test_a_mistake_is_refused_before_any_job(tmp_path, old, new, message):
    assert old in STUDY
    (tmp_path / "study.yaml").write_text(STUDY.replace(old, new))
    with pytest.raises(GecflowError, match=message):
        Plan(tmp_path / "study.yaml")
