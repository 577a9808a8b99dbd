"""What is worth a warning in pairs that can be read."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise, takewhile
from pathlib import Path

from gecflow.corpora.detokenising import is_prose
from gecflow.corpora.pair import Record

log = logging.getLogger(__name__)

_INSTRUCTION = re.compile(r"[^:]{2,100}: ")
_PROMPTED_SHARE, _ROWS_THAT_SHOW_A_PROMPT = 0.8, 3
_REPEATED_SHARE, _SENTENCE_WORDS = 0.1, 5


def warn_if_prose(path: Path, sample: Sequence[Record]) -> None:
    sources, references = [one.source for one in sample], [text for one in sample for text in one.references]
    if is_prose(sources) or is_prose(references):
        log.warning(
            "%s: the text looks untokenised; have it tokenised with --tokenize, with `tokenized: false` on a study's "
            "corpus, or with `tokenize=True` in Python",
            path,
        )


def warn_if_prompted(path: Path, sample: Sequence[Record]) -> None:
    """A prompt is an opening that the sources have and their corrections lack: up to a colon, or the same in all."""
    pairs = [(one.source, one.references[0]) for one in sample if one.source and one.references[0]]
    prompts = [
        match[0] for source, target in pairs if (match := _INSTRUCTION.match(source)) and not _INSTRUCTION.match(target)
    ]
    if not prompts and len({source for source, _ in pairs}) >= _ROWS_THAT_SHOW_A_PROMPT:
        columns = zip(*(source.split() for source, _ in pairs), strict=False)
        opening = " ".join(words[0] for words in takewhile(lambda words: len(set(words)) == 1, columns))
        prompts = [opening for _, target in pairs if _is_lost(opening, target)]
    if prompts and len(prompts) >= _PROMPTED_SHARE * len(pairs):
        log.warning(
            "%s: the sources start with a prompt, %r; remove it, since gecflow adds the model's prompt itself",
            path,
            prompts[0].strip(),
        )


def _is_lost(opening: str, target: str) -> bool:
    """A single ordinary word may be the very error that the file collects."""
    words = opening.lower().split()
    return bool(words) and not opening.isalpha() and set(words).isdisjoint(target.lower().split()[:2])


def warning_of_blanks(paths: Sequence[Path], records: Iterable[tuple[int, Record]]) -> Iterator[Record]:
    """Pass on the records of numbered lines. The warning comes when the reading ends, also if it ends early.

    `paths` has the source's file, and then each reference's.
    """
    counts: Counter[int] = Counter()  # by the place in `paths`
    first_lines: dict[int, int] = {}
    with suppress(GeneratorExit):
        for line, record in records:
            if not (record.source and all(record.references)):
                place = (record.source, *record.references).index("")
                counts[place] += 1
                first_lines.setdefault(place, line)
            yield record
    for place, line in first_lines.items():
        log.warning(
            "%s:%d: read as a sentence that is %s, since its %s is empty (%d such in all); "
            "if that is not meant, fill in or remove those rows",
            paths[place],
            line,
            *(("deleted", "target") if place else ("inserted", "source")),
            counts[place],
        )


def warn_of_repeated_sources(name: str, records: Sequence[Record]) -> None:
    """For an evaluation set. Short sentences such as greetings do recur in real ones."""
    repeated = [source for source, count in Counter(one.source for one in records).items() if source and count > 1]
    in_a_row = [one.source for one, after in pairwise(records) if one.source == after.source and one != after]
    are_many = len(repeated) > _REPEATED_SHARE * len({one.source for one in records})
    if are_many or any(len(source.split()) >= _SENTENCE_WORDS for source in in_a_row):
        log.warning(
            "%s: %d sources stand in more than one row (%s), and each row is scored as a sentence of its own; "
            "if they are the references of one sentence, set `merge_repeats: true` on the corpus",
            name,
            len(repeated),
            ", ".join(repr(source[:60]) for source in repeated[:3]),
        )
