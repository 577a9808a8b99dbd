"""The Python API's front door: correct lines of text, and say why."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from gecflow.correction.example_search import search_examples
from gecflow.correction.examples import Example, find_examples
from gecflow.correction.losses import loses_passage
from gecflow.correction.markup import MarkupReader
from gecflow.correction.prose import Splice, apply_splices
from gecflow.correction.segments import Segment, prose_segments, tokenised_segments
from gecflow.datastore.store import Datastore
from gecflow.decoding.decoder import Decoder
from gecflow.decoding.hypothesis import Hypothesis
from gecflow.decoding.setting import Setting
from gecflow.decoding.voting import confidence
from gecflow.errors import GecflowError
from gecflow.models.model import Model
from gecflow.progress import progress_bar
from gecflow.text.annotation import EditAnnotator
from gecflow.text.detokenising import detokenize
from gecflow.text.pair import Pair

log = logging.getLogger(__name__)

MAX_LINE_CHARACTERS = 100_000
_STORE = "datastore"
_LINES_LISTED = 10


@dataclass(frozen=True)
class ExplainedEdit(Splice):
    type: str
    example: Example | None
    # Its share of the vote, under edit voting.
    confidence: float | None = None


@dataclass(frozen=True)
class Candidate:
    text: str
    score: float  # summed over the line's sentences


@dataclass(frozen=True)
class Correction:
    source: str
    correction: str
    candidates: list[Candidate]
    edits: list[ExplainedEdit]


@dataclass(frozen=True)
class _Option:
    score: float
    edits: list[ExplainedEdit]


class Corrector:
    """With `tokenized`, each line is one sentence whose tokens are already separated by spaces.

    A model is given tokenised sentences, as in the corpora, unless it `reads_prose`.
    """

    def __init__(
        self,
        model: Model,
        setting: Setting | None = None,
        datastore: str | Path | None = None,
        tokenized: bool = False,
        *,
        reads_prose: bool = False,
    ) -> None:
        self._model, self._tokenized, self._reads_prose = model, tokenized, reads_prose
        self._store = Datastore(datastore, model) if datastore is not None else None
        self._setting = (setting or Setting()).model_copy(update={"datastore": _STORE if self._store else None})
        stores = {_STORE: self._store} if self._store else {}
        self._decoder = Decoder(model, stores, show_progress=False, warn_of_cut_offs=False)
        self._decoder.check([self._setting])
        self._annotator = EditAnnotator(max_parses=2_000, max_pairs=2_000)

    def correct(self, line: str) -> Correction:
        return next(self.correct_lines([line]))

    def correct_lines(self, lines: Iterable[str], lines_per_batch: int = 256) -> Iterator[Correction]:
        """Yield one correction for each line, in order. A faulty line raises once those before it are yielded."""
        if isinstance(lines, str | bytes):
            raise TypeError("`lines` is a list of lines, not one string; use correct(text) or text.splitlines()")
        return self._correct_lines(lines, lines_per_batch)

    def _correct_lines(self, lines: Iterable[str], lines_per_batch: int) -> Iterator[Correction]:
        markup = MarkupReader()
        with progress_bar("correcting", "lines") as bar:
            for batch in _batches(lines, lines_per_batch):
                segments = {
                    number: tokenised_segments(line) if self._tokenized else prose_segments(markup.passages(line))
                    for number, line in batch.items()
                }
                found = self._decode(segments)
                for number, line in batch.items():
                    per_segment = [
                        [self._option(line, segment, one, explain=not rank) for rank, one in enumerate(hypotheses)]
                        for segment, hypotheses in zip(segments[number], found[number], strict=True)
                    ]
                    yield self._combine(line, per_segment)
                bar.update(len(batch))
        if markup.is_in_code:
            log.warning("a block of code is never closed, so the lines after its fence were left unchanged")

    def _decode(self, by_line: dict[int, list[Segment]]) -> dict[int, list[list[Hypothesis]]]:
        """By the line's number, each segment's hypotheses that may be used. The source stands in if none may."""
        numbered = [(number, segment) for number, segments in by_line.items() for segment in segments]
        readings = [detokenize(one.reading) if self._reads_prose else one.reading for _, one in numbered]
        results = self._decoder.decode(readings, [self._setting])
        found: dict[int, list[list[Hypothesis]]] = {number: [] for number in by_line}
        warnings: defaultdict[str, list[int]] = defaultdict(list)
        pairs = []
        for (number, segment), (hypotheses,) in zip(numbered, results, strict=True):
            ended = [one for one in hypotheses if not one.cut_off]
            whole = [one for one in ended if not loses_passage(segment.source, segment.fitted(one.text))]
            if not ended:
                warnings["left unchanged, as the model's output did not end"].append(number)
            elif ended[0] not in whole and self._tokenized:
                warnings["the model's output lacks a passage of its source"].append(number)
            elif ended[0] not in whole:
                warnings["left unchanged, as the model's output lost a passage"].append(number)
                whole = []  # or the correction would depend on how many alternatives were asked for
            usable = (ended if self._tokenized else whole) or [Hypothesis(segment.source, 0.0)]
            found[number].append(usable)
            pairs += [Pair(segment.source, segment.fitted(one.text)) for one in usable]
        for warning, numbers in warnings.items():
            log.warning("%s: %s", warning, _places(numbers))
        self._annotator.annotate(pairs)  # in batches, for `_option` to look up
        return found

    def _option(self, line: str, segment: Segment, hypothesis: Hypothesis, explain: bool) -> _Option:
        pair = Pair(segment.source, segment.fitted(hypothesis.text))
        (edits,) = self._annotator.annotate([pair])
        examples: Sequence[Example | None] = [None] * len(edits)
        if explain and self._store and self._setting.examples == "search":
            examples = search_examples(pair, edits, self._store, self._model, self._annotator)
        elif explain and self._store:
            vocabulary = self._model.vocabulary
            examples = find_examples(hypothesis, pair.target, edits, self._store, vocabulary, self._annotator)
        explained = []
        for number, splice in segment.splices(edits).items():
            if line[splice.start : splice.end] != splice.replacement:
                reasons = edits[number].tag, examples[number], confidence(edits[number], hypothesis)
                explained.append(ExplainedEdit(splice.start, splice.end, splice.replacement, *reasons))
        return _Option(hypothesis.score, explained)

    def _combine(self, line: str, per_segment: Sequence[Sequence[_Option]]) -> Correction:
        """The line's best candidates, each one choice for every segment."""
        best = {line: _Option(0.0, [])}
        for options in per_segment:
            joined = [
                _Option(so_far.score + one.score, so_far.edits + one.edits)
                for so_far in best.values()
                for one in options
            ]
            distinct: dict[str, _Option] = {}
            for option in sorted(joined, key=lambda option: -option.score):
                distinct.setdefault(apply_splices(line, option.edits), option)
                if len(distinct) == self._setting.nbest:
                    break
            best = distinct
        (text, winner), *_ = best.items()
        return Correction(line, text, [Candidate(text, option.score) for text, option in best.items()], winner.edits)


def _batches(lines: Iterable[str], size: int) -> Iterator[dict[int, str]]:
    """Lines by their numbers. A fault in the input ends the batch, and is raised when that has been dealt with."""
    batch: dict[int, str] = {}
    try:
        for number, line in enumerate(lines, 1):
            if len(line) > MAX_LINE_CHARACTERS:
                raise GecflowError(f"line {number} has over {MAX_LINE_CHARACTERS:,} characters; break it up")
            batch[number] = line
            if len(batch) >= size:
                yield batch
                batch = {}
    except GecflowError:
        yield batch
        raise
    yield batch


def _places(line_numbers: Sequence[int]) -> str:
    """As in "3 sentences, in lines 2, 7"."""
    lines = list(dict.fromkeys(line_numbers))
    listed = ", ".join(map(str, lines[:_LINES_LISTED])) + (", …" if len(lines) > _LINES_LISTED else "")
    return f"{len(line_numbers)} sentence{'s' * (len(line_numbers) > 1)}, in line{'s' * (len(lines) > 1)} {listed}"
