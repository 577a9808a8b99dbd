import pytest

from tests.workflow.studies import SMALL, jobs_in, make_study, read_table, run

pytestmark = pytest.mark.slow


def test_a_study_travels_through_a_remote_and_a_changed_lambda_reruns_little(tmp_path):
    here, there = make_study(tmp_path / "here", SMALL), tmp_path / "over there"
    site = {"DVC_SITE_CACHE_DIR": str(tmp_path / "site")}
    assert "train/tiny" in jobs_in(run(here, "dvc", "repro", **site))
    run(here, "dvc", "remote", "add", "--default", "shared", str(tmp_path / "remote"), **site)
    run(here, "dvc", "push", **site)
    run(here, "git", "add", ".")
    run(here, "git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "Run the study")
    assert "artifacts" not in run(here, "git", "ls-files")

    run(tmp_path, "git", "clone", str(here), str(there))
    run(there, "dvc", "pull", **site)
    assert "up to date" in run(there, "dvc", "status", **site)
    assert "didn't change" in run(there, "dvc", "repro", **site)
    assert "Nothing to be done" in run(there, "snakemake", "-n")
    assert read_table(there, "small", "main") == read_table(here, "small", "main")

    (there / "config/config.yaml").write_text(SMALL.replace("[0.3]", "[0.7]"))
    assert jobs_in(run(there, "dvc", "repro", **site)) == {
        *(f"decode/other/tiny/test/{shard}" for shard in (0, 1)),
        *("score/other/tiny/test", "compare/other", "table/other", "overview", "page", "track"),
    }
    assert read_table(there, "small", "other")[1]["System"] == "authentic, λ=0.7"
    assert "up to date" in run(there, "dvc", "status", **site)
