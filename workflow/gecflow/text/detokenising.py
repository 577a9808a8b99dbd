"""From a tokenised sentence to prose, for models that expect prose."""

import re
from collections.abc import Sequence
from enum import Flag, auto
from itertools import pairwise

from gecflow.text.language import ENGLISH, Language

PENN_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
CLITIC = re.compile(r"n['’]t|['’](?:s|m|d|re|ve|ll)", re.IGNORECASE)
CLOSING = re.compile(r"[,;:!?%)\]}…]|\.+")
OPENING = re.compile(r"[(\[{$£€#]")
# Words that NLTK or spaCy cut in two although they hold no mark, such as "gon na" and the misspelt "do nt".
CUT_WORD = re.compile(r"(gon|wan) ?(na)|(got) ?(ta)|(ca|wo|do|does|did|is|are|was|were|[cw]ould|should) ?(nt)", re.I)

_PENN_MARKS = PENN_BRACKETS | {"``": '"', "''": '"'}
_CLAUSE_OPENERS = re.compile(
    r"i|you|he|she|it|we|they|there|this|that|these|those|a|an|the|and|but|or|so|which|who|what|if|as|is|are|not", re.I
)
# The spaces that go in any language: before a stop or a closing bracket, and after an opening one.
_NEEDLESS_SPACE = re.compile(r" (?=[,.;:!?…)\]}،؛؟۔।，。！？]+(?: |$))|(?<=[(\[{¿¡]) ")
_ATTACHED_PUNCTUATION = re.compile(r"[^\W\d_]{2}[,;!?](?:\s|$)|[^\W\d_]{2}\.[\"”]?\s*$")
_DETACHED_PUNCTUATION = re.compile(r"\s[,;!?](?:\s|$)|\s\.(?:\s[\"”])?\s*$")


class _Clings(Flag):
    NOWHERE = 0
    LEFT = auto()
    RIGHT = auto()


def detokenize(sentence: str, language: Language = ENGLISH) -> str:
    """Only spaces go and, in English, the Penn Treebank's spellings of brackets and quotation marks."""
    tokens = sentence.split()
    if language.by_characters or not language.has_spaces:
        return "".join(tokens)
    if not language.is_english:
        return _NEEDLESS_SPACE.sub("", " ".join(tokens))
    quotes = _quotation_marks(tokens)
    prose, wants_space = "", False
    for index, token in enumerate(tokens):
        clings = quotes[index] if index in quotes else _clinging(tokens, index)
        prose += " " if wants_space and _Clings.LEFT not in clings else ""
        prose += _PENN_MARKS.get(token, token)
        wants_space = _Clings.RIGHT not in clings
    return prose


def is_prose(sentences: Sequence[str]) -> bool:
    """Whether punctuation mostly touches its word. A tokenised corpus has a few such places too."""
    attached = sum(len(_ATTACHED_PUNCTUATION.findall(sentence)) for sentence in sentences)
    return attached > sum(len(_DETACHED_PUNCTUATION.findall(sentence)) for sentence in sentences)


def joins_words(tokens: Sequence[str], index: int) -> bool:
    """Whether this token is the hyphen or slash of a compound. A hyphen before "it" or "but" is a dash."""
    if tokens[index] not in ("-", "/") or not 0 < index < len(tokens) - 1:
        return False
    before, after = tokens[index - 1], tokens[index + 1]
    is_in_chain = "-" in (*tokens[max(index - 2, 0) : index - 1], *tokens[index + 2 : index + 3])
    is_dash = tokens[index] == "-" and _CLAUSE_OPENERS.fullmatch(after) and not is_in_chain
    return before[-1].isalnum() and after[0].isalnum() and not is_dash


def is_word_ending(tokens: Sequence[str], index: int) -> bool:
    """Whether this token was cut from the word before it, as "n't" is."""
    return index > 0 and bool(
        CLITIC.fullmatch(tokens[index]) or CUT_WORD.fullmatch(f"{tokens[index - 1]} {tokens[index]}")
    )


def _clinging(tokens: Sequence[str], index: int) -> _Clings:
    token = PENN_BRACKETS.get(tokens[index], tokens[index])
    if joins_words(tokens, index):
        return _Clings.LEFT | _Clings.RIGHT
    if CLOSING.fullmatch(token) or token in ("”", "’") or is_word_ending(tokens, index):
        return _Clings.LEFT
    return _Clings.RIGHT if OPENING.fullmatch(token) or token in ("“", "‘") else _Clings.NOWHERE


def _quotation_marks(tokens: Sequence[str]) -> dict[int, _Clings]:
    """By index, the side that each straight quotation mark clings to. They open and close in turn."""
    sides = {}
    doubles = [index for index, token in enumerate(tokens) if token in ('"', "``", "''")]
    is_open = len(doubles) % 2 == 1 and _closes_earlier_quotation(tokens, doubles[0])
    for index in doubles:
        is_open = tokens[index] == "``" or not is_open
        sides[index] = _Clings.RIGHT if is_open else _Clings.LEFT
    is_open = False
    for index, token in enumerate(tokens):
        if token == "'":
            # The words before this mark and each later one. If all end in s, these are plural possessives.
            owners = [word for word, mark in pairwise(["", *tokens][index:]) if mark == "'"]
            is_open = not is_open and len(owners) % 2 == 0 and not all(word.endswith("s") for word in owners)
            sides[index] = _Clings.RIGHT if is_open or index == 0 else _Clings.LEFT
        elif token[0] in "'‘" and not CLITIC.fullmatch(token) and token[-1].isalnum():
            is_open = True  # CoNLL leaves an opening mark on its word
    return sides


def _closes_earlier_quotation(tokens: Sequence[str], index: int) -> bool:
    following = tokens[index + 1] if index + 1 < len(tokens) else "."
    return index > 0 and bool(
        CLOSING.fullmatch(following) or (CLOSING.fullmatch(tokens[index - 1]) and following[0].islower())
    )
