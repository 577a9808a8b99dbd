"""Between a line as it was typed and the tokenised sentences that a model corrects."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gecflow.text.detokenising import CLITIC, CLOSING, OPENING
from gecflow.text.edits import Edit
from gecflow.text.language import ENGLISH, Language
from gecflow.text.sentences import Token, sentences_of

_QUOTES = frozenset('"«»„“”‹›')
_STRAIGHT = str.maketrans("‘’“”", "''\"\"")
_ADDRESS = re.compile(r"(?:https?://|www\.)[!-~]+|[\w.+-]{1,64}@[\w.-]+", re.ASCII)
_ADDRESS_OR_MARKUP = re.compile(r"://|^www\.|\w@\w|[][*_|~^<>{}#=\\]|^`+$")


@dataclass(frozen=True)
class Splice:
    """Replace the characters `start:end` of a line."""

    start: int
    end: int
    replacement: str


def split_sentences(line: str, language: Language = ENGLISH) -> list[list[Token]]:
    """English tokens have straight quotation marks, as in the corpora."""
    if not language.is_english:
        return sentences_of(line, language)
    return [[token._replace(text=token.text.translate(_STRAIGHT)) for token in tokens] for tokens in sentences_of(line)]


def split_tokenised(line: str) -> list[Token]:
    """For a line that is one sentence, with spaces between all its tokens."""
    return [Token(match[0], *match.span()) for match in re.finditer(r"\S+", line)]


def is_editable(tokens: Sequence[Token], edit: Edit, language: Language = ENGLISH) -> bool:
    """False for an edit that removes or writes an address, markup, an emoji or, in English, another script."""
    touched = [token.text for token in tokens[edit.start : edit.end]] + edit.replacement.split()
    is_text = _is_english if language.is_english else _is_no_picture
    return not any(_ADDRESS_OR_MARKUP.search(text) or not all(map(is_text, text)) for text in touched)


def touches_address(line: str, splice: Splice) -> bool:
    """For tokens that are characters, of which none shows that it is part of an address."""
    return any(splice.start < found.end() and found.start() < splice.end for found in _ADDRESS.finditer(line))


def is_in_another_script(text: str) -> bool:
    """Whether most of its letters are such that no edit of English may touch them."""
    letters = list(filter(str.isalpha, text))
    return sum(map(_is_english, letters)) < len(letters) / 2


def splices(
    line: str, tokens: Sequence[Token], edits: Sequence[Edit], tokenized: bool = False, language: Language = ENGLISH
) -> list[Splice]:
    """One splice for each edit of a sentence, with the spaces around it that prose needs and no others."""
    if language.by_characters and not tokenized:
        return [_unspaced_splice(tokens, edit) for edit in edits]
    typed = [_typed_piece(line, token, language) for token in tokens]
    if tokenized:  # no token clings to another, not even the first to a word that is put before it
        typed = [_Piece(piece.text, "word", piece.space_before or " ") for piece in typed]
    made: list[Splice] = []
    before: list[_Piece] = []
    position = 0
    for index, edit in enumerate(edits):
        before += typed[position : edit.start]
        position = edit.end
        is_last_here = index + 1 == len(edits) or edits[index + 1].start > edit.end
        after = typed[edit.end : edit.end + 1] if is_last_here else []
        # The edit owns the space before it and, unless the next edit starts there, the space after it.
        start = tokens[edit.start - 1].end if edit.start else tokens[0].start
        end = tokens[edit.end].start if after else tokens[edit.end - 1].end if edit.end else start
        old, text = typed[edit.start : edit.end], ""
        words = edit.replacement.split()
        for number, word in enumerate(words):
            piece = _Piece(word, "word") if tokenized else _written_piece(word, before, line, language)
            replaced = old[0] if old and number == 0 else None
            text += _space(before, piece, replaced, keeps=replaced is not None and replaced.role == piece.role)
            text += piece.text
            before.append(piece)
        if after:
            keeps = bool(old and words) and old[-1].role == before[-1].role
            text += _space(before, after[0], after[0], keeps)
        made.append(_trimmed(line, start, end, text))
    return made


def apply_splices(line: str, made: Sequence[Splice]) -> str:
    parts, position = [], 0
    for splice in made:
        parts += [line[position : splice.start], splice.replacement]
        position = splice.end
    return "".join([*parts, line[position:]])


class _Piece(NamedTuple):
    text: str
    role: str  # "closes" clings to the left, "opens" to the right, "joins" to both and "word" to neither
    space_before: str = " "


def _unspaced_splice(tokens: Sequence[Token], edit: Edit) -> Splice:
    end = tokens[edit.end - 1].end if edit.end else tokens[0].start
    return Splice(tokens[edit.start].start if edit.start < edit.end else end, end, edit.replacement.replace(" ", ""))


def _role(text: str, language: Language) -> str:
    if CLOSING.fullmatch(text) or text in "،؛؟۔।" or (language.is_english and CLITIC.fullmatch(text)):
        return "closes"
    return "opens" if OPENING.fullmatch(text) or text in "¿¡" else "word"


def _typed_piece(line: str, token: Token, language: Language) -> _Piece:
    head = line[: token.start]
    space = head[len(head.rstrip()) :]
    clings_left = bool(head) and not space and head[-1] not in "([{"
    clings_right = line[token.end : token.end + 1].strip() != ""
    role = _role(token.text, language)
    if token.text in ('"', "'") or (token.text in _QUOTES and not language.is_english):
        role = "closes" if clings_left else "opens" if clings_right else "word"
    elif token.text in ("-", "--", "–", "—", "/") and clings_left and clings_right:
        role = "joins"
    return _Piece(line[token.start : token.end], role, space)


def _written_piece(word: str, before: Sequence[_Piece], line: str, language: Language) -> _Piece:
    """In English, quotation marks follow the line's own style. Elsewhere they are the model's choice."""
    role = _role(word, language)
    if not language.is_english:
        if word in _QUOTES:  # Which mark opens differs between languages, but they take turns in all.
            role = "closes" if sum(piece.text in _QUOTES for piece in before) % 2 else "opens"
        return _Piece(word, "joins" if word == "-" else role)
    if word == '"':
        role = "closes" if sum(piece.text in '"“”' for piece in before) % 2 else "opens"
        word = word if {"“", "”"}.isdisjoint(line) else "”" if role == "closes" else "“"
    elif word == "'":
        role = "closes"
    return _Piece(word.replace("'", "’") if "’" in line else word, role)


def _space(before: Sequence[_Piece], piece: _Piece, typed: _Piece | None, keeps: bool) -> str:
    """The space to put before `piece`, which stands where the writer had `typed`.

    `keeps` says that the pieces on both sides have the same roles as before the edit, so the writer's space can stay.
    """
    if not before:
        return ""
    would_fuse = before[-1].text[-1].isalnum() and piece.text[0].isalnum() and piece.role != "closes"
    if keeps and typed and (typed.space_before or not would_fuse):
        return typed.space_before
    if piece.role in ("closes", "joins") or before[-1].role in ("opens", "joins"):
        return ""
    return (typed.space_before if typed else "") or " "


def _trimmed(line: str, start: int, end: int, text: str) -> Splice:
    """Leave out the spaces that stay as they were."""
    while start < end and text[:1].isspace() and text[0] == line[start]:
        start, text = start + 1, text[1:]
    while start < end and text[-1:].isspace() and text[-1] == line[end - 1]:
        end, text = end - 1, text[:-1]
    return Splice(start, end, text)


def _is_no_picture(character: str) -> bool:
    """Emoji and their modifiers are symbols, and so is the mark for a byte that could not be read."""
    return character in "№°" or unicodedata.category(character) not in ("So", "Sk")


def _is_english(character: str) -> bool:
    return (
        character.isascii()
        or character in "–—…£€"
        or unicodedata.name(character, "").startswith(("LATIN ", "COMBINING "))
    )
