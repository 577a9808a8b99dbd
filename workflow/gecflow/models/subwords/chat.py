"""A tokenizer's chat template, reduced to the text around one question and its answer."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from gecflow.errors import GecflowError
from gecflow.models.model_files import read_json
from gecflow.models.subwords.prompt import Prompt

_QUESTION, _ANSWER = "GECFLOWQUESTION", "GECFLOWANSWER"
# Some templates tell the model today's date, which would change its output from day to day.
_TODAY = date(2024, 7, 26)


@dataclass(frozen=True)
class Chat:
    around_question: Prompt  # its suffix opens the assistant's turn
    before_answer: str  # white space that the template puts between that and the answer
    after_answer: str


def read_chat(folder: Path, prompt: Prompt) -> Chat | None:
    """The conversation in which the user's one message is `prompt`. None if the tokenizer has no chat template."""
    settings = read_json(folder / "tokenizer_config.json") if (folder / "tokenizer_config.json").is_file() else {}
    if not (settings.get("chat_template") or (folder / "chat_template.jinja").is_file()):
        return None
    from jinja2 import TemplateError
    from transformers import AutoTokenizer

    tokenizer: Any = AutoTokenizer.from_pretrained(folder)

    def render(*messages: dict[str, str]) -> str:
        options = {"add_generation_prompt": len(messages) == 1, "strftime_now": _TODAY.strftime}
        return tokenizer.apply_chat_template(list(messages), tokenize=False, **options)

    question = {"role": "user", "content": prompt.prefix + _QUESTION + prompt.suffix}
    try:
        asked, answered = render(question), render(question, {"role": "assistant", "content": _ANSWER})
    except (TemplateError, ValueError) as error:
        raise GecflowError(f"{folder}: the tokenizer's chat template fails: {error}") from None
    if asked.count(_QUESTION) != 1:
        raise GecflowError(f"{folder}: not supported: a chat template that does not show the user's message once")
    before, _, after = answered.partition(_ANSWER)
    gap = before.removeprefix(asked)
    return Chat(Prompt(*asked.split(_QUESTION)), gap if gap.isspace() else "", after)
