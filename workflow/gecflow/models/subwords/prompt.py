"""The text that a model reads around each source. Free of torch, since study configs are checked against it."""

from dataclasses import dataclass

from gecflow.errors import GecflowError

SOURCE = "{source}"


@dataclass(frozen=True)
class Prompt:
    prefix: str = ""
    suffix: str = ""

    @property
    def template(self) -> str:
        return self.prefix + SOURCE + self.suffix


def given_prompt(prefix: str | None, template: str | None) -> Prompt | None:
    """A prefix is short for a template that ends in {source}. Any other braces are text."""
    if template is None:
        return None if prefix is None else Prompt(prefix)
    if prefix is not None:
        raise GecflowError("give a prompt or a prefix, not both")
    if template.count(SOURCE) != 1:
        raise GecflowError(f"a prompt must hold {SOURCE} once, where the sentence goes: {template!r}")
    return Prompt(*template.split(SOURCE))
