"""Programs, commands and configs that were written for the first release, 4587f62, still work."""

import json

import pytest

import gecflow
from gecflow.cli.main import build_parser
from gecflow.corpora.catalogue import load_catalogue
from gecflow.study.config import load_study
from tests.released.interface import (
    CONFIGS,
    HERE,
    STUDY,
    broken_calls,
    changed_values,
    parameters_of,
    resolve,
    subcommands_of,
)

RELEASED = json.loads((HERE / "interface.json").read_text())


def faults_of_name(name, parameters):
    try:
        thing = resolve(name)
    except (ImportError, AttributeError):
        return ["gone"]
    return [] if parameters is None else list(broken_calls(parameters, parameters_of(thing)))


def test_every_name_is_where_it_was_and_takes_the_same_calls():
    faults = {name: faults_of_name(name, parameters) for name, parameters in RELEASED["names"].items()}
    assert {name: found for name, found in faults.items() if found} == {}


@pytest.mark.parametrize("name", [name for name in RELEASED["commands"] if " " not in name])
def test_a_command_takes_every_flag_that_it_took(name, monkeypatch):
    monkeypatch.delenv("GECFLOW_STUDY", raising=False)
    parser, command = build_parser(), RELEASED["commands"][name]
    subcommands_of(parser)[name].allow_abbrev = False  # or a longer flag would stand in for a lost one
    arguments = parser.parse_args([name, *command["needs"]])
    assert {dest: str(getattr(arguments, dest)) for dest in command["defaults"]} == command["defaults"]
    for example in command["takes"]:
        takes_all_words = example[0].startswith("--") and len(example) > 2
        words = [*command["needs"], *example] if takes_all_words else [*example, *command["needs"]]
        assert parser.parse_args([name, *words]).run


def test_every_stage_takes_the_arguments_that_it_took():
    parser = build_parser()
    for name, stage in RELEASED["commands"].items():
        assert parser.parse_args([*name.split(), *stage["needs"]]).run


def test_a_setting_has_its_defaults_and_takes_each_key_by_both_names():
    for name, field in RELEASED["setting"].items():
        for given in ({}, {name: field["default"]}, {field["key"]: field["default"]}):
            setting = gecflow.Setting(**given)
            assert getattr(setting, name) == setting.model_dump(by_alias=True)[field["key"]] == field["default"]


@pytest.mark.parametrize("config", CONFIGS)
def test_a_config_loads_with_the_values_and_defaults_that_it_had(config):
    entries = RELEASED["configs"].items()
    released = {name.removeprefix(f"{config}:"): value for name, value in entries if name.startswith(f"{config}:")}
    assert released["experiments"]
    assert list(changed_values(released, load_study(HERE / config, STUDY / "config/corpora.yaml"))) == []


def test_a_study_takes_the_last_precision(tmp_path):
    (tmp_path / "study.yaml").write_text((HERE / "every_key.yaml").read_text().replace("float16", "bfloat16"))
    assert load_study(tmp_path / "study.yaml", STUDY / "config/corpora.yaml").precision == "bfloat16"


def test_the_released_catalogue_loads_and_todays_has_all_its_corpora():
    catalogue = load_catalogue(STUDY / "config/corpora.yaml")
    assert {name: [one.format, len(one.files)] for name, one in catalogue.items()} == RELEASED["catalogue"]
    assert catalogue.keys() <= load_catalogue(HERE.parents[1] / "config/corpora.yaml").keys()


@pytest.mark.parametrize(
    ("function", "fault"),
    [
        (lambda path, seed=0, more=1, *, device="cpu", most=2: None, None),
        (lambda path=None, seed=0, device="cpu": None, None),
        (lambda file, seed=0, *, device="cpu": None, "path is gone"),
        (lambda path, more=1, seed=0, *, device="cpu": None, "seed is no longer argument 2"),
        (lambda path, *, seed=0, device="cpu": None, "seed is no longer argument 2"),
        (lambda path, seed=1, *, device="cpu": None, "seed=0 became seed=1"),
        (lambda path, seed=0: None, "device is gone"),
        (lambda path, seed=0, *, device="cpu", more: None, "more is new and has no default"),
    ],
)
def test_additions_pass_and_changes_fail(function, fault):
    faults = list(broken_calls(["path", "seed=0", "*", "device='cpu'"], parameters_of(function)))
    assert fault in faults if fault else not faults


def test_a_lost_or_changed_value_fails_and_a_new_one_passes():
    released = {"beam": 5, "sets": [{"role": "dev"}]}
    assert not list(changed_values(released, {"beam": 5, "sets": [{"role": "dev", "new": 1}]}))
    assert list(changed_values(released, {"sets": [{"role": "test"}]})) == [
        ".beam is gone",
        ".sets[0].role was 'dev', and is 'test'",
    ]
