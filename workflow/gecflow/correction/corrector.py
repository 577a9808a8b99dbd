"""The Python API's front door: correct lines of text, and say why."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from gecflow.batching import chunks
from gecflow.corpora.annotation import EditAnnotator
from gecflow.corpora.pair import Pair
from gecflow.corpora.tokenising import tokenize
from gecflow.correction.example_search import search_examples
from gecflow.correction.examples import Example, find_examples
from gecflow.correction.prose import (
    Splice,
    Token,
    apply_splices,
    is_editable,
    splices,
    split_sentences,
    split_tokenised,
)
from gecflow.datastore.store import Datastore
from gecflow.decoding.decoder import Decoder
from gecflow.decoding.hypothesis import Hypothesis
from gecflow.decoding.setting import Setting
from gecflow.decoding.voting import confidence
from gecflow.errors import GecflowError
from gecflow.models.model import Model
from gecflow.progress import progress_bar

log = logging.getLogger(__name__)

MAX_LINE_CHARACTERS = 100_000
_STORE = "datastore"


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
    """With `tokenized`, each line is one sentence whose tokens are already separated by spaces."""

    def __init__(
        self, model: Model, setting: Setting | None = None, datastore: str | Path | None = None, tokenized: bool = False
    ) -> None:
        self._model, self._tokenized = model, tokenized
        self._store = Datastore(datastore, model) if datastore is not None else None
        self._setting = (setting or Setting()).model_copy(update={"datastore": _STORE if self._store else None})
        self._decoder = Decoder(model, {_STORE: self._store} if self._store else {}, show_progress=False)
        self._decoder.check([self._setting])
        self._annotator = EditAnnotator(max_parses=2_000, max_pairs=2_000)

    def correct(self, line: str) -> Correction:
        return next(self.correct_lines([line]))

    def correct_lines(self, lines: Iterable[str], lines_per_batch: int = 256) -> Iterator[Correction]:
        """Yield one correction for each line, in order."""
        with progress_bar("correcting", "lines") as bar:
            for numbered in chunks(enumerate(lines, 1), lines_per_batch):
                for number, line in numbered:
                    if len(line) > MAX_LINE_CHARACTERS:
                        raise GecflowError(f"line {number} has over {MAX_LINE_CHARACTERS:,} characters; break it up")
                yield from self._correct_batch([line for _, line in numbered])
                bar.update(len(numbered))

    def _correct_batch(self, lines: Sequence[str]) -> Iterator[Correction]:
        by_line = [(split_tokenised if self._tokenized else split_sentences)(line) for line in lines]
        sources = [" ".join(token.text for token in tokens) for sentences in by_line for tokens in sentences]
        lists = [
            self._usable(source, results[0])
            for source, results in zip(sources, self._decoder.decode(sources, [self._setting]), strict=True)
        ]
        pairs = (
            Pair(source, self._output(source, one))
            for source, found in zip(sources, lists, strict=True)
            for one in found
        )
        self._annotator.annotate(pairs)  # in batches, for `_option` to look up
        ends = accumulate(map(len, by_line))
        for line, sentences, end in zip(lines, by_line, ends, strict=True):
            per_sentence = [
                [self._option(line, tokens, hypothesis, explain=not rank) for rank, hypothesis in enumerate(found)]
                for tokens, found in zip(sentences, lists[end - len(sentences) : end], strict=True)
            ]
            yield self._combine(line, per_sentence)

    def _usable(self, source: str, hypotheses: list[Hypothesis]) -> list[Hypothesis]:
        if whole := [hypothesis for hypothesis in hypotheses if not hypothesis.cut_off]:
            return whole
        log.warning("left unchanged, as the model's output did not end: %.60s", source)
        return [Hypothesis(source, 0.0)]

    def _output(self, source: str, hypothesis: Hypothesis) -> str:
        """A model may attach punctuation that our tokeniser splits off, which is no edit."""
        known = set(source.split())
        return " ".join(
            word if self._tokenized or word in known else tokenize(word) for word in hypothesis.text.split()
        )

    def _option(self, line: str, tokens: Sequence[Token], hypothesis: Hypothesis, explain: bool) -> _Option:
        source = " ".join(token.text for token in tokens)
        output = self._output(source, hypothesis)
        (edits,) = self._annotator.annotate([Pair(source, output)])
        examples: Sequence[Example | None] = [None] * len(edits)
        if explain and self._store and self._setting.examples == "search":
            examples = search_examples(Pair(source, output), edits, self._store, self._model, self._annotator)
        elif explain and self._store:
            examples = find_examples(hypothesis, output, edits, self._store, self._model.vocabulary, self._annotator)
        kept = [pair for pair in zip(edits, examples, strict=True) if self._tokenized or is_editable(tokens, pair[0])]
        made = splices(line, tokens, [edit for edit, _ in kept], self._tokenized)
        explained = [
            ExplainedEdit(splice.start, splice.end, splice.replacement, edit.tag, example, confidence(edit, hypothesis))
            for splice, (edit, example) in zip(made, kept, strict=True)
            if line[splice.start : splice.end] != splice.replacement
        ]
        return _Option(hypothesis.score, explained)

    def _combine(self, line: str, per_sentence: Sequence[Sequence[_Option]]) -> Correction:
        """The line's best candidates, each one choice for every sentence."""
        best = {line: _Option(0.0, [])}
        for options in per_sentence:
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
