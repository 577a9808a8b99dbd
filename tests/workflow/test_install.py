"""The package as pip installs it elsewhere. Its dependencies are borrowed from the tests' own environment."""

import resource
import sys
from pathlib import Path

import pytest

from gecflow.cli.main import main
from tests.workflow.studies import jobs_in, run

REPOSITORY = Path(__file__).parents[2]


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_makes_a_study_that_runs_without_the_repository(tmp_path, source):
    alone = {"PYTHONPATH": ""}
    run(tmp_path, sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", "venv", **alone)
    python, package = str(tmp_path / "venv/bin/python"), f"git+{REPOSITORY.as_uri()}"
    if source == "wheel":
        run(tmp_path, sys.executable, "-m", "build", "--outdir", "dist", str(REPOSITORY), **alone)
        (package,) = map(str, tmp_path.glob("dist/*.whl"))
    run(tmp_path, python, "-m", "pip", "install", "--no-deps", "--ignore-installed", package, **alone)
    assert run(tmp_path, python, "-c", "import gecflow; print(gecflow.__file__)", **alone).startswith(str(tmp_path))
    run(tmp_path, str(tmp_path / "venv/bin/gecflow"), "init", "my study", **alone)
    study = tmp_path / "my study"
    assert not (study / "rules").exists()
    assert {"train/finetuned", "page", "track"} <= jobs_in(run(study, python, "-m", "snakemake", "-n", **alone))
    run(study, python, "-m", "snakemake", "results/demo/artifacts/datasets/authentic.tsv", **alone)
    assert "snakemake --cores all" in run(
        study, "dvc", "repro", "--dry", DVC_SITE_CACHE_DIR=str(tmp_path / "site"), **alone
    )
    assert list(tmp_path.glob("venv/lib/*/site-packages/gecflow/report/page/templates/page.html"))


def test_init_leaves_a_folder_that_is_in_use_alone(tmp_path, capsys):
    (tmp_path / "Snakefile").write_text("mine")
    assert main(["init", str(tmp_path)]) == 1
    assert "exists and is not empty" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("exists", [False, True])
def test_init_on_a_full_disk_can_be_tried_again(tmp_path, capsys, exists):
    folder, limits = tmp_path if exists else tmp_path / "study", resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))  # the profiles fit, and the catalogue does not
    try:
        assert main(["init", str(folder)]) == 1
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "could not be written" in capsys.readouterr().err and not list(tmp_path.iterdir())
    (folder / ".partial.init/config").mkdir(parents=True)  # what a kill leaves
    assert main(["init", str(folder)]) == 0
    assert (folder / "config/corpora.yaml").is_file() and (folder / ".git").is_dir()
    assert not list(folder.glob(".partial*"))
