"""A study folder that an earlier release made and ran, with that release's own code from git's history."""

import io
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from gecflow.cli.main import main
from gecflow.report.jobs import tables
from tests.tiny import save_tiny
from tests.workflow.jobs import CONFIG, due, jobs_run
from tests.workflow.studies import PACKAGE, read_table, run

STUDY = """
name: mine
threads: 1
resamples: 20
corpora:
  exam: {format: parallel, files: [test.src, test.ref]}
  own: {format: tsv, files: [pairs.tsv]}
sets:
  test: {corpus: exam, metrics: [gleu]}
datasets:
  pairs: {corpora: [own]}
models:
  tiny: {base: base, data: pairs, recipe: {steps: 3}}
datastores:
  store: {data: pairs}
experiments:
  main: {models: [tiny], sets: [test], datastores: [store]}
"""
FILES = {
    CONFIG: STUDY,
    "test.src": "He go to school every day .\n",
    "test.ref": "He goes to school every day .\n",
    "pairs.tsv": "She like it .\tShe likes it .\nI have two cat .\tI have two cats .\n",
}
JOBS = [
    *("set test", "dataset pairs", "train tiny", "keys tiny pairs 0-end", "datastore tiny store"),
    *("decode main tiny test 0", "score main tiny test", "compare main", "table main"),
]
ARTIFACTS = Path("results/mine/artifacts")


@pytest.fixture(params=["fb7f967", pytest.param("4587f62", marks=pytest.mark.slow)])
def release(request, tmp_path, monkeypatch):
    archive = subprocess.run(["git", "archive", request.param], cwd=PACKAGE.parents[1], capture_output=True)
    if archive.returncode:
        pytest.skip(f"this copy lacks the commit {request.param}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(tmp_path / "release", filter="data")
    as_released = {"PYTHONPATH": str(tmp_path / "release/workflow")}
    run(tmp_path, sys.executable, "-m", "gecflow", "init", "study", **as_released)
    monkeypatch.chdir(tmp_path / "study")
    for name, text in FILES.items():
        Path(name).write_text(text)
    save_tiny(Path("base"), "t5", words=sorted({word for text in list(FILES.values())[1:] for word in text.split()}))
    program = f"from gecflow.cli.main import main\nfor job in {JOBS}: assert main(['stage', *job.split()]) == 0"
    run(".", sys.executable, "-c", program, **as_released)
    return request.param


def test_an_upgraded_clone_keeps_its_units_when_its_sets_are_made_and_not_when_one_changes(release):
    shutil.rmtree(ARTIFACTS)
    Path("base").rename("not here yet")
    assert main(["upgrade"]) == 0
    Path("not here yet").rename("base")
    assert main(["stage", "set", "test"]) == 0 and main(["stage", "dataset", "pairs"]) == 0
    assert {job.split("/")[0] for job in due(target=tables)} == {"compare", "table", "overview"}
    Path("test.ref").write_text("He went to school every day .\n")
    assert main(["stage", "set", "test"]) == 0
    assert due(target=tables)["score/main/tiny/test"] == "changed: artifacts/sets/test"


def test_an_upgraded_folder_keeps_its_weights_its_stores_and_the_users_edits(release, capsys):
    costly = {
        path: path.read_bytes() for kind in ("models", "keys", "datastores") for path in (ARTIFACTS / kind).rglob("*.*")
    }
    (notes := ARTIFACTS / "outputs/main/tiny/test/notes.txt").write_text("mine")
    with open("rules/score.smk", "a") as rules, open("profiles/default/config.yaml", "a") as profile:
        rules.write("# my edit\n")
        profile.write("keep-going: true\n")
    scores = [row["Score"] for row in read_table(Path(), "mine", "main")]
    assert main(["stage", "train", "tiny"]) == 1 and "run `gecflow upgrade" in capsys.readouterr().err

    assert main(["upgrade"]) == 0
    assert not Path("rules").exists() and "# my edit" in Path("set-aside/before-upgrade-1/rules/score.smk").read_text()
    assert all(line in Path("profiles/default/config.yaml").read_text() for line in ("keep-going", "logger: gecflow"))
    redone = {job.split("/")[0] for job in jobs_run()} - {"set", "dataset", "score", "compare", "table", "overview"}
    assert redone == ({"decode"} if release == "4587f62" else set())  # which decoded with the lossy shortcuts
    assert all(path.read_bytes() == content for path, content in costly.items()) and notes.exists()
    assert [row["Score"] for row in read_table(Path(), "mine", "main")] == scores
    assert "gecflow 0.1.0 (train, keys, datastore" in Path("results/mine/README.md").read_text()
    assert "Nothing to be done" in run(".", "snakemake", "tables")

    # An edit that was made after the old release's last run is not taken for done.
    shutil.rmtree("results/mine/stamps")
    CONFIG.write_text(STUDY.replace("steps: 3", "steps: 4"))
    assert main(["upgrade"]) == 0 and "train/tiny" in due()
