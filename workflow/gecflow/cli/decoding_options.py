"""A flag for each decoding key, made from the key's one definition."""

import argparse
import re
from typing import TYPE_CHECKING, Any

from gecflow.cli.options import validated
from gecflow.errors import GecflowError

if TYPE_CHECKING:
    from pydantic.fields import FieldInfo

    from gecflow.decoding.setting import Setting

# Where a flag differs from its key: one store is given by its folder, and --nbest widens the beam.
_OWN_FLAGS: dict[str, dict[str, Any]] = {
    "datastore": {"metavar": "STORE", "help": "Mix with the examples of a store from `gecflow build`."},
    "fit_on": {"metavar": "FILE", "help": "The pair file that a method which learns is fitted on."},
    "beam": {"help": "The number of hypotheses that the search holds. (default: 5, or --nbest if that is more)"},
}
_METAVARS = {int: "N", float: "X", str: "TEXT"}


def add_decoding_flags(parser: argparse.ArgumentParser) -> None:
    from gecflow.decoding.method import METHODS, describe
    from gecflow.decoding.setting import decoding_keys

    group = parser.add_argument_group("decoding")
    for key, field in decoding_keys().items():
        try:
            group.add_argument(_flag(key), dest=_destination(key), **_flag_keywords(field) | _OWN_FLAGS.get(key, {}))
        except argparse.ArgumentError:
            name = next(name for name, method in METHODS.items() if key in method.options())
            raise GecflowError(f"{describe(name)}: the option {key!r} is taken by `{parser.prog}`") from None


def read_setting(arguments: argparse.Namespace) -> "Setting":
    from gecflow.decoding.method import MAX_BEAM
    from gecflow.decoding.setting import Setting, decoding_keys

    given = {key: value for key in decoding_keys() if (value := getattr(arguments, _destination(key))) is not None}
    # The beam grows with --nbest, but only up to its limit, so that the error for too large an --nbest names that flag.
    wider = {"beam": min(given["nbest"], MAX_BEAM)} if given.get("nbest", 1) > Setting().beam else {}
    setting = validated(Setting, wider | given)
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


def _destination(key: str) -> str:
    """Keeps a plug-in's options apart from the command's own values, such as `file` and `run`."""
    return f"decoding.{key}"


def _flag(key: str) -> str:
    return f"--{key.replace('_', '-')}"


def _with_flags(text: str) -> str:
    """Descriptions and needs quote a key as `key`."""
    return re.sub(r"`(\w+)`", lambda match: _flag(match[1]), text)
