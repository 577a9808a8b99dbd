"""A study whose units run on different machines, with only what git holds passing between them."""

import json
import lzma
import shutil
from base64 import b64decode
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gecflow.cli.main import main
from gecflow.errors import GecflowError
from gecflow.models.recipe import Lora, Recipe
from gecflow.models.training.loop import train
from gecflow.results.records import read_record
from gecflow.study.jobs.restore import restore_outputs, save_output_edits
from gecflow.study.plan import code
from tests.workflow.jobs import CONFIG, due, jobs_run
from tests.workflow.studies import jobs_in, make_study, read_table, run

STUDY = """
name: shared
portable: true
threads: 1
resamples: 200
corpora:
  mine: {format: tsv, files: [pairs.tsv]}
sets:
  dev: {corpus: demo-dev, sentences: [0, 3], metrics: m2, role: dev}
  test: {corpus: demo-test, sentences: [0, 6], metrics: m2, dev: dev}
datasets:
  authentic: {corpora: demo-train, pairs: 60}
  stored: {corpora: mine}
models:
  first: {base: tiny base, data: authentic, recipe: {steps: 5, learning_rate: 0.01}}
  tiny: {continues: first, data: authentic, seeds: [0, 1], recipe: {steps: 5, learning_rate: 0.01}}
datastores:
  stored: {data: stored}
ensembles:
  vote: {of: tiny, min_votes: 2}
experiments:
  tune: {models: tiny, sets: dev, datastores: stored, grid: {lambda: [0.2, 0.9]}}
  main: {models: tiny, systems: vote, sets: test, datastores: stored, tuned_by: tune}
  example-match: &examples {models: tiny, sets: test, datastores: stored, reuses: main}
  one-seed:
    <<: *examples
    kind: example-match
    seeds: 1
    decoding: {examples: search}
"""
OUTPUTS = "results/shared/artifacts/outputs/main"


@pytest.fixture(scope="module")
def first_machine(tmp_path_factory):
    folder = make_study(tmp_path_factory.mktemp("portable") / "study", STUDY)
    (folder / "pairs.tsv").write_text("She like it .\tShe likes it .\nI is here .\tI am here .\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        jobs_run()
    return folder


@pytest.fixture
def clone(first_machine, tmp_path, monkeypatch):
    ignored = shutil.ignore_patterns("artifacts", "data", "logs", ".snakemake")
    monkeypatch.chdir(shutil.copytree(first_machine, tmp_path / "clone", ignore=ignored))
    return tmp_path / "clone"


def in_git(folder):
    files = (path for path in (folder / "results").rglob("*") if path.is_file() and "artifacts" not in path.parts)
    return {path.relative_to(folder): path.read_bytes() for path in files}


def stages(output):
    return {job.split("/")[0] for job in jobs_in(output)}


def test_a_clone_gets_every_output_and_the_report_without_training_or_decoding(first_machine, clone):
    output = run(clone, "snakemake", "--cores", "2", "results/shared/artifacts/report.html")
    assert "restore" in stages(output) and stages(output).isdisjoint({"dataset", "train", "keys", "decode"})
    texts = list((first_machine / OUTPUTS).rglob("*.txt"))
    assert len(texts) == 7
    assert all((clone / path.relative_to(first_machine)).read_text() == path.read_text() for path in texts)
    assert read_table(clone, "shared", "main") == read_table(first_machine, "shared", "main")
    assert in_git(clone) == in_git(first_machine)

    CONFIG.write_text(STUDY.replace("[0.2, 0.9]", "[0.2, 0.8]"))
    assert {"train/tiny", "decode/main/tiny/test/0"} <= jobs_in(run(clone, "snakemake", "-n", "tables"))


def test_an_experiment_runs_only_its_seeds_and_decodes_nothing_anew_for_other_examples(first_machine):
    (record,) = (first_machine / "results/shared/statistics/decoded/one-seed").rglob("*.json")
    assert record.parent.name == "tiny@seed1" and read_record(record)["costs"]["rows"] == 0


def test_only_a_missing_unit_is_made_and_rerun_makes_a_finished_one(clone):
    assert "train/tiny" in jobs_in(run(clone, "snakemake", "-n", "model-tiny", "--config", "rerun=true"))
    shutil.rmtree("results/shared/statistics/decoded/main/tiny@seed1")
    trained = {job for job in jobs_run() if job.startswith("train/")}
    assert trained == {"train/first", "train/tiny@seed1"}


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        (CONFIG, "pairs: 60", "pairs: 50"),
        (CONFIG, "base: tiny base,", "base: tiny base, prefix: a,"),
        (CONFIG, "{data: stored}", "{data: stored, pairs: 1}"),
        (CONFIG, "[0, 3]", "[0, 4]"),
        (CONFIG, "threads: 1", "precision: int8"),
        (Path("pairs.tsv"), "likes", "liked"),
        (Path("tiny base/config.json"), "{", "{ "),
    ],
)
def test_a_unit_is_not_finished_once_anything_behind_it_has_changed(clone, file, old, new):
    file.write_text(file.read_text().replace(old, new, 1))
    assert {"train/tiny", "decode/main/tiny/test/0"} <= due().keys()


def test_what_only_the_report_reads_leaves_units_finished(clone):
    CONFIG.write_text(STUDY.replace("resamples: 200", "resamples: 50\nabout: Ours.").replace("threads: 1", ""))
    assert {job.split("/")[0] for job in due()}.isdisjoint({"dataset", "train", "keys", "decode"})


def test_a_renamed_study_keeps_its_units(clone):
    CONFIG.write_text(STUDY.replace("name: shared", "name: renamed"))
    Path("results/shared").rename("results/renamed")
    assert {job.split("/")[0] for job in due()}.isdisjoint({"dataset", "train", "keys", "decode"})


def test_a_unit_that_came_through_git_is_kept_when_the_code_changes_and_the_page_says_so(clone, monkeypatch):
    jobs_run()  # so that the sets are here, and are made again with the new code
    monkeypatch.setattr(code, "_version", lambda name: "99")
    assert "errant-gold/test" in due() and not any(job.startswith(("train", "decode")) for job in due())
    assert {job.split("/")[0] for job in jobs_run()}.isdisjoint({"dataset", "train", "keys", "decode"})
    assert "earlier code ran: gecflow" in Path("results/shared/README.md").read_text()


def test_another_base_under_an_adapter_is_noticed_in_a_clone(clone):
    Path("pairs.tsv").write_text("I is here .\tI am here .\n")
    train("tiny base", Path("pairs.tsv"), Path("adapter"), Recipe(steps=1, lora=Lora()))
    study = (
        STUDY.partition("datasets:")[0]
        + "models: {given: {base: adapter}}\nexperiments: {main: {models: given, sets: test}}"
    )
    CONFIG.write_text(study)
    jobs_run()
    shutil.rmtree("results/shared/artifacts")
    assert "decode/main/given/test/0" not in due()
    weights = Path("tiny base/model.safetensors")
    weights.write_bytes(weights.read_bytes()[:-1] + b"\0")
    assert due()["decode/main/given/test/0"] == "changed: the base of that adapter"


def test_edits_spell_out_no_sentence_even_of_a_shifted_output(tmp_path):
    sources = ["Walruses migrate northwards .", "Geraniums need little watering ."]
    save_output_edits(path := tmp_path / "edits.json.xz", sources, {"shifted": sources[::-1]})
    stored = json.loads(lzma.decompress(path.read_bytes()))
    assert stored.keys() == {"format", "source", "sealed"}
    with pytest.raises(lzma.LZMAError):
        lzma.decompress(b64decode(stored["sealed"]))
    assert b"Walruses" not in b64decode(stored["sealed"])


def test_the_command_prints_a_committed_output_and_refuses_another_source(first_machine, clone, capsys):
    sets, edits = first_machine / "results/shared/artifacts/sets", "results/shared/edits/main/tiny/test.json.xz"
    (source,) = (sets / "test").glob("source*")
    assert main(["restore", edits, "--source", str(source), "--system", "stored-tuned"]) == 0
    assert capsys.readouterr().out == (first_machine / OUTPUTS / "tiny/test/stored-tuned.txt").read_text()
    assert main(["restore", edits, "--source", str(sets / "dev" / source.name)]) == 1
    assert "not the source of" in capsys.readouterr().err


sentences = st.lists(st.sampled_from(["a", "b", "é", "|||", '"']), max_size=8).map(" ".join)


@given(st.lists(st.tuples(sentences, sentences), max_size=4))
def test_edits_give_back_any_output(tmp_path_factory, pairs):
    path, sources, lines = (
        tmp_path_factory.getbasetemp() / "edits.json.xz",
        [a for a, _ in pairs],
        [b for _, b in pairs],
    )
    save_output_edits(path, sources, {"system": lines})
    assert restore_outputs(path, sources, Path("source")) == {"system": lines}
    assert restore_outputs(path, [*sources, "", " "], Path("source")) == {"system": lines}


def test_a_damaged_file_of_edits_is_named(tmp_path):
    save_output_edits(path := tmp_path / "edits.json.xz", ["a b"], {"system": ["a c"]})
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(GecflowError, match=r"edits\.json\.xz: not a study's file of edits, or damaged"):
        restore_outputs(path, ["a b"], Path("source"))
