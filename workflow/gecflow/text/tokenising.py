"""Cutting prose into tokens.

English is cut as in CoNLL-2014 and JFLEG: hyphenated words stay whole, and clitics such as n't and 's split off. The
words of other languages are cut by spaCy's rules for them.
"""

import re
from functools import cache
from importlib.util import find_spec
from typing import Any

from gecflow.errors import GecflowError
from gecflow.text.language import ENGLISH, Language

# Combining accents, Indic and Thai vowel signs and the soft hyphen are no \w, yet belong to their word.
LETTER = r"[\w\u00ad\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0e4e]"
_CLITIC = rf"(?:n['’]t|['’](?:s|m|d|re|ve|ll))(?!{LETTER})"
_EMOJI_TAIL = r"(?:[\ufe0f\u20e3\U0001f3fb-\U0001f3ff]|\u200d\S)*"
_ABBREVIATION = r"(?:Mrs?|Ms|Dr|Prof|St|Mt|Jr|Sr|Inc|Ltd|Co|Corp|Gen|Gov|Sen|Rev|Lt|Col|Capt|Ph\.D|vs|etc|[A-HJ-Z])"
_TOKEN = re.compile(
    rf"""
      (?:https?://|www\.)[^\s<>"“”]*[\w/=\#]                  # URL
    | [\w.+-]{{1,64}}@[\w-]+(?:\.[\w-]+)+                     # e-mail address
    | (?:(?:[A-Za-z]\.)+[A-Za-z]|{_ABBREVIATION})\.           # abbreviation, unless its stop ends the text
      (?![\w.]|[\s"'”’)]*$)
    | (?i:{_CLITIC})
    | {LETTER}+(?:                                           # word or number, with what may join its parts
        (?: [-‐‑/&'’] | (?<=\d)[.,:](?=\d) | \.(?=[a-z]) | (?<=[A-Z])\.(?=[A-Z]) ) {LETTER}+
      )*
    | \.{{2,}} | -{{2,}} | `` | ''
    | [\U0001f1e6-\U0001f1ff]{{2}}                            # flag
    | \S{_EMOJI_TAIL}
    """,
    re.VERBOSE,
)
_SPLIT_ENDING = re.compile(rf"(?<=\w){_CLITIC}$|(?<=^can)not$", re.IGNORECASE)
# spaCy cuts these only with further libraries. They have spaces, so its rules for any language will do.
_NEEDING_LIBRARIES = ("ko", "vi")


def tokenize(text: str, language: Language = ENGLISH) -> str:
    return " ".join(token for token, _, _ in tokenize_with_offsets(text, language))


def tokenize_with_offsets(text: str, language: Language = ENGLISH) -> list[tuple[str, int, int]]:
    """Each token with its start and end in `text`. A token is that very slice, and only white space is left out."""
    if language.is_english:
        return _english_tokens(text)
    if language.by_characters:
        return [(character, at, at + 1) for at, character in enumerate(text) if not character.isspace()]
    tokens = _spacy_tokenizer(language)(re.sub(r"\s", " ", text))
    return [(token.text, token.idx, token.idx + len(token)) for token in tokens if not token.is_space]


@cache
def _spacy_tokenizer(language: Language) -> Any:
    if not language.has_spaces:
        raise GecflowError(
            f"gecflow cannot cut {language.code} into words; let its tokens be characters, or give text that is cut"
        )
    import spacy

    has_rules = language.code not in _NEEDING_LIBRARIES and find_spec(f"spacy.lang.{language.code}")
    return spacy.blank(language.code if has_rules else "xx").tokenizer


def _english_tokens(text: str) -> list[tuple[str, int, int]]:
    tokens = []
    for match in _TOKEN.finditer(text):
        word, start = match[0], match.start()
        endings = []
        while ending := _SPLIT_ENDING.search(word):
            endings.append((ending[0], start + ending.start(), start + ending.end()))
            word = word[: ending.start()]
        tokens.append((word, start, start + len(word)))
        tokens.extend(reversed(endings))
    return tokens
