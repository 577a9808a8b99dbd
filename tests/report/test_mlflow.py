"""A shared tracking store, and the dashboard in a real browser."""

import os
import signal
import subprocess
from contextlib import chdir

import pytest
from mlflow import MlflowClient

from gecflow.cli.main import main
from tests.workflow.servers import free_port, listens, postgresql, wait_until
from tests.workflow.studies import ENVIRONMENT, run


def test_two_people_share_a_postgresql_store_and_each_replaces_only_their_own_runs(copy_of_study, monkeypatch):
    first, second = copy_of_study("first"), copy_of_study("second")
    with postgresql() as address:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)

        def runs_after_logging(folder):
            with chdir(folder):
                assert main(["stage", "track"]) == 0
                client = MlflowClient(address)
                return {
                    one.info.run_id
                    for one in client.search_runs([client.get_experiment_by_name("files").experiment_id])
                }

        of_first = runs_after_logging(first)
        (second / "results/files/tables/main.md").write_text("another table")
        both = runs_after_logging(second)
        assert len(of_first) == 4 and of_first < both and len(both) == 8
        (second / "results/files/tables/main.md").write_text("a third table")
        later = runs_after_logging(second)
        assert of_first < later and len(later) == 8 and len(later - both) == 1
        assert runs_after_logging(first) == later


def test_the_dashboard_needs_a_study_and_a_free_port(tmp_path, monkeypatch, capsys, unused_port):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    for port, message in ((unused_port, "choose another with --port"), (free_port(), "run a study first")):
        assert main(["dashboard", "--port", str(port)]) == 1
        assert message in capsys.readouterr().err


@pytest.mark.slow
def test_the_printed_address_lists_the_runs_and_the_report_works_in_mlflows_frame(copy_of_study, browser):
    study, port = copy_of_study(), free_port()
    run(study, "gecflow", "stage", "track")
    options = {"cwd": study, "env": ENVIRONMENT, "stdout": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(["gecflow", "dashboard", "--port", str(port)], **options) as server:
        try:
            name, address = server.stdout.readline().split()
            assert name == "files:" and wait_until(lambda: listens(port))
            browser.context.set_offline(False)
            browser.route(
                lambda url: url.startswith("http") and f"//127.0.0.1:{port}/" not in url, lambda route: route.abort()
            )
            browser.set_default_timeout(90_000)
            browser.goto(address)
            browser.get_by_role("link", name="bold, output file (main)").wait_for()
            report = browser.get_by_role("link", name="report: tables and figures").get_attribute("href")
            browser.goto(f"http://127.0.0.1:{port}/{report}/artifacts/report/report.html")

            frame = browser.frame_locator("iframe")
            frame.get_by_role("link", name="Sentences").click()
            assert abs(frame.locator("#sentences").evaluate("(part) => part.getBoundingClientRect().top")) < 100
            frame.locator("[name=show]").select_option("right-wrong")
            assert frame.locator("#count").inner_text() == "1 of 3 sentences"
        finally:
            os.killpg(server.pid, signal.SIGKILL)
