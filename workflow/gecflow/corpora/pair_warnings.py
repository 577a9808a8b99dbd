"""What is worth a warning in pairs that can be read.

A study keeps each warning's first line under git, so a corpus is quoted only below it.
"""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise, takewhile
from pathlib import Path

from gecflow.text.detokenising import is_prose
from gecflow.text.pair import CorpusSentence, resemblance

log = logging.getLogger(__name__)

_INSTRUCTION = re.compile(r"[^:]{2,100}: ")
_PROMPTED_SHARE, _ROWS_THAT_SHOW_A_PROMPT = 0.8, 3
_REPEATED_SHARE, _SENTENCE_WORDS = 0.1, 5
_KEPT_OPENING = 0.5  # the least resemblance of an opening to its corrected form
_MODEL_MARK, _MARKED_SHARE = re.compile(r"\w@@ |▁|</s>|<pad>|\[SEP\]"), 0.2


def warn_of_form(path: Path, sample: Sequence[CorpusSentence], will_be_tokenised: bool) -> None:
    """Of a file whose first sentences are not plain, tokenised sentences."""
    sources, references = [one.source for one in sample], [text for one in sample for text in one.references]
    _warn_if_prompted(path, sample)
    marked = sum(any(map(_MODEL_MARK.search, (one.source, *one.references))) for one in sample)
    if marked > _MARKED_SHARE * len(sample):
        log.warning("%s: the text has subword marks or special tokens, such as @@, ▁ or </s>; give plain words", path)
    elif not will_be_tokenised and (is_prose(sources) or is_prose(references)):
        log.warning(
            "%s: the text looks untokenised; have it tokenised with --tokenize, with `tokenized: false` on a study's "
            "corpus, or with `tokenize=True` in Python",
            path,
        )


def _warn_if_prompted(path: Path, sample: Sequence[CorpusSentence]) -> None:
    """A prompt is an opening that the sources have and their corrections lack: up to a colon, or the same in all."""
    pairs = [(one.source, one.references[0]) for one in sample if one.source and any(one.references[:1])]
    prompts = [
        match[0] for source, target in pairs if (match := _INSTRUCTION.match(source)) and not _INSTRUCTION.match(target)
    ]
    if not prompts and len({source for source, _ in pairs}) >= _ROWS_THAT_SHOW_A_PROMPT:
        columns = zip(*(source.split() for source, _ in pairs), strict=False)
        opening = " ".join(words[0] for words in takewhile(lambda words: len(set(words)) == 1, columns))
        prompts = [opening for _, target in pairs if _is_lost(opening, target)]
    if prompts and len(prompts) >= _PROMPTED_SHARE * len(pairs):
        log.warning(
            "%s: the sources start with a prompt; remove it, since gecflow adds the model's own\n    the first is %r",
            path,
            prompts[0].strip(),
        )


def _is_lost(opening: str, target: str) -> bool:
    """A single ordinary word, such as "The", may be the very error that the file collects."""
    is_ordinary = opening.isalpha() and opening.istitle()
    return bool(opening) and not is_ordinary and resemblance(opening, target[: len(opening)]) < _KEPT_OPENING


def warning_of_blanks(
    paths: Sequence[Path], numbered: Iterable[tuple[int, CorpusSentence]]
) -> Iterator[CorpusSentence]:
    """Pass on the sentences of numbered lines. The warning comes when the reading ends, also if it ends early.

    `paths` has the source's file and then each reference's, or the one file that holds them all.
    """
    counts: Counter[tuple[Path, str]] = Counter()
    first_lines: dict[tuple[Path, str], int] = {}
    with suppress(GeneratorExit):
        for line, sentence in numbered:
            texts = (sentence.source, *sentence.references) if sentence.source else ("",)
            for place in (place for place, text in enumerate(texts) if not text):
                effect = "deleted, since its target is empty" if place else "inserted, since its source is empty"
                kind = paths[min(place, len(paths) - 1)], effect
                counts[kind] += 1
                first_lines.setdefault(kind, line)
            yield sentence
    for (path, effect), line in first_lines.items():
        log.warning(
            "%s:%d: read as a sentence that is %s (%d such in all); if that is not meant, fill in or remove those rows",
            *(path, line, effect, counts[path, effect]),
        )


def warn_of_repeated_sources(name: str, sentences: Sequence[CorpusSentence]) -> None:
    """For an evaluation set. Short sentences such as greetings do recur in real ones."""
    repeated = [source for source, count in Counter(one.source for one in sentences).items() if source and count > 1]
    in_a_row = [one.source for one, after in pairwise(sentences) if one.source == after.source and one != after]
    are_many = len(repeated) > _REPEATED_SHARE * len({one.source for one in sentences})
    if are_many or any(len(source.split()) >= _SENTENCE_WORDS for source in in_a_row):
        log.warning(
            "%s: %d sources stand in more than one row, and each row is scored as a sentence of its own; if they are "
            "the references of one sentence, set `merge_repeats: true` on the corpus\n    among them: %s",
            name,
            len(repeated),
            ", ".join(repr(source[:60]) for source in repeated[:3]),
        )
