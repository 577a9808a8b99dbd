"""Which columns of a table hold the source and its references, and whether they hold pairs at all."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gecflow.corpora.tables import Row
from gecflow.errors import GecflowError

log = logging.getLogger(__name__)

# The source's column and then the references', by name or by number from 1.
ColumnChoice = Sequence[str | int]
HOW_TO_NAME = "name the source's column and then the references' with --columns, or `columns` in a study or in Python"

_SOURCE_NAMES = {"source", "src", "original", "orig", "input", "incorrect", "erroneous", "error", "sentence", "text"}
_TARGET_NAMES = {"target", "tgt", "trg", "corrected", "correction", "correct", "cor", "output", "reference", "ref"}
_TARGET_NAMES |= {"gold", "expected"}
# Beside a reference, such a column is a system's.
_OUTPUT_NAMES = {"output", "prediction", "predicted", "pred", "hypothesis", "hyp", "system", "generated"}
# These show that a row is a header, but not what its columns are.
_HEADER_WORD = re.compile(
    "|".join([*_SOURCE_NAMES, *_TARGET_NAMES])
    + "|id|label|col|column|learner|student|teacher|fixed|edited|revised|hypothesis|prediction|raw|noisy|clean"
    "|wrong|right|bad|good|before|after|draft|final|(un)?grammatical|prompt|completion|response|corrupt(ed)?"
)
_NAME = re.compile(r"[\w'’()-]+( [\w'’()-]+){0,2}|")
_CAPTION = re.compile(r"(\S+ ){0,5}\S*[^\s.!?,\"]|")
_NUMBER = re.compile(r"-?\d[\d.,]*")
# Unrelated sentences share about a tenth of their letter trigrams, and a sentence and its correction most of them.
LEAST_RESEMBLANCE = 0.25
_LEAST_SHARE_OF_PAIRS = 0.1
_SENTENCE_LETTERS, _SENTENCE_WORDS = 10, 4
_SMALL_CORRECTION, _MOSTLY = 0.7, 0.8


class Columns(NamedTuple):
    source: int
    references: list[int]


def has_known_names(cells: Sequence[str]) -> bool:
    return bool(_places(cells, _SOURCE_NAMES) and _places(cells, _TARGET_NAMES))


def has_header_words(cells: Sequence[str]) -> bool:
    """Whether the row can hardly be anything but a header: its names differ in such words, or only in a number."""
    names = [cell.lower() for cell in cells if cell]
    if not 1 < len(names) == len(set(names)) or not all(map(_NAME.fullmatch, cells)):
        return False
    words = [set(re.findall(r"[a-z]{2,}", name)) for name in names]
    telling = [own - set.intersection(*words) for own in words]
    return all(any(map(_HEADER_WORD.fullmatch, own)) for own in (telling if any(telling) else words))


def may_be_header(sample: Sequence[Row]) -> bool:
    """Whether the first row's cells are short enough for names, and are not a phrase and its correction."""
    cells, below = sample[0].cells, sample[1:]
    names = [cell for cell in cells if cell]
    if len(names) < 2 or not all(map(_CAPTION.fullmatch, cells)):
        return False
    first, second = (re.sub(r"\d+$", "", name).lower() for name in names[:2])
    # Above whole sentences, a row without a stop stands out.
    sentences = sum(not all(map(_CAPTION.fullmatch, row.cells)) for row in below)
    if sentences > _MOSTLY * len(below) and resemblance(first, second) < _SMALL_CORRECTION:
        return True
    are_numbered = first == second != "" and names[0].lower() != names[1].lower()
    are_unlike = set(first).isdisjoint(second) or resemblance(first, second) < 0.1
    return all(map(_NAME.fullmatch, cells)) and (are_numbered or "_" in first or are_unlike)


def chosen_columns(path: Path, choice: ColumnChoice, names: Sequence[str], width: int) -> Columns:
    if len(choice) < 2:
        raise GecflowError(f"{path}: one column is not enough; {HOW_TO_NAME}")
    places, folded = [], [name.casefold() for name in names]
    for column in choice:
        if isinstance(column, int) and 1 <= column <= width:
            places.append(column - 1)
        elif column in names:
            places.append(names.index(column))
        elif isinstance(column, str) and column.casefold() in folded:
            places.append(folded.index(column.casefold()))
        else:
            raise GecflowError(f"{path}: no column {column!r}; its {width} columns are {listed(names)}")
    if len(set(places)) < len(places):
        raise GecflowError(f"{path}: a column is named twice in {listed(choice)}")
    return Columns(places[0], places[1:])


def named_columns(path: Path, names: Sequence[str], sample: Sequence[Row], quiet: bool) -> Columns:
    """Of several columns with a known name, the first that hold sentences and their corrections."""
    if not has_known_names(names):
        raise unknown_names_error(path, names)
    sources, targets = _places(names, _SOURCE_NAMES), _places(names, _TARGET_NAMES)
    outputs = _places(names, _OUTPUT_NAMES)
    targets.sort(key=outputs.__contains__)

    def fit(source: int, target: int) -> bool:
        return bool(_sentence_pairs(sample, source, target)) and hold_pairs(sample, source, target)

    fitting = ((source, target) for target in targets for source in sources if fit(source, target))
    source, target = next(fitting, (sources[0], targets[0]))
    references = [place for place in targets if _stem(names[place]) == _stem(names[target])]
    others = set(range(len(names))) - {source, *references, *outputs}
    if not quiet and (rivals := [place for place in others if fit(source, place)]):
        log.warning(
            "%s: reading the columns %s, and not %s; to choose, %s",
            path,
            listed([names[place] for place in (source, *references)]),
            listed([names[place] for place in sorted(rivals)]),
            HOW_TO_NAME,
        )
    return Columns(source, references)


def unknown_names_error(path: Path, names: Sequence[str]) -> GecflowError:
    return GecflowError(f"{path}: cannot tell source from correction among the columns {listed(names)}; {HOW_TO_NAME}")


def hold_pairs(sample: Sequence[Row], source: int, target: int) -> bool:
    """False if hardly any row's two cells resemble each other. A word may be corrected to any other."""
    resemblances = [resemblance(*pair) for pair in _sentence_pairs(sample, source, target)]
    return sum(one >= LEAST_RESEMBLANCE for one in resemblances) >= _LEAST_SHARE_OF_PAIRS * len(resemblances)


def holds_labels(sample: Sequence[Row], source: int, target: int) -> bool:
    """Whether one column has only numbers or a few words, which are not taken from the other's sentences."""
    sides = zip(*_filled_pairs(sample, source, target), strict=True)
    longest = sorted(max(len(text.split()) for text in side) for side in sides)
    return bool(longest) and longest[0] < _SENTENCE_WORDS <= longest[1] and not hold_pairs(sample, source, target)


def texts_of(row: Row, place: int) -> list[str]:
    """A cell's sentences, single-spaced. JSON Lines and Parquet may have a list of references in one."""
    cell: Any = row.cells[place] if place < len(row.cells) else None
    values = cell if isinstance(cell, list) else [cell]
    return [" ".join(str(value).split()) for value in values if value is not None and value == value]  # not NaN


def listed(names: Sequence[str | int]) -> str:
    return ", ".join(repr(name[:40] if isinstance(name, str) else name) for name in names)


def _filled_pairs(sample: Sequence[Row], source: int, target: int) -> list[tuple[str, str]]:
    pairs = ((one, other) for row in sample for one in texts_of(row, source) for other in texts_of(row, target))
    return [pair for pair in pairs if all(pair)]


def _sentence_pairs(sample: Sequence[Row], source: int, target: int) -> list[tuple[str, str]]:
    """Those by which columns can be judged: not two short words, which need not resemble each other."""
    return [
        pair
        for pair in _filled_pairs(sample, source, target)
        if max(map(len, pair)) >= _SENTENCE_LETTERS or any(map(_NUMBER.fullmatch, pair))
    ]


def _places(names: Sequence[str], known: set[str]) -> list[int]:
    return [place for place, name in enumerate(names) if _stem(name) in known]


def _stem(name: str) -> str:
    """`Reference 2`, `references`, `referenceText` and `# reference:` are all `reference`."""
    unnumbered = re.sub(r"[ _.-]?\d+$|_[a-z]$", "", " ".join(name.lower().strip("#: ").split()))
    return re.sub(r"(?<=\w)[ _-]?(text|sentence)$", "", re.sub("(?<![iu])s$", "", unnumbered))


def resemblance(one: str, other: str) -> float:
    """Dice's coefficient of letter trigrams, which needs no spaces between words."""
    padded = (f" {text.lower()} " for text in (one, other))
    first, second = ({text[start : start + 3] for start in range(len(text) - 2)} for text in padded)
    return 2 * len(first & second) / max(len(first) + len(second), 1)
