"""One name for a system: its model, and then what was done."""

from pathlib import Path

import pytest
import yaml

from gecflow.decoding.setting import Setting
from gecflow.errors import GecflowError
from gecflow.report.experiment import experiment_tables, figure_caption
from gecflow.results.names import Naming, describe
from gecflow.results.systems import Grid, plain_system
from gecflow.study.plan.plan import Plan

ROOT = Path(__file__).parents[2]


@pytest.fixture
def open_study(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)

    def with_labels(labels):
        config = yaml.safe_load(Path("config/open.yaml").read_bytes()) | {"labels": labels, "resamples": 20}
        (tmp_path / "open.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
        return Plan(tmp_path / "open.yaml").study

    return with_labels


@pytest.mark.parametrize(
    ("keys", "tuned", "words"),
    [
        ({"k": 3, "strength": 2}, [], "plain search"),
        ({"beam": 1}, [], "plain search, beam=1"),
        ({"datastore": "essays", "k": 8, "keep_bias": 1}, [], "kNN with essays, k=8, λ=0.5, keep_bias=1"),
        ({"search": "local", "beam": 10, "nbest": 10}, [], "local search, 10-best"),
        ({"spell": True, "nbest": 2}, [], "spelling, 2-best"),
        ({"datastore": "essays", "lambda": 0.1}, ["lambda", "k"], "kNN with essays, λ and k tuned on dev"),
        ({"keep_bias": 0}, ["keep_bias"], "keep_bias tuned on dev"),
    ],
)
def test_a_name_has_the_keys_that_make_a_difference(keys, tuned, words):
    assert describe(Setting(**keys), tuned) == words


def test_a_point_of_a_grid_that_is_plain_search_again_has_a_name_of_its_own():
    systems = [plain_system(Setting()), *Grid("grid", {"keep_bias": [0, 1]}).systems(Setting())]
    labels = Naming().labels({system.name: system for system in systems})
    assert list(labels.values()) == ["plain search", "plain search (keep_bias0)", "keep_bias=1"]


def test_a_system_has_one_name_in_every_experiment_and_no_other_setting_has_it(open_study):
    study, settings = open_study({}), {}
    for results in study.evidence().results.values():
        for cell in results.cells:
            for name, system in cell.systems.items():
                assert cell.name(name).startswith(f"{cell.model}, ")
                if system.role in ("plain", "fixed"):
                    settings.setdefault(cell.name(name), set()).add((cell.model, str(system.setting.effective())))
    assert all(len(found) == 1 for found in settings.values())
    assert len(set.union(*settings.values())) == len(settings)


def test_labels_and_a_caption_reach_the_tables_and_the_setting_stays_at_hand(open_study):
    study = open_study({"t5-small": "T5", "flan/authentic-lambda0.5": "Ours"})
    first, *_, settings, signatures = experiment_tables(study, results := study.results("main"))
    assert first.title == study.experiments["main"].caption == "kNN-GEC against plain search"
    assert figure_caption(study, results).startswith(f"{first.title}. Score against")
    assert [first.rows[place]["System"] for place in (0, -1)] == ["T5, plain search", "Ours"]
    assert "\nOurs,53.6" in first.to_csv() and "\nOurs & 53.65" in first.to_latex()
    assert "datastore=authentic, k=16, examples=voter, λ=0.5, temperature=100" in settings.rows[-1]["Setting"]
    assert signatures.rows[0]["Signature"].startswith("m2|beta:0.5")


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"flan/plan": "x"}, "the nearest valid name is 'flan/plain'"),
        ({"flan": "copy"}, "'copy' would be the name of two systems"),
        ({"flan": " "}, "labels.flan: is empty"),
    ],
)
def test_a_label_that_names_nothing_or_two_things_is_refused(open_study, labels, message):
    with pytest.raises(GecflowError, match=message):
        open_study(labels)
