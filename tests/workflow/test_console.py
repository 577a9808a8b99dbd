"""What a run prints."""

import logging
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from gecflow.report.status import Status
from gecflow.study.estimates import Estimates, rough_duration

from gecflow.cli.main import main
from gecflow.study.plan.plan import Plan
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
    assert len(output.splitlines()) < 15 and "gecflow()" not in output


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


def test_a_dry_run_ends_with_time_and_disk_and_a_small_study_asks_for_little_memory():
    output = printed_by(".", "snakemake", "-n", "--cores", "2", "--configfile", SMALL_STUDY)
    minutes, megabytes = re.search(r"roughly (\d+) minutes on 2 cores, and (\d+) MB of disk.*\n$", output).groups()
    assert 10 < int(minutes) < 40 and 200 < int(megabytes) < 900  # as docs/studies.md measures it
    assert max(map(int, re.findall(r"mem_mb=(\d+)", output))) <= 12_000


def test_the_status_line_follows_jobs_and_the_progress_in_their_logs():
    plan, jobs = (
        Plan(SMALL_STUDY),
        [("set", "conll14"), ("train", "t5-small"), ("decode", "main", "t5-small", "conll14", "0")],
    )
    status = Status(plan, Estimates(plan, cores=1), lambda: jobs)

    def tell(**fields):
        assert not status.filter(logging.makeLogRecord({"levelno": logging.INFO, **fields}))

    def minutes_left():
        return int(re.search(r"about (\d+) minutes left", status.line())[1])

    status.start()
    status.stop()  # its thread, and not its bookkeeping
    tell(event="job_info", jobid=1, log=["logs/small/set/conll14.log"])
    tell(event="job_finished", job_id=1)
    tell(event="job_info", jobid=2, log=["logs/small/train/t5-small.log"])
    before = minutes_left()
    Path("logs/small/train").mkdir(parents=True)
    Path("logs/small/train/t5-small.log").write_text("\rtraining:  10%|█ | 20/200\rtraining:  85%|████ | 170/200")
    assert status.line().startswith("1 of 3 jobs done") and status.line().endswith("running train/t5-small 85%")
    assert minutes_left() < before


def test_the_time_left_falls_while_a_job_without_a_progress_bar_keeps_to_its_estimate(monkeypatch):
    plan, jobs = Plan(SMALL_STUDY), [("train", "t5-small"), ("decode", "main", "t5-small", "conll14", "0")]
    estimates, now = Estimates(plan, cores=1), 0
    monkeypatch.setattr("gecflow.report.status.time", SimpleNamespace(monotonic=lambda: now))
    status = Status(plan, estimates, lambda: jobs)
    status.start()
    status.stop()
    started = {"event": "job_info", "jobid": 1, "log": ["logs/small/train/t5-small.log"]}
    status.filter(logging.makeLogRecord({"levelno": logging.INFO, **started}))
    now = 0.8 * estimates.seconds(*jobs[0])
    left = sum(estimates.seconds(*job) for job in jobs) - now
    assert status.line() == f"0 of 2 jobs done, about {rough_duration(left)} left; running train/t5-small"


def test_int8_is_expected_to_shorten_keys_and_decoding_but_not_training():
    Path("fast.yaml").write_text(f"{SMALL_STUDY.read_text()}\nprecision: int8\n")
    usual, fast = (Estimates(Plan(config), cores=1) for config in (SMALL_STUDY, Path("fast.yaml")))
    for job in (("keys", "t5-small", "authentic", "0-1000"), ("decode", "main", "t5-small", "conll14", "0")):
        assert fast.seconds(*job) < 0.75 * usual.seconds(*job)
    assert fast.seconds("train", "t5-small") == usual.seconds("train", "t5-small")


def test_another_way_to_find_examples_is_not_expected_to_decode_again():
    def seconds(keys):
        more = f"{{kind: main, models: t5-small, sets: conll14, datastores: authentic, reuses: main, decoding: {keys}}}"
        Path("more.yaml").write_text(SMALL_STUDY.read_text().replace("experiments:", f"experiments:\n  more: {more}"))
        return Estimates(Plan(Path("more.yaml")), cores=1).seconds("decode", "more", "t5-small", "conll14", "0")

    assert seconds("{examples: search}") == seconds("{}") < seconds("{temperature: 7}")
