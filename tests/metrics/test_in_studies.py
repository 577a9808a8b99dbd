"""Metrics and languages, as a study uses them."""

from pathlib import Path

import pytest

from gecflow.cli.main import main
from gecflow.files import write_lines
from gecflow.metrics.scribendi import ScribendiScorer
from tests.tiny import save_tiny
from tests.workflow.jobs import CONFIG, jobs_run, run_study

PLUGIN = """
from gecflow.metrics.pretrained import Pretrained
from gecflow.metrics.scorer import METRICS
from gecflow.metrics.scribendi import ScribendiScorer


@METRICS.register("own")
class Own(ScribendiScorer):
    pretrained = Pretrained("judge")
"""
STUDY = """
name: study
resamples: 20
outputs: {same: {test: test.src}, new: {test: new.txt}}
"""
SHOWING = ("page", "track", "overview", "figure", "table")


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    assert main(["init", str(tmp_path / "study")]) == 0
    monkeypatch.chdir(tmp_path / "study")


def test_a_set_without_gold_is_scored_again_when_its_metrics_model_changes():
    outputs = ["a b c d e f h", "b a c d e f g", "a b c d e f g"]
    write_lines(Path("test.src"), ["a b c d e f g"] * 3)
    write_lines(Path("new.txt"), outputs)
    Path("own.py").write_text(PLUGIN)
    CONFIG.write_text(
        f"{STUDY}plugins: own.py\ncorpora: {{mine: {{format: source_only, files: [test.src]}}}}\n"
        "sets: {test: {corpus: mine, metrics: [errant, own]}}\nexperiments: {main: {systems: [same, new], sets: test}}"
    )
    found = []
    for seed in (0, 4):
        save_tiny(Path("judge"), "llama", seed=seed)
        assert "score/main/new/test" in jobs_run(SHOWING)
        same, new = run_study(SHOWING).study.results("main").scores
        expected = ScribendiScorer(Path("test.src"), "judge").statistics(outputs, check=False).summary()
        assert (same.summary["score"], new.summary) == (0, pytest.approx(expected))
        found.append(expected)
    assert found[0] != found[1]


def test_a_chinese_set_is_scored_by_characters_and_by_operation():
    write_lines(Path("test.src"), ["他今天买了两个报纸。", "妹妹唱得很很好听。"])
    write_lines(Path("test.ref"), ["他今天买了两份报纸。", "妹妹唱得很好听。"])
    write_lines(Path("new.txt"), ["他今天买了两份报纸。", "妹妹唱得很很好听。"])
    CONFIG.write_text(
        f"{STUDY}corpora: {{mine: {{format: parallel, language: zh, files: [test.src, test.ref]}}}}\n"
        "sets: {test: {corpus: mine}}\nexperiments: {error-types: {systems: [same, new], sets: test}}"
    )
    statistics = run_study(SHOWING).study.results("error-types").cells[1].statistics("plain", "errant")
    assert {tag: part["recall"] for tag, part in statistics.by_tag().items()} == {"R": 100, "U": 0}
    assert statistics.settings.items() >= {"edits": "neutral", "language": "zh", "tokens": "characters"}.items()
