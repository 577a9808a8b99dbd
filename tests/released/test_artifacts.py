"""What the first release stored opens today, and gives the results that it gave."""

import json
import shutil

import pytest

from tests.released.artifacts import ARTIFACTS, QUESTIONS
from tests.released.interface import HERE, changed_values

ANSWERS = json.loads((HERE / "answers.json").read_text())


def roughly(value, tolerance):
    if isinstance(value, dict):
        return {name: roughly(inner, tolerance) for name, inner in value.items()}
    if isinstance(value, list):
        return [roughly(inner, tolerance) for inner in value]
    return pytest.approx(value, rel=tolerance, abs=tolerance) if isinstance(value, float) else value


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("question", QUESTIONS)
def test_stored_artifacts_give_the_released_answers_and_stay_as_they_are(question, tmp_path):
    folder = shutil.copytree(ARTIFACTS, tmp_path / "moved")
    # A model's arithmetic rounds differently on another processor.
    tolerance = 1e-4 if question in ("searches", "decodings") else 1e-12
    assert list(changed_values(roughly(ANSWERS[question], tolerance), QUESTIONS[question](folder))) == []
    assert contents(ARTIFACTS).items() <= contents(folder).items()
