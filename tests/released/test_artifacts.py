"""What earlier releases stored opens today, and gives the results that it gave them."""

import json
import shutil

import pytest

from tests.released.questions import HERE, QUESTIONS, reranked_int8_store


def roughly(value, tolerance):
    if isinstance(value, dict):
        return {name: roughly(inner, tolerance) for name, inner in value.items()}
    if isinstance(value, list):
        return [roughly(inner, tolerance) for inner in value]
    return pytest.approx(value, rel=tolerance, abs=tolerance) if isinstance(value, float) else value


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(("release", "ask"), [(release, ask) for release in QUESTIONS for ask in QUESTIONS[release]])
def test_stored_artifacts_give_the_released_answers_and_stay_as_they_are(release, ask, tmp_path, monkeypatch):
    folder = shutil.copytree(HERE / release, tmp_path / "moved")
    monkeypatch.chdir(folder)
    answer = json.loads((folder / "answers.json").read_text())[ask.__name__]
    # A model's arithmetic rounds differently on another processor.
    assert ask() == roughly(answer, 1e-12 if ask.__name__ in ("scores", "decoded_shard") else 1e-4)
    assert contents(HERE / release).items() <= contents(folder).items()


def test_the_int8_answers_have_room_for_any_processors_rounding(monkeypatch):
    """float32 differs from int8 by far more than one processor's int8 does from another's."""
    monkeypatch.chdir(HERE / "fb7f967")
    answers = json.loads((HERE / "fb7f967/answers.json").read_text())
    assert reranked_int8_store("float32")["outputs"] == answers["reranked_int8_store"]["outputs"]
