"""Logging to a folder's own database, to a real server and to PostgreSQL, and the dashboard in a real browser."""

import getpass
import hashlib
import json
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest
import yaml
from mlflow import MlflowClient

from gecflow.cli.main import main
from gecflow.report.mlflow import tracking
from gecflow.report.mlflow.runs import Run, study_runs
from gecflow.report.mlflow.store import store_identity
from gecflow.study.plan.plan import Plan
from tests.workflow.servers import free_port, listens, postgresql, running, wait_until
from tests.workflow.studies import ENVIRONMENT, printed_by

REPORT, NOTE = "report: tables and figures", "mlflow.note.content"
TABLE, CONFIG = Path("results/files/tables/main.md"), Path("config/config.yaml")
TRACK = ("gecflow", "stage", "track")
SENTENCE = b"Nobody knows why it rained"


@pytest.fixture(autouse=True)
def _no_store_of_the_machine(monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)


def active_runs(client, study="files"):
    return client.search_runs([client.get_experiment_by_name(study).experiment_id])


def named(client, name, study="files"):
    (run,) = (run for run in active_runs(client, study) if run.info.run_name == name)
    return run


def logged_ids(folder):
    """Logs in this process, which only a store with an absolute address allows."""
    with chdir(folder):
        assert main(TRACK[1:]) == 0
    return {run.info.run_id for run in active_runs(MlflowClient())}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def identity_of(folder):
    with chdir(folder):
        return store_identity()


@pytest.fixture(scope="module")
def open_runs():
    with chdir(Path(__file__).parents[2]):
        return list(study_runs(Plan(Path("config/open.yaml"))))


def run_of(runs, experiment, model, system):
    wanted = {"experiment": experiment, "model": model, "system": system}
    (run,) = (run for run in runs if wanted.items() <= run.params.items())
    return run


def test_a_run_says_which_seeds_it_stands_for(open_runs):
    assert len({run.name for run in open_runs}) == len(open_runs)
    for experiment, seeds in (("main", "0, 1, 2"), ("large-stores", "0")):
        params = run_of(open_runs, experiment, "t5-small", "plain").params
        assert params["seeds"] == seeds and "seed" not in params
    trainings = [run for run in open_runs if run.tags["kind"] == "training" and run.params["model"] == "flan"]
    assert {run.name: run.params["seed"] for run in trainings} == {f"training: flan, seed {n}": n for n in range(3)}


def test_every_run_of_a_model_can_be_charted_against_lambda_and_its_stores_size(open_runs):
    stores = ("plain", "synthetic-1k-lambda0.5", "synthetic-256k-lambda0.5")
    sizes = [run_of(open_runs, "large-stores", "t5-small", system).metrics["datastore pairs"] for system in stores]
    assert sizes == [0, 1000, 256_000]
    assert {run.metrics["datastore pairs"] for run in open_runs if run.params.get("experiment") == "targeted"} == {
        0,
        1000,
    }
    tuned = run_of(open_runs, "main", "t5-small", "authentic-tuned")
    assert [tuned.params[f"jfleg-test seed {seed} lambda"] for seed in range(3)] == [0.25, 0.25, 0.1]
    assert (tuned.metrics["conll14 lambda"], tuned.metrics["jfleg-test lambda"]) == pytest.approx((0.25, 0.2))
    assert all("lambda" in run.metrics for run in open_runs if "beam" in run.params)


def test_a_difference_names_its_baseline_and_has_its_interval(open_runs):
    run = run_of(open_runs, "main", "flan", "authentic-lambda0.5")
    assert run.name == "flan, kNN with authentic, λ=0.5 (main)"
    parts = [run.metrics[f"conll14 M2 F0.5 {part} vs plain search"] for part in ("delta low", "delta", "delta high")]
    assert parts == pytest.approx([-4.93, -3.81, -2.68], abs=0.005)
    tests = [name for run in open_runs for name in run.metrics if {"delta", "p"} & set(name.split())]
    assert all(" vs " in name for name in tests) and any(" vs flan " in name for name in tests)


def test_a_blank_file_is_not_logged(copy_of_study):
    with chdir(copy_of_study()):
        TABLE.write_text("\n")
        *_, report = study_runs(Plan(CONFIG))
    assert TABLE not in report.artifacts["tables"] and TABLE.with_suffix(".csv") in report.artifacts["tables"]


def test_a_copied_folder_has_all_its_runs_and_writes_nothing_at_the_old_place(copy_of_study, tmp_path):
    first, second = copy_of_study("first"), tmp_path / "second 100%"
    printed_by(first, *TRACK)
    client = MlflowClient(f"sqlite:///{first}/mlflow.db")
    report = named(client, REPORT).info
    client.set_tag(report.run_id, NOTE, "Ask about line 3.")
    by_hand = client.create_run(report.experiment_id, run_name="by hand").info.run_id
    for step in range(3):
        client.log_metric(by_hand, "loss", 1 / (1 + step), step=step)
    experiment = client.create_experiment("other", str(first / "mlruns/2"))  # the place that MLflow would choose there
    other = client.create_run(experiment, tags={"gecflow.digest": "0"}, run_name="its report")
    client.log_text(other.info.run_id, "its table", "table.md")

    shutil.copytree(first, second)
    before = contents(first)
    (second / TABLE).write_text("another table")
    printed_by(second, *TRACK)
    assert contents(first) == before and identity_of(first) != identity_of(second)

    client = MlflowClient(f"sqlite:///{second}/mlflow.db")
    experiments = {one.name: one.experiment_id for one in client.search_experiments()}
    assert experiments.keys() == {"Default", "files", "other"}
    runs = client.search_runs(list(experiments.values()))
    assert len(runs) == 6 and all(Path(run.info.artifact_uri).is_relative_to(second) for run in runs)
    report, by_hand = named(client, REPORT), named(client, "by hand")
    assert report.data.tags[NOTE] == "Ask about line 3."
    assert Path(report.info.artifact_uri, "tables/main.md").read_text() == "another table"
    assert SENTENCE in Path(report.info.artifact_uri, "report/report.html").read_bytes()
    assert Path(named(client, "its report", "other").info.artifact_uri, "table.md").read_text() == "its table"
    assert len(client.get_metric_history(by_hand.info.run_id, "loss")) == 3
    assert "gecflow.digest" not in by_hand.data.tags


@pytest.mark.slow
def test_a_deleted_database_is_made_anew_with_another_identity_even_after_a_kill(copy_of_study):
    study = copy_of_study()
    printed_by(study, *TRACK)
    identity = identity_of(study)
    (study / "mlflow.db").unlink()
    with subprocess.Popen(TRACK, cwd=study, env=ENVIRONMENT) as job:
        assert wait_until(lambda: any(path.stat().st_size > 50_000 for path in study.glob("*mlflow.db")))
        job.kill()
    assert identity_of(study) is None
    printed_by(study, *TRACK)
    assert identity_of(study) not in (None, identity)
    assert len(active_runs(MlflowClient(f"sqlite:///{study}/mlflow.db"))) == 4


def test_the_identity_follows_the_address_but_not_its_password(monkeypatch):
    def identity(address):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        return store_identity()

    for address in ("postgresql://me:{}@lab/runs", "postgresql://lab/runs?user=me&password={}"):
        assert identity(address.format("one")) == identity(address.format("two")) != identity("postgresql://lab/other")


def test_a_server_gets_no_private_text_and_keeps_what_users_wrote(copy_of_study, tmp_path, monkeypatch, capsys):
    study, port, server = copy_of_study(), free_port(), tmp_path / "server"
    server.mkdir()
    command = [sys.executable, "-m", "mlflow", "server", "--workers=1", "--host=127.0.0.1", f"--port={port}"]
    environment = ENVIRONMENT | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
    with running(command, tmp_path / "log", lambda: listens(port), cwd=server, env=environment):
        client = MlflowClient()
        # The report's run as version 0.1.0 left it, with a note and a tag of the user's.
        (study / ".snakemake/gecflow-origin").write_text("abc")
        origin = hashlib.sha256(json.dumps(["abc", getpass.getuser(), str(study)]).encode()).hexdigest()[:16]
        tags = {"kind": "report", "gecflow.digest": "0", "gecflow.origin": origin, NOTE: "Checked.", "lab": "A"}
        client.create_run(client.create_experiment("files"), tags=tags, run_name=REPORT)

        first = logged_ids(study)
        report = named(client, REPORT)
        assert len(first) == 4 and "report.html" in report.data.tags["withheld"]
        assert "mine" in report.data.tags["withheld"] and "shareable: true" in report.data.tags["withheld"]
        assert "tables/main.md" in [file.path for file in client.list_artifacts(report.info.run_id, "tables")]
        assert not any(SENTENCE in content for content in contents(server).values())

        shutil.rmtree(study / ".snakemake")
        assert logged_ids(study) == first

        config = yaml.safe_load((study / CONFIG).read_text())
        config["corpora"]["mine"]["shareable"] = True
        (study / CONFIG).write_text(yaml.safe_dump(config, sort_keys=False))
        assert len(logged_ids(study) ^ first) == 2
        tags = named(client, REPORT).data.tags
        assert (tags[NOTE], tags["lab"]) == ("Checked.", "A") and "withheld" not in tags
        assert any(SENTENCE in content for content in contents(server).values())

        def log_trainings(*models):
            params = {"base": "/home/me/my models/t5", "hub": "google-t5/t5-small"}
            trained = [
                Run(f"training {seed}", {"kind": "training"}, params | {"model": model, "seed": seed})
                for seed, model in enumerate(models)
            ]
            monkeypatch.setattr(tracking, "study_runs", lambda plan: [*study_runs(plan), *trained])
            logged_ids(study)
            return [named(client, run.name) for run in trained]

        earlier = log_trainings("t5", "t5@seed1")  # as earlier versions named them
        assert {"base": "t5", "hub": "google-t5/t5-small"}.items() <= earlier[0].data.params.items()
        client.set_tag(earlier[1].info.run_id, NOTE, "It diverged.")
        assert [run.data.tags.get(NOTE) for run in log_trainings("t5", "t5")] == [None, "It diverged."]

        client.delete_run(named(client, REPORT).info.run_id)
        assert main(["dashboard"]) == 0
        assert capsys.readouterr().out.startswith(f"files: http://127.0.0.1:{port}/#/experiments/1/runs")


@pytest.mark.parametrize(
    ("trained_on", "stored", "is_withheld"),
    [("mine", "open", False), ("open", "mine", True), ("open", "imitation", True), ("open", "restricted", True)],
)
def test_the_examples_of_a_datastore_count_as_text_and_training_data_does_not(
    trained_on, stored, is_withheld, tmp_path
):
    (tmp_path / "study.yaml").write_text(f"""
name: files
corpora: {{mine: {{format: tsv, files: [pairs.tsv]}}}}
sets: {{test: {{corpus: demo-test}}}}
datasets:
  open: {{corpora: demo-train}}
  mine: {{corpora: mine}}
  restricted: {{corpora: nucle}}
  imitation: {{corpora: demo-text, make: corrupt, like: mine}}
models: {{tiny: {{base: tiny, data: {trained_on}, recipe: {{steps: 1}}}}}}
datastores: {{part: {{data: {stored}}}, whole: {{join: part}}}}
experiments: {{main: {{models: tiny, sets: test, datastores: whole}}}}
""")
    plan = Plan(tmp_path / "study.yaml")
    run = tracking._without_private_text(Run(REPORT, {}, artifacts={"report": [plan.layout.page, TABLE]}), plan)
    assert run.artifacts["report"] == ([TABLE] if is_withheld else [plan.layout.page, TABLE])


def test_two_people_share_a_postgresql_store_and_each_replaces_only_their_own_runs(copy_of_study, monkeypatch):
    first, second = copy_of_study("first"), copy_of_study("second")
    with postgresql() as address:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        of_first, files = logged_ids(first), contents(first)
        both = logged_ids(second)
        assert len(of_first) == 4 and of_first < both and len(both) == 8
        assert contents(first) == files  # though MLflow keeps the experiment's files there
        (first / TABLE).write_text("another table")
        later = logged_ids(first)
        assert both - of_first < later and len(later) == 8 and len(later - both) == 1
        assert logged_ids(second) == later


def test_a_dead_database_is_tried_once_and_its_password_is_not_shown(copy_of_study, unused_port, monkeypatch, capsys):
    monkeypatch.chdir(copy_of_study())
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"postgresql://tester:hidden@127.0.0.1:{unused_port}/runs")
    monkeypatch.setattr("time.sleep", lambda seconds: pytest.fail("it waited to try again"))
    assert main(TRACK[1:]) == 1
    message = capsys.readouterr().err
    assert "could not log to MLflow" in message and "results are safe" in message and "hidden" not in message


def test_the_dashboard_needs_a_study_and_a_free_port(tmp_path, monkeypatch, capsys, unused_port):
    monkeypatch.chdir(tmp_path)
    for port, message in ((unused_port, "choose another with --port"), (free_port(), "run a study first")):
        assert main(["dashboard", "--port", str(port)]) == 1
        assert message in capsys.readouterr().err


@pytest.mark.slow
def test_the_printed_address_lists_the_runs_and_the_report_works_in_mlflows_frame(copy_of_study, browser):
    study, port = copy_of_study(), free_port()
    printed_by(study, *TRACK)
    options = {"cwd": study, "env": ENVIRONMENT, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["gecflow", "dashboard", "--port", str(port)], **options) as server:
        try:
            name, address = server.stdout.readline().split()
            assert name == "files:" and listens(port)
            browser.context.set_offline(False)
            browser.route(
                lambda url: url.startswith("http") and f"//127.0.0.1:{port}/" not in url, lambda route: route.abort()
            )
            browser.set_default_timeout(90_000)
            browser.goto(address)
            browser.get_by_role("link", name="bold (main)").wait_for()
            report = browser.get_by_role("link", name="report: tables and figures").get_attribute("href")
            browser.goto(f"http://127.0.0.1:{port}/{report}/artifacts/report/report.html")

            frame = browser.frame_locator("iframe")
            frame.get_by_role("link", name="Sentences").click()
            assert abs(frame.locator("#sentences").evaluate("(part) => part.getBoundingClientRect().top")) < 100
            frame.locator("[name=show]").select_option("right-wrong")
            assert frame.locator("#count").inner_text() == "1 of 3 sentences"
            frame.get_by_role("button", name="LaTeX").first.click()
            frame.locator("#copy").click()
            frame.locator("[name=search]").press("Control+V")
            assert frame.locator("[name=search]").input_value().startswith(r"\begin{table*}")
        finally:
            server.terminate()
    assert wait_until(lambda: not listens(port))
