"""Reading a user's YAML file, more strictly than YAML itself does."""

import math
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

from gecflow.errors import GecflowError
from gecflow.files import iter_lines

# With its aliases written out, a file may be about this long.
_MOST_CHARACTERS = 1_000_000


def read_yaml(path: Path) -> Any:
    try:
        return deepcopy(_parsed("\n".join(iter_lines(path))))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f":{mark.line + 1}" if mark else ""
        raise GecflowError(f"{path}{place}: not valid YAML: {getattr(error, 'problem', error)}") from None
    except RecursionError:
        raise GecflowError(f"{path}: not valid YAML: it is nested too deeply") from None


@lru_cache(maxsize=8)
def _parsed(text: str) -> Any:
    """The catalogue takes a tenth of a second, and each plan reads it."""
    return yaml.load(text, _StrictLoader)


class _StrictLoader(yaml.SafeLoader):
    """YAML lets a repeated key replace the first in silence, and a few nested aliases stand for a billion values."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        # In characters, with aliases written out: the length of all that was read, and of each finished node.
        self._length: float = 0
        self._lengths: dict[yaml.Node, float] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        event: Any = self.peek_event()
        start, is_alias = self._length, self.check_event(yaml.AliasEvent)
        node: Any = super().compose_node(parent, index)
        if is_alias:
            self._length += self._lengths.get(node, math.inf)  # an unfinished node holds this alias of itself
            if self._length > _MOST_CHARACTERS:
                problem = f"its aliases, up to *{event.anchor}, stand for more than {_MOST_CHARACTERS:,} characters"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
        else:
            self._length += 1 + (len(node.value) if isinstance(node, yaml.ScalarNode) else 0)
            self._lengths[node] = self._length - start
        return node

    def compose_mapping_node(self, anchor: Any) -> Any:
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"the key {key.value!r} stands twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return node
