"""A text's language, and whether its tokens are words or characters."""

import re
from dataclasses import dataclass
from typing import Literal

from gecflow.errors import GecflowError

Tokens = Literal["words", "characters"]

# Chinese, Japanese, Thai, Lao, Burmese and Khmer are written without spaces.
_UNSPACED_LANGUAGES = ("zh", "ja", "th", "lo", "my", "km")
_UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")
_LONGER_THAN_MOST_WORDS, _LONGER_THAN_ANY_WORD = (re.compile(rf"[{_UNSPACED}]{{{length}}}") for length in (5, 25))
_SPACE_IN_SCRIPT = re.compile(rf"[{_UNSPACED}] [{_UNSPACED}]")
SENTENCE_ENDS = (".", "!", "?", "。", "！", "？", "؟", "۔", "।")


@dataclass(frozen=True, init=False)
class Language:
    """`code` is ISO 639's, such as de. By default tokens are words, or characters in a language without spaces."""

    code: str
    tokens: Tokens

    def __init__(self, code: str = "en", tokens: Tokens | None = None) -> None:
        if not re.fullmatch("[a-z]{2,3}", code):
            raise GecflowError(f"a language is given by its ISO 639 code, such as en, de or zh, and not as {code!r}")
        if tokens not in (None, "words", "characters"):
            raise GecflowError(f"tokens are words or characters, and not {tokens!r}")
        object.__setattr__(self, "code", code)
        object.__setattr__(self, "tokens", tokens or ("words" if self.has_spaces else "characters"))

    @property
    def has_spaces(self) -> bool:
        return self.code not in _UNSPACED_LANGUAGES

    @property
    def by_characters(self) -> bool:
        return self.tokens == "characters"

    @property
    def is_english(self) -> bool:
        """Whether the tools for English words apply: ERRANT, our tokeniser and the spell-checker."""
        return self.code == "en" and not self.by_characters

    @property
    def settings(self) -> dict[str, str]:
        """For a signature or a stamp, in which English words go without saying."""
        return {} if self.is_english else {"language": self.code, "tokens": self.tokens}

    def spaced(self, line: str) -> str:
        """A line's tokens with single spaces between them. Words must have been cut already, and characters not."""
        return " ".join("".join(line.split()) if self.by_characters else line.split())


ENGLISH = Language()


def words_of(text: str) -> list[str]:
    """In any language, for rough comparisons. In a script without spaces each character counts as a word."""
    return _WORD.findall(text)


def is_unsegmented(line: str) -> bool:
    """Whether it is in a script without spaces, and nobody has cut it into words. Thai has spaces between phrases."""
    return bool((_LONGER_THAN_ANY_WORD if _SPACE_IN_SCRIPT.search(line) else _LONGER_THAN_MOST_WORDS).search(line))
