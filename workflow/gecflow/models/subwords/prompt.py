"""The text that a model reads around each source. Free of torch, since study configs are checked against it."""

import re
from dataclasses import dataclass

from gecflow.errors import GecflowError

SOURCE = "{source}"
# One word in single or double braces. Other braces, such as those of JSON, are text.
_PLACEHOLDER = re.compile(r"\{\{ *\w+ *\}\}|\{ *\w+ *\}")


@dataclass(frozen=True)
class Prompt:
    prefix: str = ""
    suffix: str = ""

    @property
    def template(self) -> str:
        return self.prefix + SOURCE + self.suffix


def given_prompt(prefix: str | None, template: str | None) -> Prompt | None:
    """Check the prompt that a user gave, if any. A prefix is short for a template that ends in {source}."""
    if template is None:
        if prefix is None:
            return None
        if placeholder := _PLACEHOLDER.search(prefix):
            raise GecflowError(f"nothing would fill in {placeholder[0]} in a prefix; give a prompt with {SOURCE}")
        return Prompt(prefix)
    if prefix is not None:
        raise GecflowError("give a prompt or a prefix, not both")
    if unknown := [found for found in _PLACEHOLDER.findall(template) if found != SOURCE]:
        raise GecflowError(f"nothing would fill in {unknown[0]}: a prompt must hold {SOURCE} and no other placeholder")
    if template.count(SOURCE) != 1:
        raise GecflowError(f"a prompt must hold {SOURCE} once, where the sentence goes: {template!r}")
    return Prompt(*template.split(SOURCE))
