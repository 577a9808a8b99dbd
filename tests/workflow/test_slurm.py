import os
import re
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
    "--slurm-partition-config=profiles/slurm/partitions.yaml",
]
# In the rules' place for `gecflow stage --config FILE`. Its third argument is the stage.
ON_THE_CPU = """#!/bin/sh
echo "$3 ${SLURM_JOB_PARTITION-} ${CUDA_VISIBLE_DEVICES-}" >>gpus
exec gecflow stage --config on-cpu.yaml "$@"
"""


@pytest.fixture
def slurm():
    if not all(map(shutil.which, PROGRAMS)) or os.geteuid():
        pytest.skip("needs root, and Debian's slurmctld, slurmd, slurm-client and munge")
    with tempfile.TemporaryDirectory() as folder, one_node_slurm(Path(folder)) as variables:  # a socket's path is short
        yield Path(folder), variables


@pytest.mark.slow
def test_a_study_runs_through_slurm_and_the_jobs_that_need_a_gpu_get_one_in_its_partition(tmp_path, slurm):
    folder, variables = slurm
    one_experiment = SMALL.rpartition("  other:")[0].replace(", shards: 2", "")
    study = make_study(tmp_path / "study", one_experiment + "device: cuda\n")
    # The GPUs are only declared, so each job notes the one that it was given, and then computes on the CPU.
    (study / "on-cpu.yaml").write_text(one_experiment)
    (study / "on-cpu.sh").write_text(ON_THE_CPU)
    with open(study / "Snakefile", "a") as rules:
        rules.write("\nGECFLOW_STAGE = f'sh on-cpu.sh --request {request.folder}'\n")
    run(study, "snakemake", *OPTIONS, **variables)

    assert len(read_table(study, "small", "main")) == 2
    assert (study / "results/small/artifacts/report.html").is_file() and (study / "mlflow.db").is_file()
    jobs = (folder / "completed").read_text().splitlines()
    assert len(jobs) > 10 and all("JobState=COMPLETED" in job for job in jobs)
    on_gpu = [job for job in jobs if "Partition=gpu" in job]
    assert len(on_gpu) == 4 and all(("Partition=cpu" in job) == (job not in on_gpu) for job in jobs)
    assert sum("TimeLimit=4320 " in job and "mem=8000M" in job for job in on_gpu) == 1  # the training
    given = re.findall(r"^(\S+) (\S+) \d$", (study / "gpus").read_text(), re.MULTILINE)
    assert sorted(given) == [(stage, "gpu") for stage in ("datastore", "decode", "keys", "train")]
