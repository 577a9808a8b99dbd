import os
import shutil
import tempfile
from pathlib import Path

import pytest

from tests.workflow.slurm import PROGRAMS, one_node_slurm
from tests.workflow.studies import SMALL, make_study, read_table, run

# Quick polling, and no accounting database to ask.
OPTIONS = [
    "--workflow-profile=profiles/slurm",
    "--slurm-no-account",
    "--slurm-status-command=squeue",
    "--slurm-init-seconds-before-status-checks=1",
    "--seconds-between-status-checks=1",
    "--retries=0",
]


@pytest.fixture
def slurm():
    if not all(map(shutil.which, PROGRAMS)) or os.geteuid():
        pytest.skip("needs root, and Debian's slurmctld, slurmd, slurm-client and munge")
    with tempfile.TemporaryDirectory() as folder, one_node_slurm(Path(folder)) as variables:  # a socket's path is short
        yield Path(folder), variables


@pytest.mark.slow
def test_a_study_runs_through_slurm_with_its_declared_resources(tmp_path, slurm):
    folder, variables = slurm
    study = make_study(tmp_path / "study", SMALL)
    run(study, "snakemake", *OPTIONS, **variables)
    assert len(read_table(study, "small", "main")) == 2
    assert (study / "results/small/artifacts/report.html").is_file() and (study / "mlflow.db").is_file()
    jobs = (folder / "completed").read_text().splitlines()
    assert len(jobs) > 15 and all("JobState=COMPLETED" in job for job in jobs)
    assert sum("TimeLimit=4320 " in job and "mem=62.50G" in job for job in jobs) == 1  # the training
