"""Clean sentences for synthesis and denoising, made to look like the learner corpora's corrected side.

A model learns to produce these sentences, so a doubtful one is dropped rather than kept.
"""

import re
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from itertools import zip_longest

from gecflow.text.language import ENGLISH, Language
from gecflow.text.sentences import sentences_of
from gecflow.text.tokenising import tokenize

MIN_TOKENS, MAX_TOKENS = 4, 60
# Caps the memory of de-duplication at about 350 MB; later sentences are compared with these alone.
MAX_REMEMBERED = 5_000_000

_PLAIN_MARKS = str.maketrans({"“": '"', "”": '"', "‘": "'", "’": "'"})
_DEBRIS = re.compile(r"[\[\]{}<>|=*_\\^~#\ufffd]|\( [,;)]|[,;:(] [,.;:)]")
# WikiSplit splits hyphens, so "well - known" and a dash look alike. Glued stops and stray marks are its other noise.
_WIKISPLIT_NOISE = re.compile(r" (?:-+|/|') |^'|[a-z]{2}[.,][A-Za-z]| [.?!] (?!'')")
# OneStopEnglish lost every character outside ASCII: apostrophes, quotation marks, dashes and currency signs.
_LOST_APOSTROPHE = re.compile(
    r"\b(?:([Dd]o|[Dd]oes|[Dd]id|[Ii]s|[Aa]re|[Ww]as|[Ww]ere|[Hh]as|[Hh]ave|[Hh]ad|[Cc]a|[Ww]o|[CcWw]ould|[Ss]hould)n(t)"
    r"|(I)(m|ve|d|ll)|([Yy]ou|[Tt]hey)(re|ve|d|ll)|([Ww]e)(ve)|([Tt]hat|[Tt]here|[Ww]hat|[Ww]ho|[Hh]ere|[Ss]?[Hh]e)(s))\b"
)
_ONESTOP_NOISE = re.compile(
    r"  |\b(?:[Ii]ts|[Ll]ets|Were|Wed|Well|[Hh]ed|[Ss]hed|\w*(?:peoples|childrens|mens|ones|bodys|todays))\b"
    r"|, (?:\w+ ){0,3}(?:says?|said|adds|added|explains|explained|asks|told)\b|\d(?:m|bn)\b|\s\.\w"
)
# WikiExtractor leaves a hole where a template stood, as for a measure or a pronunciation.
_WIKIEXTRACTOR_NOISE = re.compile(r"\s\s|\s[,.;:)]|\([\s,;)]|\"\"")


def clean_sentences(lines: Iterable[str], language: Language = ENGLISH) -> Iterator[str]:
    """Tokenise one sentence a line, and keep the first copy of each. English ones must look whole."""
    seen: set[int] = set()
    for line in lines:
        sentence = tokenize(_plain_english(line) if language.is_english else line, language)
        if not sentence or (language.is_english and not _looks_whole(sentence)):
            continue
        digest = int.from_bytes(blake2b(sentence.lower().encode(), digest_size=7).digest())
        if digest not in seen:
            if len(seen) < MAX_REMEMBERED:
                seen.add(digest)
            yield sentence


def wikisplit_sentences(rows: Iterable[str]) -> Iterator[str]:
    """The long sentence of each row and the two that it was split into."""
    for row in rows:
        for sentence in re.split(r"\t| <::::> ", row.strip()):
            if sentence.isascii() and not _WIKISPLIT_NOISE.search(sentence):
                yield sentence


def onestop_sentences(lines: Iterable[str]) -> Iterator[str]:
    """The sentences in which no lost mark shows, with the apostrophes of unmistakable contractions put back."""
    for line in lines:
        if not _ONESTOP_NOISE.search(line.strip()):
            yield _LOST_APOSTROPHE.sub(_with_apostrophe, line)


def wikiextractor_sentences(lines: Iterable[str]) -> Iterator[str]:
    """The sentences of each paragraph, without the `<doc>` lines and the title that follows each."""
    is_title = False
    for line in lines:
        if not (is_title or line.startswith("<")):
            sentences = [line[tokens[0].start : tokens[-1].end] for tokens in sentences_of(line)]
            for sentence, following in zip_longest(sentences, sentences[1:], fillvalue="A"):
                # Before a number or a small letter, the stop may be that of an abbreviation such as "approx."
                if following.lstrip('"')[:1].isupper() and not _WIKIEXTRACTOR_NOISE.search(sentence):
                    yield sentence
        is_title = line.startswith("<doc")


def _plain_english(line: str) -> str:
    plain = line.translate(_PLAIN_MARKS).replace("``", '"').replace("''", '"')
    return plain.replace("n 't ", "n't ")  # One Billion Word cuts "don't" after the n.


def _with_apostrophe(contraction: re.Match[str]) -> str:
    ending = [group for group in contraction.groups() if group][-1]
    return f"{contraction[0].removesuffix(ending)}'{ending}"


def _looks_whole(sentence: str) -> bool:
    tokens = sentence.split()
    return (
        MIN_TOKENS <= len(tokens) <= MAX_TOKENS
        and sentence.lstrip('" ')[:1].isupper()
        and sentence.rstrip('" ').endswith((".", "?", "!"))
        and tokens.count('"') % 2 == 0
        and tokens.count("(") == tokens.count(")")
        and not _DEBRIS.search(sentence)
    )
