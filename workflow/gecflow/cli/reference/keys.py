"""The config's part of the reference, read from the JSON Schema that pydantic gives of each section."""

import json
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from gecflow.cli.reference.section import Section, link
from gecflow.decoding.method import METHODS, BeamOptions
from gecflow.experiments import KINDS
from gecflow.results.kind import Kind
from gecflow.study.config.schema import Study

Schema = dict[str, Any]

_DECODING, _KINDS = "Decoding keys", "Kinds of experiment"
_SCALARS = {"boolean": "true or false", "integer": "whole number", "number": "number", "string": "text"}
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def config_sections() -> Iterator[Section]:
    yield Section(
        2,
        "Config keys",
        "[A study's config](../config/README.md) explains them by example. NAME is a name of your choice, and a single "
        "item may stand for a list. A key with an empty default is unset unless you give it.",
    )
    yield from _Keys(Study).sections("The top level")

    yield Section(2, _KINDS, f"A kind has these keys beside {link('those of every experiment', 'experiments.NAME')}.")
    shared = Kind.model_json_schema()["properties"]
    for name, kind in KINDS.items():
        keys = _Keys(kind)
        own = [key for key, schema in keys.schema["properties"].items() if schema != shared.get(key)]
        yield from keys.sections(f"`kind: {name}`", own, path=f"{name}.")

    yield Section(
        2,
        _DECODING,
        "These go under an experiment's `decoding` or in a grid. They are also the arguments of `Setting`, and the "
        "flags of `gecflow correct`. A method is off while its first key has its default.",
    )
    yield from _Keys(BeamOptions).sections("The search")
    for name, method in sorted(METHODS.items(), key=lambda named: named[1].order):
        yield from _Keys(method).sections(f"The method `{name}`", list(method.options()))


class _Keys:
    """A model's table, and then those of the sections inside it, each titled by the first place where it stands."""

    def __init__(self, model: type[BaseModel]) -> None:
        self.schema = model.model_json_schema()
        self._titles = {"Setting": _DECODING}
        self._waiting: list[tuple[str, str]] = []  # the name of a definition, and its place

    def sections(self, title: str, keys: list[str] | None = None, path: str = "") -> Iterator[Section]:
        return self._sections(self.schema, title, keys, path)

    def _sections(self, section: Schema, title: str, keys: list[str] | None, path: str) -> Iterator[Section]:
        rows = [
            {
                "Key": f"`{key}`",
                "Value": self._value(schema, path + key),
                "Default": "required" if key in section.get("required", ()) else _default(schema),
                "Meaning": schema.get("description", ""),
            }
            for key, schema in section["properties"].items()
            if keys is None or key in keys
        ]
        inner, self._waiting = self._waiting, []
        yield Section(3, title, section.get("description", "").split("\n\n")[0], rows)
        for name, place in inner:
            yield from self._sections(self.schema["$defs"][name], self._titles[name], None, f"{place}.")

    def _value(self, schema: Schema, place: str) -> str:
        if "$ref" in schema:
            name = schema["$ref"].rpartition("/")[2]
            if "properties" not in self.schema["$defs"][name]:  # such as an Enum
                return self._value(self.schema["$defs"][name], place)
            if name not in self._titles:
                self._titles[name] = f"`{place}`"
                self._waiting.append((name, place))
            return link("section", self._titles[name])
        if "anyOf" in schema:
            return " or ".join(self._value(one, place) for one in schema["anyOf"] if one.get("type") != "null")
        if "enum" in schema or "const" in schema:
            return ", ".join(f"`{choice}`" for choice in schema.get("enum") or [schema["const"]])
        if "prefixItems" in schema:
            return f"[{', '.join(self._value(one, place) for one in schema['prefixItems'])}]"
        if "items" in schema:
            return f"[{self._value(schema['items'], place)}, …]"
        if isinstance(values := schema.get("additionalProperties"), dict):
            return f"{{NAME: {self._value(values, f'{place}.NAME')}}}"
        what = "path" if schema.get("format") == "path" else _SCALARS.get(schema.get("type", ""), "any value")
        bounds = " and ".join(f"{sign} {schema[bound]:.12g}" for bound, sign in _BOUNDS.items() if bound in schema)
        return f"{what} {bounds}".strip()


def _default(schema: Schema) -> str:
    """As YAML writes it. A section's own keys give its defaults."""
    default = schema.get("default")
    if default in (None, "") or "$ref" in schema:
        return ""
    return f"`{json.dumps(default, ensure_ascii=False)}`".replace('"', "")
