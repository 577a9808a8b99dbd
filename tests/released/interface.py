"""Describing an interface as JSON, and saying where a later one breaks it. Additions break nothing."""

import argparse
import inspect
import pkgutil
from pathlib import Path

from pydantic import BaseModel

HERE = Path(__file__).parent
# The files that the first release's `gecflow init` wrote.
STUDY = HERE / "study"
CONFIGS = ("study/config/config.yaml", "study/config/open.yaml", "study/config/paper.yaml", "every_key.yaml")


def resolve(name):
    """`module:name`, as `from module import name` finds it, with any further attributes."""
    module, _, rest = name.partition(":")
    __import__(module, fromlist=[rest.split(".")[0]])
    return pkgutil.resolve_name(name)


def parameters_of(function):
    """Each parameter as Python writes it, without annotations, such as ["path", "seed=0", "*", "device='cpu'"]."""
    written = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and not any(one.startswith("*") for one in written):
            written.append("*")
        written.append(str(parameter.replace(annotation=parameter.empty)).split(" at 0x")[0])
    return written


def broken_calls(released, current):
    """Why a call that fitted the `released` parameters would now fail, or mean something else."""
    for place, old in enumerate(_positional(released)):
        if place >= len(_positional(current)) or _name(_positional(current)[place]) != _name(old):
            yield f"{_name(old)} is no longer argument {place + 1}"
    by_name = {_name(new): new for new in current}
    for old in released:
        if old != "*" and _name(old) not in by_name:
            yield f"{_name(old)} is gone"
        elif "=" in old and by_name[_name(old)] != old:
            yield f"{old} became {by_name[_name(old)]}"
    for new in current:
        if "=" not in new and not new.startswith("*") and _name(new) not in map(_name, released):
            yield f"{new} is new and has no default"


def _name(parameter):
    return parameter.partition("=")[0]


def _positional(parameters):
    return parameters[: next((place for place, one in enumerate(parameters) if one.startswith("*")), None)]


def subcommands_of(parser):
    actions = [action for action in parser._actions if isinstance(action, argparse._SubParsersAction)]
    return actions[0].choices if actions else {}


def values_of(loaded):
    """A loaded config as plain data, by the names of its attributes."""
    if isinstance(loaded, BaseModel):
        return {name: values_of(getattr(loaded, name)) for name in type(loaded).model_fields}
    if isinstance(loaded, dict):
        return {name: values_of(value) for name, value in loaded.items()}
    return list(map(values_of, loaded)) if isinstance(loaded, list | tuple) else loaded


def changed_values(released, loaded, place=""):
    """Where a config, loaded today, lacks a value that `values_of` gave for it."""
    if isinstance(released, dict) and loaded is not None:
        for name, value in released.items():
            if name in loaded if isinstance(loaded, dict) else hasattr(loaded, name):
                current = loaded[name] if isinstance(loaded, dict) else getattr(loaded, name)
                yield from changed_values(value, current, f"{place}.{name}")
            else:
                yield f"{place}.{name} is gone"
    elif isinstance(released, list) and isinstance(loaded, list | tuple) and len(loaded) == len(released):
        for index, (value, current) in enumerate(zip(released, loaded, strict=True)):
            yield from changed_values(value, current, f"{place}[{index}]")
    elif released != loaded:
        yield f"{place} was {released!r}, and is {loaded!r}"
