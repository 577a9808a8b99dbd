"""A committed study, run again with code that changes no number."""

import shutil
from pathlib import Path

from gecflow.study.plan.code import Code
from tests.workflow.jobs import due, jobs_run


def in_git():
    files = (path for path in Path("results").rglob("*") if path.is_file() and "artifacts" not in path.parts)
    return {path: path.read_bytes() for path in files}


def test_new_code_that_gives_the_same_results_changes_no_tracked_file(copy_of_study, monkeypatch):
    monkeypatch.chdir(copy_of_study())
    shutil.rmtree("results/files/artifacts")
    before, of_job = in_git(), Code._of_job

    def edited(*arguments):
        ours, users = of_job(*arguments)
        return ours | {"gecflow": "edited"}, users

    monkeypatch.setattr(Code, "_of_job", edited)
    assert {job.split("/")[0] for job in jobs_run()} >= {"set", "score", "compare", "table", "overview"}
    assert in_git() == before and due() == {}
