"""Bringing an output to the tokenisation of the test set's own source.

Output and source are cut into atoms, which no tokeniser cuts further: runs of letters, and single marks. What is left
to decide is whether a space stands before each atom. Where the output repeats the source, the source decides. Where
it is new, our tokeniser does, amended by the conventions that the sources show as a whole. Outside English
the atoms are characters, the tokeniser is spaCy's, and no conventions are learnt.
"""

import html
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby, pairwise

from rapidfuzz.distance import Indel

from gecflow.text.detokenising import (
    CLITIC,
    CUT_WORD,
    PENN_BRACKETS,
    detokenize,
    is_prose,
    is_word_ending,
    joins_words,
)
from gecflow.text.language import ENGLISH, Language
from gecflow.text.tokenising import LETTER, tokenize, tokenize_with_offsets

__all__ = ["detokenize", "retokenize"]

_ATOM = re.compile(rf"{LETTER}+|``|''|\S")
_QUOTE_STYLES = (('"', '"'), ("``", "''"), ("“", "”"))
_PLAIN_MARKS = {mark: '"' for style in _QUOTE_STYLES for mark in style} | {"‘": "'", "’": "'"}
_MOSES_ESCAPE = re.compile(r"&(?:apos|quot|amp|lt|gt|#\d+);")
_TORN_CLITIC = re.compile(r"(?<=\w) ['’] (?:s|t|m|d|re|ve|ll)\b|(?<=\wn) ['’]t\b")
_MISSING_SPACE = re.compile(r"[^\W\d]{2}\.[^\W\d]{2}")


def retokenize(outputs: Sequence[str], sources: Sequence[str], language: Language = ENGLISH) -> list[str]:
    """Each output, prose or tokenised in any way, as its source is tokenised. No word changes.

    Give the whole set, since its conventions are learnt from all its sentences.
    """
    if isinstance(outputs, str) or isinstance(sources, str):
        raise TypeError("retokenize takes lists of sentences, not one string")
    tokens = " ".join(sources).split()
    are_characters = all(len(token) == 1 for token in tokens) and not "".join(tokens).isascii()
    if language.by_characters or are_characters:
        return list(map(Language(language.code, "characters").spaced, outputs))
    if not language.is_english:
        if is_prose(sources):
            return list(outputs) if is_prose(outputs) else [detokenize(output, language) for output in outputs]
        return [_cut_as_source(output, source, language) for output, source in zip(outputs, sources, strict=True)]
    outputs = [_unescaped(output, source) for output, source in zip(outputs, sources, strict=True)]
    if is_prose(sources):
        return outputs if is_prose(outputs) else [detokenize(output) for output in outputs]
    wanted, found = _Conventions.of(sources), _Conventions.of(outputs)
    return [_retokenized(output, source, wanted, found) for output, source in zip(outputs, sources, strict=True)]


def _cut_as_source(output: str, source: str, language: Language) -> str:
    """The source decides where the output repeats it. But a change of spacing among letters is a correction."""
    text, source_text = "".join(output.split()), "".join(source.split())
    written, source_cuts, cuts = map(_cuts, (output, source, tokenize(output, language)))
    for block in Indel.opcodes(source_text, text).as_matching_blocks():
        bounds = [block.b + step for step in range(block.size + 1) if block.a + step in source_cuts]
        inner = [place for place in bounds if block.b < place < block.b + block.size]
        cuts.update(place for place in inner if not re.fullmatch(f"{LETTER}+", text[place - 1 : place + 1]))
        for start, end in pairwise(bounds):  # each whole token of the source
            inside = range(start + 1, end)
            if written.isdisjoint(inside) or not set(text[start:end]).isdisjoint("-/'’"):
                cuts.difference_update(inside)
    return "".join(f" {character}" if place in cuts else character for place, character in enumerate(text)).strip()


def _cuts(text: str) -> set[int]:
    """Where its tokens begin and end, counted without the spaces."""
    return set(accumulate(map(len, text.split()), initial=0))


@dataclass
class _Atom:
    text: str
    was_spaced: bool  # in the text as it came
    starts_token: bool

    @property
    def key(self) -> str:
        return _PLAIN_MARKS.get(self.text, self.text.lower())


@dataclass(frozen=True)
class _Conventions:
    """How a text treats the places where tokenisers differ."""

    # By the names of `_disputed_places`. A kind that the text never shows is absent.
    is_split: dict[str, bool]
    has_cannot: bool
    bracket_spellings: dict[str, str]
    quotes: tuple[str, str]
    apostrophe: str

    @classmethod
    def of(cls, sentences: Sequence[str]) -> "_Conventions":
        lead_of_split: Counter[str] = Counter()
        marks: Counter[str] = Counter()
        for atoms in map(_atoms, sentences):
            marks.update(atom.text for atom in atoms if atom.key in ('"', "'"))
            for kind, parts in _disputed_places(atoms):
                lead_of_split[kind] += 1 if parts[0].was_spaced else -1
        tokens = {token for sentence in sentences for token in sentence.split()}
        return cls(
            is_split={kind: lead > 0 for kind, lead in lead_of_split.items()},
            has_cannot="cannot" in tokens,
            bracket_spellings={mark: spelling for spelling, mark in PENN_BRACKETS.items() if spelling in tokens},
            quotes=max(_QUOTE_STYLES, key=lambda style: marks[style[0]]),
            apostrophe=max("'’", key=marks.__getitem__),
        )


def _unescaped(output: str, source: str) -> str:
    """Undo what Moses, the Penn Treebank and subword tokenisers write, unless the source is escaped too."""
    output = _MOSES_ESCAPE.sub(lambda match: match[0] if match[0] in source else html.unescape(match[0]), output)
    output = _TORN_CLITIC.sub(lambda match: match[0] if match[0] in source else match[0].replace(" ", ""), output)
    return _with_plain_brackets(output if "@-@" in source else output.replace(" @-@ ", "-"))


def _with_plain_brackets(sentence: str) -> str:
    return " ".join(PENN_BRACKETS.get(token, token) for token in sentence.split())


def _atoms(text: str) -> list[_Atom]:
    """`starts_token` is our tokeniser's opinion."""
    atoms = []
    for token, start, _ in tokenize_with_offsets(text):
        cut = CUT_WORD.fullmatch(token)
        for number, piece in enumerate(filter(None, cut.groups()) if cut else _ATOM.findall(token)):
            is_spaced = number == 0 and (start == 0 or text[start - 1].isspace())
            atoms.append(_Atom(piece, is_spaced, starts_token=number == 0))
    return atoms


def _disputed_places(atoms: Sequence[_Atom]) -> Iterator[tuple[str, Sequence[_Atom]]]:
    """Each place where tokenisers differ: its kind, and the atoms that start a token if the place is split."""
    texts = [atom.text for atom in atoms]
    for index in range(1, len(atoms)):
        atom, before = atoms[index], texts[index - 1]
        if atom.text in ("-", "/") and index + 1 < len(atoms):
            after = atoms[index + 1]
            is_tight = not (atom.was_spaced or after.was_spaced) and before.isalnum() and after.text.isalnum()
            if is_tight or (atom.was_spaced and after.was_spaced and joins_words(texts, index)):
                sides = ["number" if side.isdigit() else "word" for side in (before[-1], after.text[0])]
                yield atom.text.join(sides), [atom, after]
        elif atom.text == "%" and before.isdigit():
            yield "percent", [atom]
        elif atom.starts_token and any(CLITIC.fullmatch("".join(texts[index : index + size])) for size in (2, 3)):
            yield "clitic", [atom]


def _retokenized(output: str, source: str, wanted: _Conventions, found: _Conventions) -> str:
    atoms = _atoms(output)
    _follow_conventions(atoms, wanted, found)
    _follow_source(atoms, _with_plain_brackets(source))
    tokens = "".join(f" {atom.text}" if atom.starts_token else atom.text for atom in atoms).split()
    return " ".join(wanted.bracket_spellings.get(token, token) for token in tokens)


def _follow_conventions(atoms: Sequence[_Atom], wanted: _Conventions, found: _Conventions) -> None:
    for kind, parts in _disputed_places(atoms):
        # In an output that writes its compounds closed, a spaced hyphen is a dash.
        if kind in wanted.is_split and (found.is_split[kind] or not parts[0].was_spaced):
            for atom in parts:
                atom.starts_token = wanted.is_split[kind]
    quotation_marks = 0
    for atom in atoms:
        if atom.key == "not" and not atom.was_spaced and wanted.has_cannot:
            atom.starts_token = False
        elif atom.key == '"':
            atom.text = wanted.quotes[quotation_marks % 2]
            quotation_marks += 1
        elif atom.key == "'":
            atom.text = wanted.apostrophe


def _follow_source(atoms: Sequence[_Atom], source: str) -> None:
    """Where the output repeats a token of the source, give it the source's spaces and quotation marks."""
    tokens, source_atoms = source.split(), _atoms(source)
    token_of: list[int] = []  # by source atom
    for atom in source_atoms:
        token_of.append((token_of[-1] if token_of else -1) + atom.was_spaced)
    sizes = Counter(token_of)
    alignment = Indel.opcodes([atom.key for atom in source_atoms], [atom.key for atom in atoms])
    for block in alignment.as_matching_blocks():
        shift = block.b - block.a
        for number, group in groupby(range(block.a, block.a + block.size), key=token_of.__getitem__):
            places = list(group)
            first, *rest = copies = [atoms[place + shift] for place in places]
            for place, atom in zip(places, copies, strict=True):
                if atom.key in ('"', "'"):
                    atom.text = source_atoms[place].text
            if places[0] > block.a and _is_cut_by_tokeniser(tokens, number):
                first.starts_token = True
            is_whole = len(places) == sizes[number]
            if is_whole and rest and (not any(atom.was_spaced for atom in rest) or _is_one_word(tokens[number])):
                for atom in rest:
                    atom.starts_token = False


def _is_cut_by_tokeniser(tokens: Sequence[str], index: int) -> bool:
    """Whether prose may lack the space before this token. The one in "long -term" is the writer's own."""
    is_beside_mark = any(not any(map(str.isalnum, token)) for token in tokens[index - 1 : index + 1])
    return is_beside_mark or is_word_ending(tokens, index)


def _is_one_word(token: str) -> bool:
    """Whether a space inside it can only be another tokeniser's. One in "ended.then" is a correction."""
    is_address = "/" in token or "@" in token or token.startswith("www.")
    return tokenize(f"{token} x") == f"{token} x" and (is_address or not _MISSING_SPACE.search(token))
