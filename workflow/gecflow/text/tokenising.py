"""Tokenising as in CoNLL-2014 and JFLEG: hyphenated words stay whole, and clitics such as n't and 's split off."""

import re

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


def tokenize_with_offsets(text: str) -> list[tuple[str, int, int]]:
    """Each token with its start and end in `text`. A token is that very slice, and only white space is left out."""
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


def tokenize(text: str) -> str:
    return " ".join(token for token, _, _ in tokenize_with_offsets(text))
