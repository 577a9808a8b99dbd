import csv
import io
import json
import os

import pytest

from gecflow.cli.main import main
from tests.workflow.servers import ISOLATED, PASSWORD, USER, file_server
from tests.workflow.studies import ENVIRONMENT, SMALL, jobs_in, make_study, read_table, run

pytestmark = pytest.mark.slow

OWN_TEST_SET = (
    SMALL.rpartition("  other:")[0].replace("demo-test, sentences: [0, 6]", "mine").replace(", shards: 2", "")
)
OWN_TEST_SET += "corpora: {mine: {format: tsv, files: [mine.tsv]}}"
# In place of Snakemake, where only DVC's own behaviour is in question.
STAND_IN = """#!/bin/sh
results=results/$(sed -n 's/^name: //p' "$4")
mkdir -p $results/artifacts
echo made > $results/artifacts/report.html
echo '{"score": 1}' > $results/metrics.json
printf 'model,set,datastore,metric,lambda,score\\nm,s,d,gleu,0,1\\n' > $results/plots.csv
"""


@pytest.fixture
def alone(tmp_path):
    """The variables that keep git and DVC away from the machine's own settings."""
    author = {f"GIT_{role}_{part}": "test" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
    folders = {f"DVC_{kind}_DIR": str(tmp_path / kind) for kind in ("SITE_CACHE", "GLOBAL_CONFIG", "SYSTEM_CONFIG")}
    return ISOLATED | author | folders


def commit(folder, variables):
    run(folder, "git", "add", ".")
    run(folder, "git", "commit", "-m", "Run the study", **variables)


def add_remote(folder, **options):
    lines = "".join(f"    {name} = {value}\n" for name, value in options.items())
    with open(folder / ".dvc/config", "a") as config:  # which ends in its section `core`
        config.write(f"    remote = shared\n['remote \"shared\"']\n{lines}")


def test_a_study_travels_through_s3_and_dvc_sees_what_snakemake_would(tmp_path, alone):
    here, there = make_study(tmp_path / "here", OWN_TEST_SET), tmp_path / "over there"
    (here / "params.yaml").write_text("config: config/config.yaml\nversioned: results/small/artifacts\n")
    (here / "mine.tsv").write_text("He go to school by bus every day .\tHe goes to school by bus every day .\n")
    assert "train/tiny" in jobs_in(run(here, "dvc", "repro", **alone))
    with file_server("s3", tmp_path / "s3") as port:
        add_remote(here, url="s3://bucket/study", endpointurl=f"http://127.0.0.1:{port}")
        run(here, "dvc", "push", **alone)
        commit(here, alone)
        assert "artifacts" not in run(here, "git", "ls-files")
        run(tmp_path, "git", "clone", str(here), str(there))
        run(there, "dvc", "pull", **alone)
    assert jobs_in(run(there, "dvc", "repro", **alone)) == {"track"}  # MLflow's store does not travel
    assert run(there, "git", "status", "--short") == ""
    assert read_table(there, "small", "main") == read_table(here, "small", "main")

    # A file that dvc.yaml does not name.
    (there / "mine.tsv").write_text("He go to school by bus every day .\tHe went to school by bus every day .\n")
    assert "score/main/tiny/test" in jobs_in(run(there, "dvc", "repro", **alone))
    assert (there / "results/metrics.json").read_text() == (there / "results/small/metrics.json").read_text()


def test_no_experiment_or_checkout_deletes_work_and_commits_can_be_compared(tmp_path, alone):
    study = tmp_path / "study"
    assert main(["init", str(study)]) == 0
    (tmp_path / "snakemake").write_text(STAND_IN)
    (tmp_path / "snakemake").chmod(0o700)
    alone |= {"PATH": f"{tmp_path}{os.pathsep}{ENVIRONMENT['PATH']}"}
    run(study, "dvc", "repro", **alone)
    commit(study, alone)

    # Snakemake, run by hand or killed, makes files that dvc.lock does not list.
    work = [study / "results/open/artifacts/model", study / "results/open/artifacts/store"]
    for path in work:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("days of work")
    (tmp_path / "snakemake").write_text(STAND_IN.replace('"score": 1', '"score": 3'))
    run(study, "dvc", "exp", "run", "-S", "config=config/open.yaml", "-S", "versioned=results/open/artifacts", **alone)
    commit(study, alone)
    run(study, "dvc", "checkout", **alone)
    assert [path.read_text() for path in work] == ["days of work"] * 2
    assert (study / "results/demo/artifacts/report.html").exists()

    difference = json.loads(run(study, "dvc", "metrics", "diff", "HEAD~", "HEAD", "--json", **alone))
    assert difference == {"results/metrics.json": {"score": {"old": 1, "new": 3, "diff": 2}}}
    rows = csv.DictReader(io.StringIO(run(study, "dvc", "exp", "show", "--num=2", "--csv", **alone)))
    assert {(row["config"], row["score"]) for row in rows} == {("config/config.yaml", "1"), ("config/open.yaml", "3")}
    as_json = "--show-vega", "--targets", "results/plots.csv"
    plot = json.loads(run(study, "dvc", "plots", "diff", "HEAD~", "HEAD", *as_json, **alone))
    assert [(point["rev"], point["lambda"]) for point in plot["data"]["values"]] == [("HEAD~", "0"), ("HEAD", "0")]

    with file_server("sftp", tmp_path / "sftp") as port:
        add_remote(study, url=f"ssh://{USER}@127.0.0.1:{port}/bucket", password=PASSWORD, allow_agent="false")
        run(study, "dvc", "push", **alone, HOME=str(tmp_path))
    assert b"days of work" in [path.read_bytes() for path in (tmp_path / "sftp/files").rglob("*") if path.is_file()]


def test_a_folder_of_another_study_is_not_versioned_in_silence(tmp_path, monkeypatch, capsys):
    assert main(["init", str(tmp_path)]) == 0
    monkeypatch.chdir(tmp_path)
    assert main(["dvc", "config/open.yaml", "results/demo"]) == 1
    assert "give `versioned: results/open/artifacts`" in capsys.readouterr().err
