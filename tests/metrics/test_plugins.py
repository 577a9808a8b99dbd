"""A user's metric goes through the same door as ours."""

import json
import lzma
from pathlib import Path

import numpy as np
import pytest

from gecflow.cli.main import main
from gecflow.errors import GecflowError
from gecflow.files import write_lines
from gecflow.metrics.bootstrap import resampled
from gecflow.metrics.scorer import METRICS
from gecflow.metrics.statistics import Statistics, load_statistics, save_statistics
from gecflow.plugins import load_plugin, unload_plugins

EXAMPLE = (Path(__file__).parents[2] / "docs/examples/exact_match.py").read_text(encoding="utf-8")
COUNT, SCORE = "[output in self.references[index], 1]", "100 * matches / sentences"
TITLE = '    title = "Exact match"\n'
WITH_OPTION = f"""{TITLE}    options = {{"bonus": "a % more"}}

    def __init__(self, source, references, bonus=0.0):
        super().__init__(source, references, bonus=bonus)
        self.bonus = bonus
"""
FILES = {
    "src": ["He go home .", "She like tea .", "It rain now .", "We was late ."],
    "ref0": ["He goes home .", "She likes tea .", "It rains now .", "We were late ."],
    "ref1": ["He went home .", "She liked tea .", "It is raining now .", "We were late ."],
    "out": ["He went  home . ", "She likes tea .", "It rain now .", "We were late ."],
    "gold.m2": ["S He go home .", "", "S She like tea .", "", "S It rain now .", "", "S We was late ."],
}


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, lines in FILES.items():
        write_lines(Path(name), lines)


@pytest.fixture
def run(capsys):
    def with_plugin(command, code=EXAMPLE, gold="--source src --refs ref0 ref1"):
        Path("own.py").write_text(code, encoding="utf-8")
        return main(f"{command} --plugin own.py --metric exact-match {gold}".split()), *capsys.readouterr()

    return with_plugin


def statistics_by(code):
    Path("own.py").write_text(code, encoding="utf-8")
    load_plugin("own.py")
    return METRICS["exact-match"](Path("src"), [Path("ref0"), Path("ref1")]).statistics(FILES["out"])


def test_the_example_scores_and_compares(run):
    status, out, err = run("score out")
    assert (status, err, out.split()[:4]) == (0, "", ["Exact", "match", "out", "75.00"])
    (result,) = json.loads(run("compare src out --json")[1])
    low, high = result["ci"]
    assert (result["score"], result["delta"]) == (75, 75) and 0 < low < 75 < high


def test_an_option_becomes_a_flag_and_a_part_of_the_signature(run):
    code = EXAMPLE.replace(TITLE, WITH_OPTION).replace(COUNT, "[self.bonus + (output in self.references[index]), 1]")
    found = json.loads(run("score out --json --bonus 0.125", code)[1])
    assert found["score"] == 87.5
    assert found["signature"].startswith("exact-match|bonus:0.125|refs:2|plugin:")


def test_a_metric_of_edits_with_several_quantities(run):
    code = EXAMPLE.replace("ReferenceScorer", "EditScorer").replace(
        COUNT, "[output == self.gold[index].corrected(), 1]"
    )
    code = code.replace(SCORE, '{"matches": matches, "score": 100 * matches / sentences}')
    assert run("score out", code, "--gold gold.m2")[1].split()[:6] == [
        "Exact",
        "match",
        "matches",
        "out",
        "25.00",
        "1.00",
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (COUNT, "1", "own.py: the metric 'exact-match' must count a list of numbers"),
        (COUNT, "None", "must count a list of numbers"),
        (COUNT, "[]", "must count a list of numbers"),
        (COUNT, "[output, 1]", "must count a list of numbers"),
        (COUNT, "[[1, 1]]", "must count a list of numbers"),
        (COUNT, "[1] * (2 + index)", "equally long for every sentence, not [1, 1, 1]"),
        (COUNT, "[float('nan') if index == 2 else 1, 1]", "counted [nan, 1] in sentence 3"),
        (SCORE, "float('nan')", "own.py: the metric 'exact-match' gave a score that is not a finite number"),
        (SCORE, "None", "gave a score that is not a finite number"),
        (SCORE, "totals", "must score with a number"),
        (SCORE, "{'share': 1}", "must score with a number"),
        (SCORE, "1 / 0", "own.py:21: ZeroDivisionError"),
        ("def score", "def total", "has no method score"),
        ("def count", "def tally", "has no method count"),
        ("(ReferenceScorer)", "", "must subclass ReferenceScorer"),
        ('register("exact-match")', 'register("gleu")', "'gleu' is taken by gecflow"),
        (TITLE, '    libraries = ("no-such-library",)\n', "needs no-such-library, which is not installed"),
        (TITLE, '    options = {"bonus": "more"}\n', "must be an argument of its __init__"),
        (TITLE, WITH_OPTION.replace("bonus", "json"), "--json is taken"),
        (TITLE, WITH_OPTION.replace("bonus", "reextract"), "--reextract must have one type"),
    ],
)
def test_a_faulty_metric_gets_one_message(run, old, new, message):
    status, out, err = run("score out", EXAMPLE.replace(old, new))
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert message in err


def test_fractional_counts_survive_a_file_that_an_earlier_reader_refuses():
    written = statistics_by(EXAMPLE.replace(COUNT, "[1 / (index + 1), 1]"))
    save_statistics(Path("counts"), {"system": written})
    assert load_statistics(Path("counts"))["system"].counts[:, 0].tolist() == [1, 1 / 2, 1 / 3, 1 / 4]
    assert json.loads(lzma.decompress(Path("counts").read_bytes()))["format"] == 2


def test_stored_statistics_are_never_silently_scored_by_another_formula(caplog):
    save_statistics(Path("counts"), {"system": statistics_by(EXAMPLE.replace(SCORE, "matches - sentences"))})
    stored = load_statistics(Path("counts"))["system"]
    assert (stored.summary(), caplog.messages) == ({"score": -1}, [])
    unload_plugins()
    for use in (stored.summary, lambda: resampled(stored)):
        with pytest.raises(GecflowError, match="'exact-match', which is not loaded"):
            use()
    statistics_by(EXAMPLE)
    stored.summary()
    assert "another version of its plug-in" in caplog.text


def test_counts_of_no_metric_are_a_percentage_only_if_they_can_be_one():
    assert Statistics("same-tag", "same-tag|gecflow:0.1.0", np.array([[1, 2], [0, 2]])).summary() == {"score": 25}
    with pytest.raises(GecflowError, match="not loaded"):
        Statistics("later", "later|gecflow:9", np.ones((2, 3), int)).summary()
