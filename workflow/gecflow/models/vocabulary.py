"""Between tokenised text and a model's subword numbers."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Protocol

from tokenizers import Tokenizer

from gecflow.models.stand_ins import stand_in_for


class Subwords(Protocol):
    def encode(self, text: str) -> list[int]: ...

    def decode(self, tokens: Sequence[int]) -> str:
        """The text, without special tokens."""


class TokenizerSubwords:
    def __init__(self, tokenizer: Tokenizer) -> None:
        tokenizer.no_truncation()
        tokenizer.no_padding()
        tokenizer.encode_special_tokens = True  # a user's "</s>" is text
        self._tokenizer = tokenizer

    def encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False).ids

    def decode(self, tokens: Sequence[int]) -> str:
        return self._tokenizer.decode(list(tokens), skip_special_tokens=True)


class Vocabulary:
    """Each side's subwords, with the model's prompt prefix and its framing of a sentence.

    `start` is what the decoder is fed before its first choice, and `opening` what precedes a source.
    """

    def __init__(
        self,
        source: Subwords,
        target: Subwords,
        *,
        prefix: str,
        opening: Sequence[int],
        start: Sequence[int],
        end: int,
        pad: int,
    ) -> None:
        self._source, self._target, self.prefix = source, target, prefix
        self.opening, self.start, self.end, self.pad = list(opening), list(start), end, pad
        self._spellable = lru_cache(maxsize=1 << 16)(self._survives_round_trip)

    def spell(self, text: str) -> str:
        """The text as the model sees it, word for word, with a stand-in for each word that it cannot write."""
        return " ".join(word if self._spellable(word) else stand_in_for(word, self._spellable) for word in text.split())

    def encode_source(self, text: str) -> list[int]:
        return [*self.opening, *self._source.encode(self.prefix + self.spell(text)), self.end]

    def encode_target(self, text: str) -> list[int]:
        """What the decoder must write, the end token included."""
        return [*self._target.encode(self.spell(text)), self.end]

    def decode(self, tokens: Sequence[int]) -> str:
        return " ".join(self._target.decode(tokens).split())

    def word_numbers(self, tokens: Sequence[int]) -> list[int | None]:
        """The word that each subword of a target writes in: None for a bare space, one past the last for the end."""
        numbers: list[int | None] = []
        text = ""
        for length, token in enumerate(tokens, 1):
            before, text = text, self.decode(tokens[:length])
            words = len(text.split())
            numbers.append(words if token == self.end else None if text == before else words - 1)
        return numbers

    def _survives_round_trip(self, word: str) -> bool:
        return all(side.decode(side.encode(word)).split() == [word] for side in {self._source, self._target})
