"""The text that a model reads around each source. Free of torch, since study configs are checked against it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from gecflow.errors import GecflowError
from gecflow.text.pair import Pair

SOURCE, EXAMPLES = "{source}", "{examples}"
# One word in single or double braces. Other braces, such as those of JSON, are text.
_PLACEHOLDER = re.compile(r"\{\{ *\w+ *\}\}|\{ *\w+ *\}")

Messages = list[dict[str, str]]


@dataclass(frozen=True)
class Prompt:
    prefix: str = ""
    suffix: str = ""
    # Where {examples} stood in the prefix. What follows that place is repeated for each example.
    examples_at: int | None = None

    @property
    def template(self) -> str:
        """Without examples."""
        return self.prefix + SOURCE + self.suffix

    def as_chat(self, source: str, examples: Sequence[Pair] = ()) -> Messages:
        """Each example is an earlier turn, and its correction the assistant's answer."""
        messages, prefix = [], self.prefix
        for example in examples:
            messages.append({"role": "user", "content": prefix + example.source + self.suffix})
            messages.append({"role": "assistant", "content": example.target})
            prefix = self.prefix[self.examples_at :]
        return [*messages, {"role": "user", "content": prefix + source + self.suffix}]

    def as_text(self, source: str, examples: Sequence[Pair] = (), after_answer: str = "\n") -> str:
        """The same turns, for a model without a chat template."""
        gap = "" if self.template[-1].isspace() else " "
        turns = self.as_chat(source, examples)
        return "".join(
            one["content"] if one["role"] == "user" else gap + one["content"] + after_answer for one in turns
        )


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
    return parse_prompt(template)


def parse_prompt(template: str) -> Prompt:
    if unknown := [found for found in _PLACEHOLDER.findall(template) if found not in (SOURCE, EXAMPLES)]:
        raise GecflowError(f"nothing would fill in {unknown[0]}: a prompt may hold only {SOURCE} and {EXAMPLES}")
    if template.count(SOURCE) != 1:
        raise GecflowError(f"a prompt must hold {SOURCE} once, where the sentence goes: {template!r}")
    before, suffix = template.split(SOURCE)
    if EXAMPLES not in template:
        return Prompt(before, suffix)
    if EXAMPLES in suffix or before.count(EXAMPLES) > 1:
        raise GecflowError(f"a prompt may hold {EXAMPLES} once, before {SOURCE}: {template!r}")
    opening, rest = before.split(EXAMPLES)
    question = rest.lstrip()
    if opening == opening.rstrip() != "":  # the white space after the placeholder then parts the two
        opening += rest.removesuffix(question)
    return Prompt(opening + question, suffix, len(opening))
