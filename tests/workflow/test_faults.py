import os
import signal
import subprocess
import time
from contextlib import chdir

import psutil
import pytest

from tests.workflow.jobs import run_study
from tests.workflow.studies import ENVIRONMENT, SMALL, jobs_in, make_study, read_table, run

pytestmark = pytest.mark.slow

# Long enough for a kill to fall inside each job.
LONGER = SMALL.replace("steps: 10", "steps: 150").replace(", pairs: 60", "").replace("[0, 6]", "[0, 40]")


def kill_when(folder, is_due):
    """Start the workflow, and end it and all its jobs with SIGKILL."""
    process = subprocess.Popen(
        ["snakemake"], cwd=folder, env=ENVIRONMENT, stderr=subprocess.DEVNULL, start_new_session=True
    )
    while not is_due(psutil.Process(process.pid)):
        assert process.poll() is None, "the workflow ended before it could be killed"
        time.sleep(0.005)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def is_running(stage, after_seconds):
    def check(workflow):
        try:
            jobs = [
                job
                for job in workflow.children(recursive=True)
                if job.cmdline()[3:4] == ["stage"] and stage in job.cmdline()
            ]
            return any(job.cpu_times().user > after_seconds for job in jobs)
        except psutil.Error:
            return False

    return check


def test_a_killed_workflow_resumes_with_the_same_command_and_ends_with_the_same_tables(tmp_path):
    calm, killed = (make_study(tmp_path / name, LONGER) for name in ("calm", "killed"))
    with chdir(calm):
        run_study()
    kill_when(killed, is_running("train", 2))
    kill_when(killed, lambda _: any(killed.glob("results/small/artifacts/keys/*/*/.partial.*/keys.f16")))
    kill_when(killed, is_running("decode", 0.5))
    resumed = jobs_in(run(killed, "snakemake"))
    assert not any(job.startswith(("train", "keys")) for job in resumed)
    for name in ("main", "other"):
        assert read_table(killed, "small", name) == read_table(calm, "small", name)
    assert not list(killed.rglob(".partial.*"))
