import os
import subprocess
import sys
from pathlib import Path

import pytest

from gecflow.study.plan.plan import Plan
from gecflow.study.running.gpus import gpus_needed
from tests.workflow.studies import ENVIRONMENT, SMALL

# Says which GPUs it sees, and keeps them until its input ends.
JOB = """
import logging, os, pathlib, sys
from gecflow.study.running.gpus import own_gpus
from gecflow.study.plan.plan import Plan
logging.basicConfig(stream=sys.stdout, level="INFO", format="%(message)s")
with own_gpus(Plan(pathlib.Path("study.yaml")), "train", "tiny"):
    print("sees", os.environ["CUDA_VISIBLE_DEVICES"], flush=True)
    sys.stdin.read()
"""


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("study.yaml").write_text(
        f"{SMALL}  example-match: {{models: tiny, sets: test, datastores: authentic}}\ndevice: cuda"
    )


def test_scoring_needs_a_gpu_only_where_it_runs_the_model():
    plan = Plan(Path("study.yaml"))
    assert [gpus_needed(plan, "score", name, "tiny", "test") for name in ("example-match", "main")] == [1, 0]


def test_fairseq_needs_as_many_gpus_as_its_world_has():
    options = "{arch: transformer, max-update: 1, distributed-world-size: 4}"
    wide = f"  wide: {{data: authentic, fairseq: {{options: {options}}}}}"
    config = SMALL.replace("datastores:\n", f"{wide}\ndatastores:\n")
    for device, expected in (("cuda", [4, 1]), ("cpu", [0, 0])):
        Path("study.yaml").write_text(f"{config}device: {device}")
        plan = Plan(Path("study.yaml"))
        assert [gpus_needed(plan, stage, "wide") for stage in ("fairseq-train", "keys")] == expected


def test_each_job_gets_a_gpu_of_its_own_and_the_next_waits_for_one_even_of_a_killed_job(tmp_path):
    variables = ENVIRONMENT | {"CUDA_VISIBLE_DEVICES": "3,5", "TMPDIR": os.fspath(tmp_path)}
    pipes, jobs = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}, []

    def first_words(count):
        jobs.append(subprocess.Popen([sys.executable, "-c", JOB], env=variables, **pipes))
        return [jobs[-1].stdout.readline().strip() for _ in range(count)][-1]

    try:
        assert [first_words(2), first_words(2)] == ["sees 3", "sees 5"]
        assert first_words(1).startswith("waiting")
        jobs[1].kill()
        assert jobs[2].communicate(timeout=60)[0].endswith("sees 5\n")
    finally:
        for job in jobs:
            job.kill()
