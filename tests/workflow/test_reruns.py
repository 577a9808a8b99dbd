"""One study under real Snakemake, changed as users change theirs. The tests build on one another."""

import json
import os
import shutil

import pytest

from tests.workflow.studies import jobs_in, make_study, read_table, run

pytestmark = pytest.mark.slow

STUDY = """
name: reruns
threads: 1
resamples: 50
corpora:
  mine: {format: parallel, files: [test.src, "test{0}.ref"]}
sets:
  test: {corpus: mine, metrics: gleu}
datasets:
  authentic: {corpora: demo-train, pairs: 20}
models:
  tiny: {base: tiny base, data: authentic, recipe: {steps: 2}}
datastores:
  authentic: {data: authentic}
outputs:
  theirs: {test: theirs.txt}
experiments:
  main: {models: tiny, sets: test, datastores: authentic, lambdas: [0.5], systems: theirs}
"""
CONFIG, TABLE = "config/{my} study.yaml", "results/reruns/tables/main.csv"
CORRECT = "He goes to school every day .\nShe has two cats at home .\n"


def snakemake(study, *flags):
    return run(study, "snakemake", TABLE, *flags, "--configfile", CONFIG)


def edit(study, old, new):
    text = (study / CONFIG).read_text()
    assert old in text
    (study / CONFIG).write_text(text.replace(old, new))


def replace_by_older(path, content):
    path.write_bytes(content)
    os.utime(path, (0, 0))


def their_score(study):
    return next(float(row["Score"]) for row in read_table(study, "reruns", "main") if row["Model"] == "theirs")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = make_study(tmp_path_factory.mktemp("reruns") / "Ann's {first} study", STUDY)
    (folder / CONFIG).write_text(STUDY)
    (folder / "test.src").write_text("He go to school every day .\nShe has two cat at home .\n")
    (folder / "test{0}.ref").write_text(CORRECT)
    (folder / "theirs.txt").write_text(CORRECT)
    snakemake(folder)
    return folder


def test_a_new_reference_with_an_older_date_is_scored_and_a_new_lambda_alone_is_decoded(study):
    assert their_score(study) == 100
    replace_by_older(study / "test{0}.ref", CORRECT.replace("goes", "went").encode())
    edit(study, "[0.5]", "[0.5, 0.9]")
    edit(study, "\nsets:\n", "\nsets:\n  added: {corpus: demo-test, metrics: gleu}\n")
    output = snakemake(study)
    assert their_score(study) < 100
    assert "decoding 1 of 3 settings" in (study / "logs/reruns/decode/main/tiny/test/0.log").read_text()
    # The pairs were checked against the changed sets, and came out as they were.
    assert {job.split("/")[0] for job in jobs_in(output)} <= {
        *("download", "set", "dataset", "decode", "score", "compare", "table")
    }
    assert "dataset/authentic" in jobs_in(output) and not jobs_in(snakemake(study, "-n"))


def test_a_new_seed_reruns_nothing_old(study):
    edit(study, "threads: 1", "threads: 1\nseeds: [0, 1]")
    planned = jobs_in(snakemake(study, "-n"))
    edit(study, "\nseeds: [0, 1]", "")
    assert "train/tiny@seed1" in planned
    assert {job for job in planned if "@seed1" not in job} == {"compare/main", "table/main"}


@pytest.mark.parametrize(
    "file", ["tiny base/model.safetensors", "results/reruns/artifacts/models/tiny/model.safetensors"]
)
def test_swapped_weights_are_noticed_whatever_their_date(study, file):
    weights = (study / file).read_bytes()
    replace_by_older(study / file, weights[:-1] + b"\0")
    planned = jobs_in(snakemake(study, "-n"))
    replace_by_older(study / file, weights)
    assert {"train/tiny", "decode/main/tiny/test/0"} <= planned


def test_deleted_weights_are_trained_again(study, tmp_path):
    weights = study / "results/reruns/artifacts/models/tiny/model.safetensors"
    shutil.move(weights, tmp_path)
    planned = jobs_in(snakemake(study, "-n"))
    shutil.move(tmp_path / weights.name, weights)
    assert "train/tiny" in planned


def test_a_pair_that_becomes_a_test_sentence_is_dropped_and_the_model_is_retrained(study):
    source = (study / "results/reruns/artifacts/datasets/authentic.tsv").read_text().split("\t")[0]
    replace_by_older(study / "test.src", f"{source}\nShe has two cat at home .\n".encode())
    planned = jobs_in(run(study, "snakemake", "results/reruns/statistics/models/tiny.json", "--configfile", CONFIG))
    record = json.loads((study / "results/reruns/statistics/datasets/authentic.json").read_text())
    assert "train/tiny" in planned and record["leaks"] == {"test": 1}
