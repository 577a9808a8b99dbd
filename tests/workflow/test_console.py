"""What a run prints."""

import logging
import re
import subprocess
import sys
from pathlib import Path

import pytest
from snakemake.settings.types import OutputSettings

from gecflow.cli.main import main
from gecflow.study.plan.plan import Plan
from gecflow.study.plan.sizes import most_gigabytes
from snakemake_logger_plugin_gecflow import LogHandler
from tests.workflow.studies import printed_by

SMALL_STUDY = Path(__file__).parents[2] / "config/small.yaml"
STUDY = """
name: mine
corpora: {mine: {format: parallel, files: [test.src, test.src]}}
sets: {test: {corpus: mine, metrics: gleu}}
outputs: {short: {test: short.txt}}
experiments: {main: {systems: short, sets: test}}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    assert main(["init", str(tmp_path)]) == 0
    monkeypatch.chdir(tmp_path)


def test_a_failed_job_shows_its_own_message_and_little_else():
    for name, text in {"config/config.yaml": STUDY, "test.src": "a b\nc d\n", "short.txt": "a b\n"}.items():
        Path(name).write_text(text)
    output = printed_by(".", "snakemake", fails=True)
    assert "score/main/short/test failed" in output and "short.txt:2: 1 lines, but" in output
    assert len(output.splitlines()) < 15


def test_a_finished_jobs_log_ends_with_the_peak_memory_of_its_largest_process():
    Path("config/config.yaml").write_text(STUDY)
    Path("test.src").write_text("a b\nc d\n")
    job = "from gecflow.cli.main import main; main(['stage', 'set', 'test'])"
    worker = "import subprocess, sys; subprocess.run([sys.executable, '-c', 'b\"x\" * 700_000_000']); "

    def peak(program):
        # Through a shell that forks, since a process starts with the peak of the one that it replaces.
        command = ["sh", "-c", '"$@"; true', "sh", sys.executable, "-c", program]
        log = subprocess.run(command, capture_output=True, text=True).stderr
        return int(re.search(r"took \d+ s, and its largest process (\d+) MB\n$", log)[1])

    assert peak(job) < 700 <= peak(worker + job) < 800


def test_snakemakes_own_answers_are_not_hidden():
    assert "evaluation_set" in printed_by(".", "snakemake", "--list-rules")


def test_a_dry_run_gives_the_disk_and_each_jobs_reason_and_a_small_study_asks_for_little_memory():
    output = printed_by(".", "snakemake", "-n", "--configfile", SMALL_STUDY)
    assert 200 < int(re.search(r"roughly (\d+) MB of disk", output)[1]) < 900  # as docs/studies.md measures it
    assert "\ntrain/t5-small: it has not been run\n" in output
    assert most_gigabytes(Plan(SMALL_STUDY)) <= 12


def test_the_status_line_follows_jobs_and_shows_their_own_progress():
    console = LogHandler(OutputSettings(), None)

    def tell(**fields):
        console.emit(logging.makeLogRecord({"levelno": logging.INFO, "rule_msg": "", **fields}))

    tell(event="job_info", jobid=1, wildcards={"job": "set/test"}, log=["set.log"])
    tell(event="job_finished", job_id=1)
    tell(event="progress", done=1, total=3)
    tell(event="job_info", jobid=2, wildcards={"job": "train/ours"}, log=["train.log"])
    assert console.status() == "1 of 3 jobs done; running train/ours"
    Path("train.log").write_text("loading\n\rtraining 10%, 09:00 left\rtraining 85%, 01:30 left")
    assert console.status() == "1 of 3 jobs done; running train/ours (training 85%, 01:30 left)"
    console.close()
