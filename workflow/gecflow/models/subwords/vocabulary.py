"""Between tokenised text and a model's subword numbers."""

import hashlib
import json
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from gecflow.models.subwords.prompt import Prompt
from gecflow.models.subwords.stand_ins import stand_in_for
from gecflow.text.pair import Pair

if TYPE_CHECKING:
    from torch import Tensor

# Shows what a tokenizer does with case, digits, punctuation and accents.
_SAMPLE = "The NATO café's 12,345 well-known naïve cats do n't ( really ) cost $ 6.70 , “ do they ” ?"


class Subwords(Protocol):
    def encode(self, text: str) -> list[int]: ...

    def decode(self, tokens: Sequence[int]) -> str:
        """The text, without special tokens."""

    def describe(self) -> Any:
        """What decides how text is cut and numbered, as JSON values that do not depend on a file's layout."""


class TokenizerSubwords:
    def __init__(self, tokenizer: Tokenizer, reads_special_tokens: bool = False) -> None:
        tokenizer.no_truncation()
        tokenizer.no_padding()
        tokenizer.encode_special_tokens = not reads_special_tokens  # so that a user's "</s>" is text
        self._tokenizer = tokenizer

    def encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False).ids

    def decode(self, tokens: Sequence[int]) -> str:
        return self._tokenizer.decode(list(tokens), skip_special_tokens=True)

    def describe(self) -> Any:
        # Libraries rewrite the normaliser and the pre-tokeniser when they save a tokenizer, without changing what they
        # do. So those two are described by their effect on a sample.
        model = json.loads(self._tokenizer.to_str())["model"]
        scores = [round(score, 3) for _, score in model["vocab"]] if model["type"] == "Unigram" else []
        return [sorted(self.text_tokens().items()), model.get("merges", []), scores, self.encode(_SAMPLE)]

    def text_tokens(self) -> dict[int, str]:
        """Every token but the special ones, by its number."""
        special = {number for number, token in self._tokenizer.get_added_tokens_decoder().items() if token.special}
        return {number: token for token, number in self._tokenizer.get_vocab().items() if number not in special}


class Vocabulary:
    """Each side's subwords, with the model's prompt and its framing of a sentence.

    `start` is what the decoder is fed before its first choice, and `opening` what precedes a source. Each of
    `ends` ends a sentence, and the first of them, `end`, stands for them all in targets and outputs.
    """

    # If so, the model may write more than the correction, which must then be found in its reply.
    chats = False
    # The subwords that it may spend on that.
    chat_slack = 0

    def __init__(
        self,
        source: Subwords,
        target: Subwords,
        *,
        prompt: Prompt,
        opening: Sequence[int],
        start: Sequence[int],
        ends: Sequence[int],
        pad: int,
    ) -> None:
        self._source, self._target, self.prompt = source, target, prompt
        self.opening, self.start, self.pad = list(opening), list(start), pad
        self.ends, self.end = list(ends), ends[0]
        self._spellable = lru_cache(maxsize=1 << 16)(self._survives_round_trip)

    def spell(self, text: str) -> str:
        """The text as the model sees it, word for word, with a stand-in for each word that it cannot write."""
        return " ".join(word if self._spellable(word) else stand_in_for(word, self._spellable) for word in text.split())

    def encode_source(self, text: str, examples: Sequence[Pair] = ()) -> list[int]:
        prompted = self.prompt.as_text(self.spell(text), self._spelled(examples))
        return [*self.opening, *self._source.encode(prompted), self.end]

    def encode_target(self, text: str) -> list[int]:
        """What the decoder must write, the end token included."""
        return [*self._target.encode(self.spell(text)), self.end]

    def decode(self, tokens: Sequence[int]) -> str:
        return " ".join(self.as_written(tokens).split())

    def as_written(self, tokens: Sequence[int]) -> str:
        """With its line breaks."""
        return self._target.decode(tokens)

    def word_numbers(self, tokens: Sequence[int]) -> list[int | None]:
        """The number of the word that each subword of a target belongs to.

        A bare space has None, and the end token has the number after the last word's.
        """
        numbers: list[int | None] = []
        text = ""
        for length, token in enumerate(tokens, 1):
            before, text = text, self.decode(tokens[:length])
            words = len(text.split())
            numbers.append(words if token == self.end else None if text == before else words - 1)
        return numbers

    def restrict(self, log_probs: "Tensor", last_tokens: NDArray[np.int64]) -> None:
        """Rule out, in `log_probs` [prefixes, vocabulary], what may not follow prefixes that end in `last_tokens`."""
        if len(self.ends) > 1:
            self._merge_into_end(log_probs, np.array(self.ends))
        log_probs[:, self.pad] = -np.inf

    def framing(self) -> list[Any]:
        return [self.opening, self.start, self.end]

    def fingerprint(self) -> str:
        sides = [side.describe() for side in dict.fromkeys([self._source, self._target])]
        return hashlib.sha256(json.dumps([sides, *self.framing()]).encode()).hexdigest()

    def _spelled(self, examples: Sequence[Pair]) -> list[Pair]:
        return [Pair(self.spell(source), self.spell(target)) for source, target in examples]

    def _merge_into_end(self, log_probs: "Tensor", endings: NDArray[np.int64]) -> None:
        """Give `end` the probability of the likeliest of `endings`, and rule out the others."""
        from gecflow.transfers import to_device  # imports torch

        columns = to_device(endings, log_probs.device)
        likeliest = log_probs[:, columns].amax(1)
        log_probs.index_fill_(1, columns, -np.inf)
        log_probs[:, self.end] = likeliest

    def _survives_round_trip(self, word: str) -> bool:
        return all(side.decode(side.encode(word)).split() == [word] for side in {self._source, self._target})
