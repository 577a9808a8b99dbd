"""A flag for each decoding key, made from the key's one definition."""

import argparse
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gecflow.cli.options import validated
from gecflow.errors import GecflowError

if TYPE_CHECKING:
    from pydantic.fields import FieldInfo

    from gecflow.decoding.setting import Setting

# Where a flag differs from its key: one store is given by its folder, and --nbest widens the beam.
_OWN_FLAGS: dict[str, dict[str, Any]] = {
    "datastore": {"type": Path, "metavar": "STORE", "help": "Mix with the examples of a store from `gecflow build`."},
    "beam": {"help": "The number of hypotheses that the search holds. (default: 5, or --nbest if that is more)"},
}
_METAVARS = {int: "N", float: "X", str: "TEXT"}


def add_decoding_flags(parser: argparse.ArgumentParser) -> None:
    from gecflow.decoding.method import METHODS, describe
    from gecflow.decoding.setting import decoding_keys

    names = [*parser._defaults, *(action.dest for action in parser._actions)]
    taken = {*parser._option_string_actions, *map(_flag, names)}
    for name, method in METHODS.items():
        for key in method.options():
            if _flag(key) in taken:
                raise GecflowError(f"{describe(name)}: the option {key!r} is taken by `{parser.prog}`")
    group = parser.add_argument_group("decoding")
    for key, field in decoding_keys().items():
        group.add_argument(_flag(key), dest=key, **_flag_keywords(field) | _OWN_FLAGS.get(key, {}))


def read_setting(arguments: argparse.Namespace) -> "Setting":
    from gecflow.decoding.setting import MAX_BEAM, Setting, decoding_keys

    given = {key: value for key in decoding_keys() if (value := getattr(arguments, key)) is not None}
    if "datastore" in given:
        given["datastore"] = str(given["datastore"])
    # An --nbest past the limit is the fault to name, and not the beam that it would imply.
    beam = min(max(Setting().beam, given.get("nbest", 1)), MAX_BEAM)
    setting = validated(Setting, {"beam": beam} | given)
    for key, need in setting.idle_keys(given).items():
        raise GecflowError(f"{_flag(key)} has no effect without {_with_flags(need)}")
    return setting


def _flag_keywords(field: "FieldInfo") -> dict[str, Any]:
    """Every flag defaults to None, which tells the keys that were given from the others."""
    from gecflow.decoding.method import option_type

    kind, meaning = option_type(field), _with_flags(field.description or "").replace("%", "%%")
    if kind.scalar is bool:
        action = argparse.BooleanOptionalAction if field.default else "store_true"
        return {"action": action, "default": None, "help": meaning}
    default = "" if field.default is None else f" (default: {field.default})".replace("%", "%%")
    shown = {"choices": kind.choices} if kind.choices else {"metavar": _METAVARS[kind.scalar]}
    return {"type": kind.scalar, "help": meaning + default, **shown}


def _flag(key: str) -> str:
    return f"--{key.replace('_', '-')}"


def _with_flags(text: str) -> str:
    """Descriptions and needs quote a key as `key`."""
    return re.sub(r"`(\w+)`", lambda match: _flag(match[1]), text)
