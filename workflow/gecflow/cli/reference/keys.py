"""The config's part of the reference, read from the JSON Schema that pydantic gives of each section.

Only the keys' descriptions are shown. A section's own description there is its docstring, which is for developers.
"""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import BaseModel

from gecflow.decoding.method import METHODS, SearchOptions
from gecflow.experiments import KINDS
from gecflow.results.kind import Kind
from gecflow.study.config.schema import Study

Schema = dict[str, Any]

_DECODING, _KINDS = "Decoding keys", "Kinds of experiment"
_TABLE_HEAD = "| Key | Value | Default | Meaning |\n|---|---|---|---|"
_SCALARS = {"boolean": "true or false", "integer": "whole number", "number": "number", "string": "text"}
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def config_parts() -> Iterator[str]:
    """Headings, paragraphs and tables, in Markdown."""
    yield "## Config keys"
    yield (
        "[A study's config](../config/README.md) explains them by example. NAME is a name of your choice, and a single "
        "item may stand for a list. A key with an empty default is unset unless you give it."
    )
    yield from _Keys(Study).parts("The top level")

    yield f"## {_KINDS}"
    yield (
        f"A kind has these keys beside {_link('those of every experiment', 'experiments.NAME')}. "
        "[A study's config](../config/README.md#kinds-of-experiment) says what question each kind answers."
    )
    shared = Kind.model_json_schema()["properties"]
    for name, kind in KINDS.items():
        keys = _Keys(kind)
        own = [key for key, schema in keys.schema["properties"].items() if schema != shared.get(key)]
        yield from keys.parts(f"`kind: {name}`", own, path=f"{name}.")

    yield f"## {_DECODING}"
    yield (
        "These go under an experiment's `decoding` or in a grid. They are also the arguments of `Setting`, and the "
        "flags of `gecflow correct`. A method is off while its first key has its default, apart from `knn`, "
        "which a datastore turns on."
    )
    yield from _Keys(SearchOptions).parts("The search")
    for name, method in sorted(METHODS.items(), key=lambda named: named[1].order):
        yield from _Keys(method).parts(f"The method `{name}`", list(method.options()))


class _Keys:
    """A model's table, and then those of the sections inside it, each titled by the first place where it stands."""

    def __init__(self, model: type[BaseModel]) -> None:
        self.schema = model.model_json_schema()
        self._titles = {"Setting": _DECODING}
        self._waiting: list[tuple[str, str]] = []  # the name of a definition, and its place

    def parts(self, title: str, keys: list[str] | None = None, path: str = "") -> Iterator[str]:
        return self._parts(self.schema, title, keys, path)

    def _parts(self, section: Schema, title: str, keys: list[str] | None, path: str) -> Iterator[str]:
        rows = [
            [
                f"`{key}`",
                self._value(schema, path + key),
                "required" if key in section.get("required", ()) else _default(schema),
                schema.get("description", ""),
            ]
            for key, schema in section["properties"].items()
            if keys is None or key in keys
        ]
        inner, self._waiting = self._waiting, []
        yield f"### {title}"
        yield "\n".join([_TABLE_HEAD, *map(_table_line, rows)]) if rows else "It has no keys of its own."
        for name, place in inner:
            yield from self._parts(self.schema["$defs"][name], self._titles[name], None, f"{place}.")

    def _value(self, schema: Schema, place: str) -> str:
        if "$ref" in schema:
            name = schema["$ref"].rpartition("/")[2]
            if "properties" not in self.schema["$defs"][name]:  # such as an Enum
                return self._value(self.schema["$defs"][name], place)
            if name not in self._titles:
                self._titles[name] = f"`{place}`"
                self._waiting.append((name, place))
            return _link("section", self._titles[name])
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


def _link(text: str, title: str) -> str:
    """A link to the section with that title, by the anchor that GitHub gives it."""
    anchor = re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
    return f"[{text}](#{anchor})"


def _table_line(cells: Iterable[str]) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"
