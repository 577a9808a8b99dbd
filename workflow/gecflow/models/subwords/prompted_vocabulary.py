"""The vocabulary of a decoder-only model, which reads a prompt and writes the correction after it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from gecflow.errors import GecflowError
from gecflow.models.model_files import read_json
from gecflow.models.subwords.prompt import Messages, Prompt
from gecflow.models.subwords.vocabulary import TokenizerSubwords, Vocabulary
from gecflow.text.pair import Pair

if TYPE_CHECKING:
    from torch import Tensor

_LINE_BREAK = re.compile("[\r\n]")
_QUESTION, _ANSWER = "GECFLOWQUESTION", "GECFLOWANSWER"
# Some templates tell the model today's date, which would change its output from day to day.
_TODAY = date(2024, 7, 26)
# The subwords that a reply may have beside the correction, and those for a model that cannot be kept from thinking.
_CHAT_SLACK, _THINKING_SLACK = 100, 1000


@dataclass(frozen=True)
class Chat:
    """A tokenizer's chat template, with the text that it puts around one question and its answer."""

    render: Callable[[Messages], str]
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

    def render(messages: Messages) -> str:
        options = {"add_generation_prompt": messages[-1]["role"] == "user", "strftime_now": _TODAY.strftime}
        try:
            return tokenizer.apply_chat_template(messages, tokenize=False, enable_thinking=False, **options)
        except (TemplateError, ValueError) as error:
            raise GecflowError(f"{folder}: the tokenizer's chat template fails: {error}") from None

    question = prompt.as_chat(_QUESTION)
    asked, answered = render(question), render([*question, {"role": "assistant", "content": _ANSWER}])
    if asked.count(_QUESTION) != 1:
        raise GecflowError(f"{folder}: not supported: a chat template that does not show the user's message once")
    before, _, after = answered.partition(_ANSWER)
    gap = before.removeprefix(asked)
    opening, closing = asked.split(_QUESTION)
    return Chat(render, Prompt(opening, closing), gap if gap.isspace() else "", after)


@dataclass(frozen=True)
class PromptFrame:
    """The tokens before and after the source. A subword that straddles a border counts as the source's."""

    before: Sequence[int]
    after: Sequence[int]
    end: int

    def fixed_length(self, prompt: Sequence[int]) -> int:
        """How many tokens the prompt shares with the start of `before`. Its last token is never counted."""
        return _common_length(self.before, prompt[:-1])

    def copyable(self, prompt: Sequence[int]) -> tuple[list[int], list[int]]:
        """The source's positions in a prompt, and the token that a copy head can copy from each.

        The prompt's last position is added, to copy the end token from.
        """
        span = range(self.fixed_length(prompt), len(prompt) - _common_length(self.after[::-1], prompt[::-1]))
        return [*span, len(prompt) - 1], [*(prompt[position] for position in span), self.end]


class PromptedVocabulary(Vocabulary):
    """An encoded source is the whole prompt. `start` is a placeholder, which stands for the prompt's last token."""

    def __init__(self, tokenizer: Tokenizer, prompt: Prompt, chat: Chat | None, ends: Sequence[int]) -> None:
        # A source's word that spells a special token does not survive the round trip, and so gets a stand-in.
        subwords = TokenizerSubwords(tokenizer, reads_special_tokens=True)
        added = tokenizer.get_added_tokens_decoder()
        end_of_turn = [token for token in subwords.encode(chat.after_answer) if token in added][:1] if chat else []
        ends = list(dict.fromkeys([*end_of_turn, *ends]))
        if not ends:
            raise KeyError("eos_token_id")
        # A prompt that spells out special tokens is taken to be a whole conversation, and gets no chat template.
        is_written_out = any(token.special and token.content in prompt.template for token in added.values())
        if chat and not is_written_out:
            self._around, self._gap, opening = chat.around_question, chat.before_answer, []
        else:
            self._around, self._gap = prompt, "" if prompt.template[-1].isspace() else " "
            opening = _opening_tokens(tokenizer)
            if subwords.encode(prompt.prefix)[: len(opening)] == opening:
                opening = []
        end, self._tokenizer, self._chat, self._is_written_out = ends[0], tokenizer, chat, is_written_out
        if chat:
            is_thinking = self._around.suffix.rstrip().endswith("<think>")
            self.chats, self.chat_slack = True, _THINKING_SLACK if is_thinking else _CHAT_SLACK
        super().__init__(subwords, subwords, prompt=prompt, opening=opening, start=[end], ends=ends, pad=end)
        before = [*opening, *subwords.encode(self._around.prefix.rstrip(" "))]
        self.frame = PromptFrame(before, subwords.encode(self._around.suffix), end)

    def encode_source(self, text: str, examples: Sequence[Pair] = ()) -> list[int]:
        source, shown = self.spell(text), self._spelled(examples)
        if not shown:  # which spares the template's time
            prompted = self._around.prefix + source + self._around.suffix
        elif self._chat and not self._is_written_out:
            prompted = self._chat.render(self.prompt.as_chat(source, shown))
        else:
            prompted = self.prompt.as_text(source, shown, self._chat.after_answer if self._chat else "\n")
        return [*self.opening, *self._source.encode(prompted)]

    def encode_target(self, text: str) -> list[int]:
        # Whether the first subword carries a space depends on what precedes it. So we encode the target after the
        # prompt's ending, and then drop the ending's tokens.
        ending, written = self._around.suffix or ".", self._gap + self.spell(text) if text.strip() else ""
        alone, together = self._target.encode(ending), self._target.encode(ending + written)
        tokens = together[len(alone) :] if together[: len(alone)] == alone else self._target.encode(written)
        return [*tokens, self.end]

    def as_written(self, tokens: Sequence[int]) -> str:
        text = self._target.decode([token for token in tokens if token not in self.ends])
        return text if self.chats else _LINE_BREAK.split(text)[0]

    def restrict(self, log_probs: "Tensor", last_tokens: NDArray[np.int64]) -> None:
        """The end token stands for the likeliest way to end, and nothing else follows a subword such as ".\\n"."""
        from gecflow.transfers import to_device  # imports torch

        endings, closing = self._line_breaks
        self._merge_into_end(log_probs, endings)
        closed = to_device(np.flatnonzero(np.isin(last_tokens, closing)), log_probs.device)
        log_probs.index_fill_(0, closed, -np.inf)
        log_probs[:, self.end].index_fill_(0, closed, 0)

    def framing(self) -> list[Any]:
        return [self.opening, self.ends, self._gap, self._around.prefix, self._around.suffix]

    @cached_property
    def _line_breaks(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The tokens that end the correction at once, and those that write something and then break the line.

        A chat's reply may have several lines, and ends with its turn alone.
        """
        numbers = [] if self.chats else sorted(self._tokenizer.get_vocab().values())
        endings, closing = list(self.ends), list[int]()
        for number, text in zip(numbers, self._tokenizer.decode_batch([[number] for number in numbers]), strict=True):
            if found := _LINE_BREAK.search(text):
                (closing if text[: found.start()].strip() else endings).append(number)
        return np.array(endings, np.int64), np.array(closing, np.int64)


def _opening_tokens(tokenizer: Tokenizer) -> list[int]:
    """What the tokenizer itself puts before a text, such as Llama's <s>."""
    encoding = tokenizer.encode("a")
    return encoding.ids[: len(list(takewhile(bool, encoding.special_tokens_mask)))]


def _common_length(one: Sequence[int], other: Sequence[int]) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))))
