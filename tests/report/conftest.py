import shutil
from contextlib import chdir
from pathlib import Path

import pytest

from gecflow.cli.main import main
from tests.workflow.jobs import CONFIG, run_study

GOLD = """\
S He go to school every day .
A 1 2|||SVA|||goes|||REQUIRED|||-NONE-|||0
A 1 2|||Vt|||went|||REQUIRED|||-NONE-|||1

S She has two cat and dog .
A 3 4|||Nn|||cats|||REQUIRED|||-NONE-|||0
A 5 5|||ArtOrDet|||a|||REQUIRED|||-NONE-|||0
A 3 4|||Nn|||cats|||REQUIRED|||-NONE-|||1
A 5 5|||ArtOrDet|||a|||REQUIRED|||-NONE-|||1

S Nobody knows why it rained all day .
"""
OUTPUTS = {
    "timid": "He go to school every day .\nShe has two cats and dog .\nNobody knows why it rained all day .\n",
    "bold": "He went to school every day .\nShe has two cats and a dog .\nNobody knows how it rained all day .\n",
    "idle": "He go to school every day .\nShe has two cat and dog .\nNobody knows why it rained all day .\n",
}
STUDY = """
name: files
about: A <b>toy</b>.
caveats: [Its <three> sentences are made up.]
resamples: 200
corpora: {mine: {format: m2, files: [gold.m2], annotators: 2}}
sets: {test: {corpus: mine, metrics: m2}}
outputs: {timid: {test: timid.txt}, bold: {test: bold.txt}, idle: {test: idle.txt}}
experiments: {main: {systems: [timid, bold, idle], sets: test}}
"""


@pytest.fixture(scope="session")
def finished_study(tmp_path_factory):
    """Three output files, up to their report but not yet in MLflow."""
    folder = tmp_path_factory.mktemp("files") / "study"
    assert main(["init", str(folder)]) == 0
    with chdir(folder):
        for name, text in {
            "gold.m2": GOLD,
            CONFIG: STUDY,
            **{f"{name}.txt": text for name, text in OUTPUTS.items()},
        }.items():
            Path(name).write_text(text)
        run_study(leave_out=("track",))
    return folder


@pytest.fixture
def copy_of_study(finished_study, tmp_path):
    return lambda name="study": shutil.copytree(finished_study, tmp_path / name)
