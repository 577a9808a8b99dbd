"""A study of four output files whose errors lie in known sentences: its ties, its best on dev, and its lengths."""

import json
from contextlib import chdir
from pathlib import Path

import pytest

from gecflow.cli.main import main
from gecflow.errors import GecflowError
from gecflow.report.experiment import experiment_tables
from gecflow.study.plan.plan import Plan
from tests.workflow.jobs import CONFIG, run_study
from tests.workflow.studies import read_table

# Thirty sentences of 6 tokens, thirty of 10, and two of 20. Each has one error.
LENGTHS = [6] * 30 + [10] * 30 + [20] * 2
# By system, the sentences that it mends on dev and on test.
MENDED = {
    "short": (range(30), range(30)),
    "long": (range(30, 59), range(30, 62)),
    "dev-star": (range(62), range(3)),
    "all": (range(50), range(55)),
}
STUDY = f"""
name: study
resamples: 300
corpora: {{mine: {{format: m2, files: [gold.m2]}}}}
sets:
  dev: {{corpus: mine, role: dev, metrics: m2}}
  test: {{corpus: mine, metrics: m2, dev: dev}}
outputs: { {name: {"dev": f"{name}.dev", "test": f"{name}.test"} for name in MENDED} }
labels: {{all: $All$ of \\them$}}
experiments:
  main: {{systems: {list(MENDED)}, sets: [dev, test], baseline: best}}
  lengths: {{systems: [short, all], sets: test, up_to: [10, 3, 7, 8, 99]}}
"""


def sentence(line, verb="go"):
    return " ".join(["He", verb, "to", "room", str(line), *["again"] * (LENGTHS[line] - 6), "."])


def write_gold(path, lines):
    path.write_text("".join(f"S {sentence(line)}\nA 1 2|||SVA|||goes|||REQUIRED|||-NONE-|||0\n\n" for line in lines))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slices") / "study"
    assert main(["init", str(folder)]) == 0
    with chdir(folder):
        write_gold(Path("gold.m2"), range(62))
        for name, by_set in MENDED.items():
            for suffix, mended in zip(("dev", "test"), by_set, strict=True):
                lines = (sentence(line, "goes" if line in mended else "go") for line in range(62))
                Path(f"{name}.{suffix}").write_text("\n".join(lines))
        CONFIG.write_text(STUDY)
        run_study()
    return folder


@pytest.fixture
def study(folder, monkeypatch):
    monkeypatch.chdir(folder)
    return Plan(CONFIG).study


def tables(study, experiment):
    return {table.title: table for table in experiment_tables(study, study.results(experiment))}


def test_dev_alone_chooses_the_best_baseline(study):
    on_test = {score.model: score for score in study.results("main").scores if score.set == "test"}
    assert {score.baseline for score in on_test.values()} == {"dev-star", None}
    assert on_test["dev-star"].baseline is None and on_test["all"].delta > 70


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [(", dev: dev}", "}", "test needs `dev:`"), ("sets: [dev, test]", "sets: test", "chosen on dev; add that")],
)
def test_the_best_baseline_needs_scores_on_dev(study, tmp_path, old, new, message):
    (tmp_path / "other.yaml").write_text(STUDY.replace(old, new))
    with pytest.raises(GecflowError, match=message):
        Plan(tmp_path / "other.yaml")


def test_a_table_groups_the_systems_that_cannot_be_told_apart(study):
    rows = tables(study, "main")["Ties on test"].rows
    assert [(row["System"], row["Groups"]) for row in rows[1:]] == [("long", "b"), ("short", "b"), ("dev-star", "c")]


def test_a_range_of_lengths_has_the_score_and_interval_of_its_sentences_alone(study, tmp_path, capsys):
    short, _ = tables(study, "lengths")["Scores by sentence length: M2 F0.5 on test"].rows
    assert list(short) == ["System", "6 to 7", "9 to 10", "11 to 20"]
    assert (short["6 to 7"].score, short["9 to 10"].score, short["11 to 20"]) == (100, 0, 0)

    write_gold(tmp_path / "gold.m2", range(30, 60))
    for name in ("short", "all"):
        (tmp_path / name).write_text("\n".join(Path(f"{name}.test").read_text().splitlines()[30:60]))
    files = [str(tmp_path / name) for name in ("short", "all", "gold.m2")]
    assert main(["compare", *files[:2], "--metric=m2", "--gold", files[2], "--resamples=300", "--json"]) == 0
    (expected,) = json.loads(capsys.readouterr().out)
    (row,) = (row for row in read_table(Path(), "study", "lengths") if row["Tokens"] == "9 to 10" and row["Δ"])
    assert [float(row[key]) for key in ("Δ", "Δ low", "Δ high")] == pytest.approx([expected["delta"], *expected["ci"]])
    assert Path("results/study/figures/lengths.png").read_bytes().startswith(b"\x89PNG")
