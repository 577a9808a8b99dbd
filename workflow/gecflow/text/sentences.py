"""Splitting prose into sentences, also where a learner left out the space or the capital after a stop."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

from gecflow.text.detokenising import CLOSING
from gecflow.text.language import ENGLISH, Language
from gecflow.text.tokenising import tokenize_with_offsets

_SENTENCE_END = re.compile(r"[!?…。！？]|\.+")
_TWO_WORDS = re.compile(r"([^\W\d_]{2,}(?:-[^\W\d_]+)*)\.([a-z]+(?:-[a-z]+)*)")
# After a stop with no space, any other short word is more likely the end of a name such as example.com or notes.txt.
_SHORT_OPENERS = re.compile(
    "a|all|also|an|and|any|as|at|but|by|each|even|for|from|he|her|here|his|how|i|if|in|is|it|its|last|like|many|most|my"
    "|next|no|not|now|on|one|or|our|she|so|some|such|that|the|then|they|this|thus|to|we|what|when|who|why|with|yes|yet"
    "|you|your"
)
_LONGEST_NAME_ENDING = 4
# A character, or a number or an address, whose stops end no sentence.
_UNBROKEN = re.compile(r"[A-Za-z\d](?:[!-~]*[A-Za-z\d])?|\S")


class Token(NamedTuple):
    text: str
    start: int
    end: int


def sentences_of(text: str, language: Language = ENGLISH) -> list[list[Token]]:
    """Every token is a slice of `text`, and only white space is left out."""
    if language.is_english:
        return _english_sentences(text)
    if not language.by_characters:
        return _spacy_sentences([Token(*token) for token in tokenize_with_offsets(text, language)])
    return [
        [Token(text[at], at, at + 1) for run in runs for at in range(run.start, run.end)]
        for runs in _spacy_sentences([Token(run[0], *run.span()) for run in _UNBROKEN.finditer(text)])
    ]


def _spacy_sentences(tokens: list[Token]) -> list[list[Token]]:
    from spacy.tokens import Doc

    nlp = _sentencizer()
    doc = nlp(Doc(nlp.vocab, [token.text for token in tokens]))
    starts = []
    for start in (sentence.start for sentence in doc.sents):
        if start and tokens[start].text[0].islower():  # The stop was an abbreviation's, or that of a quotation.
            continue
        # spaCy leaves all marks with the sentence before, also those that open the next.
        while start > 1 and _opens(*tokens[start - 2 : start + 1]):
            start -= 1
        starts.append(start)
    return [tokens[start:end] for start, end in pairwise([*starts, len(tokens)])]


@cache
def _sentencizer() -> Any:
    import spacy

    nlp = spacy.blank("xx")
    nlp.add_pipe("sentencizer")
    return nlp


def _opens(before: Token, mark: Token, after: Token) -> bool:
    category = unicodedata.category(mark.text[0])
    is_quote = mark.text in "\"'" or category == "Pf"
    return mark.end == after.start and (category in ("Ps", "Pi") or (is_quote and before.end < mark.start))


def _english_sentences(text: str) -> list[list[Token]]:
    tokens = list(_tokens(text))
    sentences: list[list[Token]] = []
    ending = ""  # the marks that would end the sentence so far, such as `?"`
    for index, token in enumerate(tokens):
        is_spaced = index > 0 and token.start > tokens[index - 1].end
        # After `"Why?"` or `...` a word in lower case goes on; after a bare stop it is a writer's slip.
        is_bare = ending in (".", "!", "?")
        if is_spaced:
            starts = bool(ending) and (is_bare or not token.text[0].islower()) and not CLOSING.fullmatch(token.text)
        else:
            starts = is_bare and index > 1 and len(tokens[index - 2].text) > 1 and _may_open_sentence(token.text)
        if starts or not sentences:
            sentences.append([])
        sentences[-1].append(token)
        closes = bool(ending) and not is_spaced and token.text in "\"'”’)]"
        ending = ending + token.text if closes else token.text if _SENTENCE_END.fullmatch(token.text) else ""
    return sentences


def _tokens(text: str) -> Iterator[Token]:
    """The tokeniser keeps "stuff.as" whole, as it does "example.com"."""
    for word, start, end in tokenize_with_offsets(text):
        if "." in word and (glued := _TWO_WORDS.fullmatch(word)) and glued[1] != "www" and _may_open_sentence(glued[2]):
            stop = start + glued.end(1)
            yield from (Token(glued[1], start, stop), Token(".", stop, stop + 1), Token(glued[2], stop + 1, end))
        else:
            yield Token(word, start, end)


def _may_open_sentence(word: str) -> bool:
    is_word = word.replace("-", "").isalpha()
    return is_word and bool(word.istitle() or len(word) > _LONGEST_NAME_ENDING or _SHORT_OPENERS.fullmatch(word))
