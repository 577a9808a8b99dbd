"""Writes interface.json and study/ from a checkout of the first release, 4587f62. Never run it on later code.

PYTHONPATH=CHECKOUT/workflow python -m tests.released.record_interface
"""

import argparse
import inspect
import json
import re
import shutil
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic import BaseModel

import gecflow
from gecflow.cli.main import build_parser, main
from gecflow.corpora.catalogue import load_catalogue
from gecflow.decoding.setting import Setting
from gecflow.study.config import load_study
from gecflow.study.experiments import KINDS
from tests.released.interface import CONFIGS, HERE, STUDY, parameters_of, resolve, subcommands_of, values_of

CHECKOUT = Path(gecflow.__file__).parents[2]
# What the API returns, and so is part of it.
RESULT_TYPES = (
    "gecflow.correction.corrector:Correction",
    "gecflow.correction.corrector:Candidate",
    "gecflow.correction.corrector:ExplainedEdit",
    "gecflow.correction.examples:Example",
    "gecflow.corpora.edits:Edit",
    "gecflow.datastore.store:Neighbours",
    "gecflow.decoding.hypothesis:Hypothesis",
    "gecflow.metrics.bootstrap:Comparison",
    "gecflow.metrics.statistics:Statistics",
    "gecflow.models.model:Model",
)
NAMED_IN_PROSE = (
    "gecflow.decoding.shortcuts:NO_SHORTCUTS",
    "gecflow.metrics.statistics:load_statistics",
    "gecflow.metrics.statistics:save_statistics",
)


def record_names():
    """Each name's parameters, or None if it is not called. Of the API all members count, and elsewhere used methods."""
    files = [CHECKOUT / "Snakefile", *CHECKOUT.glob("rules/*"), *CHECKOUT.glob("tests/**/*.py")]
    text = "\n".join(path.read_text() for path in [*files, *CHECKOUT.glob("docs/*.md")])
    used = set(re.findall(r"\.(\w+)", text))
    public = [*(f"gecflow:{name}" for name in gecflow._MODULES), *RESULT_TYPES]
    imported = [
        f"{module}:{name.split()[0]}"
        for module, names in re.findall(r"^\s*from (gecflow[\w.]*) import (\([^)]*\)|.*)", text, re.MULTILINE)
        for name in names.strip("()").split(",")
        if name.strip()
    ]
    names = {name: _parameters(resolve(name)) for name in _defined()}
    for name in sorted({*public, *imported, *NAMED_IN_PROSE}):
        names[name] = _parameters(thing := resolve(name))
        for member in _members(thing):
            is_data = inspect.isclass(thing) and not callable(getattr(thing, member))
            if name in public or (member in used and not is_data):
                names[f"{name}.{member}"] = _parameters(getattr(thing, member))
    return names


def _defined():
    """Every function and class whose name has no underscore in front."""
    for path in sorted(CHECKOUT.glob("workflow/gecflow/**/[!_]*.py")):
        module = ".".join(path.relative_to(CHECKOUT / "workflow").with_suffix("").parts)
        yield from (
            f"{module}:{name}" for name in re.findall(r"^(?:def|class) ([^\W_]\w*)", path.read_text(), re.MULTILINE)
        )


def _members(thing):
    if inspect.ismodule(thing):
        own = [name for name, value in vars(thing).items() if getattr(value, "__module__", "") == thing.__name__]
        return sorted(name for name in vars(thing) if name[0] != "_" and (name.isupper() or name in own))
    classes = [one for one in getattr(thing, "__mro__", []) if one.__module__.startswith("gecflow")]
    names = {name for one in classes for name in vars(one)} - {"model_config"}
    return sorted(name for name in names if name[0] != "_" or name in ("__len__", "__call__"))


def _parameters(thing):
    """A pydantic model's keys are held by the configs, and an exception takes anything."""
    is_class = inspect.isclass(thing) and not issubclass(thing, BaseModel | Exception)
    return parameters_of(thing) if is_class or (callable(thing) and not inspect.isclass(thing)) else None


def record_commands():
    """For each command and stage: the least that it must be given, its defaults, and an example of each flag."""
    commands = {}
    for name, parser in subcommands_of(build_parser()).items():
        stages = {stage: _required(inner) for stage, inner in subcommands_of(parser).items()}
        commands |= {
            f"{name} {stage}": {"needs": needs, "defaults": {}, "takes": []} for stage, needs in stages.items()
        }
        actions = [action for action in _arguments(parser) if action.default is not argparse.SUPPRESS]
        commands[name] = {
            "needs": [*_required(parser), *(["overview"] if stages else [])],
            "defaults": {action.dest: str(action.default) for action in actions if action.default},
            "takes": [example for action in actions for example in _examples(action) if _is_optional(action)],
        }
    return commands


def _arguments(parser):
    return [action for action in parser._actions if not isinstance(action, argparse._SubParsersAction)]


def _is_optional(action):
    return action.option_strings or not action.required or action.nargs == "+"


def _required(parser):
    return [word for action in _arguments(parser) if action.required for word in _examples(action)[0]]


def _examples(action):
    values = action.choices or [{int: "2", float: "0.5"}.get(action.type, "x")]
    return [[*action.option_strings[:1], *[value] * {0: 0, "+": 2}.get(action.nargs, 1)] for value in values]


def record_configs():
    """Every value of each config, the defaults too. It checks that the configs give every key and choice."""
    catalogue = load_catalogue(STUDY / "config/corpora.yaml")
    studies = {name: load_study(HERE / name, STUDY / "config/corpora.yaml") for name in CONFIGS}
    offered = {("kind", kind) for kind in KINDS}
    given = {(Setting, "datastore"), ("precision", "bfloat16")}  # these have tests of their own
    for section in _sections(studies):
        for key, field in type(section).model_fields.items():
            # A key that several kinds inherit counts once.
            owner = next(one for one in reversed(type(section).__mro__) if key in getattr(one, "model_fields", ()))
            offered |= {(owner, key), *((key, choice) for choice in _choices(field.annotation))}
            value = getattr(section, key)
            given |= {(key, one) for one in (value if isinstance(value, list) else [value]) if isinstance(one, str)}
            given |= {(owner, key)} if key in section.model_fields_set else set()
    assert offered <= given, f"no config gives {offered - given}"
    configs = {name: values_of(study) for name, study in studies.items()}
    for values in configs.values():
        values["corpora"] = {name: corpus for name, corpus in values["corpora"].items() if name not in catalogue}
    return {f"{name}:{key}": value for name, values in configs.items() for key, value in values.items()}, {
        name: [corpus.format, len(corpus.files)] for name, corpus in catalogue.items()
    }


def _sections(value):
    if isinstance(value, BaseModel):
        yield value
        value = dict(value)
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else []:
        yield from _sections(inner)


def _choices(annotation):
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    return [choice for argument in get_args(annotation) for choice in _choices(argument)]


def record_setting():
    return {
        name: {"key": field.alias or name, "default": field.default} for name, field in Setting.model_fields.items()
    }


def write_json(path, sections):
    """One entry a line."""
    blocks = []
    for title, entries in sections.items():
        lines = ",\n".join(f"  {json.dumps(name)}: {json.dumps(value)}" for name, value in entries.items())
        blocks.append(f"{json.dumps(title)}: {{\n{lines}\n}}")
    path.write_text("{\n" + ",\n".join(blocks) + "\n}\n")


if __name__ == "__main__":
    shutil.rmtree(STUDY, ignore_errors=True)
    assert main(["init", str(STUDY)]) == 0
    shutil.rmtree(STUDY / ".git")
    # The study of a later commit, which a checkout may hold untracked.
    (STUDY / "config/small.yaml").unlink(missing_ok=True)
    configs, catalogue = record_configs()
    sections = {"names": record_names(), "commands": record_commands(), "setting": record_setting()}
    write_json(HERE / "interface.json", sections | {"configs": configs, "catalogue": catalogue})
