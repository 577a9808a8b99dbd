"""The Python API's front door: correct lines of text, and say why."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from gecflow.corpora.pair_files import iter_pairs
from gecflow.correction.example_search import search_examples
from gecflow.correction.examples import Example, find_examples
from gecflow.correction.markup import MarkupReader
from gecflow.correction.prose import Splice, apply_splices, is_in_another_script, splices, split_tokenised
from gecflow.correction.segments import Segment, loses_passage, prose_segments
from gecflow.datastore.store import Datastore
from gecflow.decoding.decoder import Decoder
from gecflow.decoding.hypothesis import Hypothesis
from gecflow.decoding.method import Weights
from gecflow.decoding.setting import Setting
from gecflow.decoding.shortcuts import Shortcuts
from gecflow.decoding.text_form import TextForm
from gecflow.errors import GecflowError
from gecflow.models.model import Model
from gecflow.models.served import ServedModel
from gecflow.progress import progress_bar
from gecflow.text.annotation import EditAnnotator
from gecflow.text.answers import NoAnswer, Reply
from gecflow.text.edits import Edit
from gecflow.text.language import ENGLISH, Language
from gecflow.text.pair import Pair
from gecflow.text.voting import are_rivals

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
    # For each of the line's sentences: the examples in its prompt, and a chat model's replies.
    shown: list[tuple[Pair, ...]] = field(default_factory=list)
    replies: list[tuple[Reply, ...]] = field(default_factory=list)


@dataclass(frozen=True)
class _Option:
    score: float
    edits: list[ExplainedEdit]


class Corrector:
    """Corrects lines of prose or, with `tokenized`, one tokenised sentence a line, for which it gives a study's output.

    A local model is given tokenised sentences, as in the corpora, unless it `reads_prose`, and a served one is given
    prose. It is taken to write the form that it reads, unless `writes_prose` says otherwise. The store's folder is
    `datastore`, or else the setting's. A method that learns is fitted on the pair file `fit_on`, unless `weights` has
    what it learned, under its name.
    """

    def __init__(
        self,
        model: Model | ServedModel,
        setting: Setting | None = None,
        datastore: str | Path | None = None,
        tokenized: bool = False,
        *,
        reads_prose: bool = False,
        writes_prose: bool | None = None,
        shortcuts: Shortcuts | None = None,
        language: Language = ENGLISH,
        weights: Mapping[str, Weights] | None = None,
    ) -> None:
        setting, weights = setting or Setting(), weights or {}
        folder = _store_folder(setting, datastore)
        self._model, self._tokenized, self._language = model, tokenized, language
        reads_prose = reads_prose or (isinstance(model, ServedModel) and model.reads_prose)
        self._form = TextForm(reads_prose, reads_prose if writes_prose is None else writes_prose, language)
        # To learn its tokenisation from, or to keep all its sentences out of the examples.
        self._needs_whole_input = (tokenized and self._form.writes_prose) or bool(setting.datasets)
        self._store = Datastore(folder, model) if folder is not None and isinstance(model, Model) else None
        self._setting = setting.model_copy(update={"datastore": None if folder is None else _STORE})
        files = [*setting.datasets, *(str(setting.fit_on) for fit in setting.fits if fit.name not in weights)]
        datasets = {file: self._form.pairs(iter_pairs(file, language=language)) for file in files}
        stores = {_STORE: self._store} if self._store else {}
        self._annotator = EditAnnotator(max_parses=2_000, max_pairs=2_000, language=language)
        self._decoder = Decoder(
            model,
            stores,
            datasets=datasets,
            weights={fit: weights[fit.name] for fit in self._setting.fits if fit.name in weights},
            shortcuts=shortcuts,
            show_progress=self._needs_whole_input,
            warn_of_cut_offs=False,
            annotator=self._annotator,
        )
        self._decoder.check([self._setting])

    def correct(self, line: str) -> Correction:
        return next(self.correct_lines([line]))

    def correct_lines(self, lines: Iterable[str], lines_per_batch: int = 256) -> Iterator[Correction]:
        """Yield one correction for each line, in order. A faulty line raises once those before it are yielded."""
        if isinstance(lines, str | bytes):
            raise TypeError("`lines` is a list of lines, not one string; use correct(text) or text.splitlines()")
        is_typed = lines_per_batch == 1 and not self._tokenized  # somebody is waiting for each line
        return self._correct_lines(lines, None if self._needs_whole_input and not is_typed else lines_per_batch)

    def _correct_lines(self, lines: Iterable[str], lines_per_batch: int | None) -> Iterator[Correction]:
        markup = MarkupReader()
        with progress_bar("correcting", "lines", shown=not self._needs_whole_input) as bar:
            for batch in _batches(lines, lines_per_batch):
                yield from self._correct_tokenised(batch) if self._tokenized else self._correct_prose(batch, markup)
                bar.update(len(batch))
        if markup.is_in_code:
            log.warning("a block of code is never closed, so the lines after its fence were left unchanged")

    def _decode(self, sentences: Sequence[str]) -> list[list[Hypothesis]]:
        return [found for (found,) in self._decoder.decode(self._form.sources(sentences), [self._setting])]

    def _correct_tokenised(self, lines: dict[int, str]) -> Iterator[Correction]:
        """The model's outputs as they are, with a warning for the faulty ones."""
        if self._language.by_characters:
            lines = {number: self._language.spaced(line) for number, line in lines.items()}
        sources = list(lines.values())
        lists = self._form.outputs(self._decode(sources), sources)
        best = {number: found[0] for number, found in zip(lines, lists, strict=True)}
        cut_off = [number for number in lines if best[number].cut_off]
        lacking = [number for number in lines if loses_passage(lines[number], best[number].text)]
        _warn("the model's output did not end, and was cut off", cut_off)
        _warn("the model's output lacks a passage of its source", lacking)
        _warn_of_replies(best.items())

        pairs = [Pair(" ".join(lines[number].split()), best[number].text) for number in lines]
        for line, found, pair, edits in zip(sources, lists, pairs, self._annotator.annotate(pairs), strict=True):
            made = dict(enumerate(splices(line, split_tokenised(line), edits, tokenized=True)))
            explained = _explained(line, found[0], edits, made, self._examples(pair, edits, found[0]))
            candidates = [Candidate(one.text, one.score) for one in found]
            yield Correction(line, pair.target, candidates, explained, [found[0].shown], [found[0].replies])

    def _correct_prose(self, lines: dict[int, str], markup: MarkupReader) -> Iterator[Correction]:
        segments = [
            (number, one)
            for number, line in lines.items()
            for one in prose_segments(markup.passages(line), self._language)
        ]
        if self._language.is_english:
            foreign = [number for number, segment in segments if is_in_another_script(segment.source)]
            _warn("not corrected, as English is not written in this script; name the language with --language", foreign)
        decoded = self._decode([segment.reading for _, segment in segments])
        _warn_of_replies((number, found[0]) for (number, _), found in zip(segments, decoded, strict=True))
        lists = _usable(segments, decoded)
        by_line: dict[int, list[tuple[Segment, list[Hypothesis]]]] = {number: [] for number in lines}
        pairs = []
        for (number, segment), found in zip(segments, lists, strict=True):
            by_line[number].append((segment, found))
            pairs += [Pair(segment.source, segment.fitted(one.text)) for one in found]
        self._annotator.annotate(pairs)  # in batches, for `_options` to look up
        for number, line in lines.items():
            best = self._combine(line, [self._options(line, segment, found) for segment, found in by_line[number]])
            firsts = [found[0] for _, found in by_line[number]]
            yield replace(best, shown=[one.shown for one in firsts], replies=[one.replies for one in firsts])

    def _options(self, line: str, segment: Segment, hypotheses: Sequence[Hypothesis]) -> list[_Option]:
        """What each hypothesis would do to the line. Only the best one's edits get examples."""
        options = []
        for rank, hypothesis in enumerate(hypotheses):
            pair = Pair(segment.source, segment.fitted(hypothesis.text))
            (edits,) = self._annotator.annotate([pair])
            examples = [None] * len(edits) if rank else self._examples(pair, edits, hypothesis)
            explained = _explained(line, hypothesis, edits, segment.splices(edits), examples)
            options.append(_Option(hypothesis.score, explained))
        return options

    def _examples(self, pair: Pair, edits: Sequence[Edit], hypothesis: Hypothesis) -> Sequence[Example | None]:
        if self._store is None or not isinstance(self._model, Model):
            return [None] * len(edits)
        if self._setting.examples == "search":
            return search_examples(pair, edits, self._store, self._model, self._annotator)
        return find_examples(hypothesis, pair.target, edits, self._store, self._model.vocabulary, self._annotator)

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


def _store_folder(setting: Setting, datastore: str | Path | None) -> str | Path | None:
    """Beside `datastore`, the setting's own is only a name for that store, as it is in a `Decoder`'s grid."""
    if datastore is None:
        return setting.datastore
    if setting.datastore and Path(setting.datastore).is_dir() and not Path(setting.datastore).samefile(datastore):
        raise GecflowError(f"two datastores were given, {setting.datastore} in the setting and {datastore}; give one")
    return datastore


def _usable(segments: Sequence[tuple[int, Segment]], lists: Sequence[list[Hypothesis]]) -> list[list[Hypothesis]]:
    """For each segment of prose, with its line's number, the hypotheses that do it no harm, or else its source."""
    usable, endless, lacking = [], [], []
    for (number, segment), hypotheses in zip(segments, lists, strict=True):
        ended = [one for one in hypotheses if not one.cut_off]
        whole = [one for one in ended if not loses_passage(segment.source, segment.fitted(one.text))]
        if not ended:
            endless.append(number)
        elif ended[0] not in whole:
            lacking.append(number)
            whole = []  # taking the runner-up would make the correction depend on `nbest`
        usable.append(
            whole or [Hypothesis(segment.source, 0.0, replies=hypotheses[0].replies, shown=hypotheses[0].shown)]
        )
    _warn("left unchanged, as the model's output did not end", endless)
    _warn("left unchanged, as the model's output lost a passage", lacking)
    return usable


def _explained(
    line: str,
    hypothesis: Hypothesis,
    edits: Sequence[Edit],
    made: Mapping[int, Splice],
    examples: Sequence[Example | None],
) -> list[ExplainedEdit]:
    """`made` has the splices that may be applied, by their edits' positions. Those that change nothing are left out."""
    explained = []
    for number, splice in made.items():
        if line[splice.start : splice.end] != splice.replacement:
            reasons = edits[number].tag, examples[number], _confidence(edits[number], hypothesis)
            explained.append(ExplainedEdit(splice.start, splice.end, splice.replacement, *reasons))
    return explained


def _confidence(edit: Edit, hypothesis: Hypothesis) -> float | None:
    """The edit's share of the vote, or None without voting.

    ERRANT may divide the voted sentence into other edits than those that were voted on. So this is the lowest share
    among the elected edits that overlap it or, if none does, among all of them.
    """
    overlapping = [share for voted, share in hypothesis.votes if are_rivals(edit, voted)]
    return min(overlapping or [share for _, share in hypothesis.votes], default=None)


def _batches(lines: Iterable[str], size: int | None) -> Iterator[dict[int, str]]:
    """Lines by their numbers. A fault in the input ends the batch, and is raised when that has been dealt with."""
    batch: dict[int, str] = {}
    try:
        for number, line in enumerate(lines, 1):
            if len(line) > MAX_LINE_CHARACTERS:
                raise GecflowError(f"line {number} has over {MAX_LINE_CHARACTERS:,} characters; break it up")
            batch[number] = line
            if size is not None and len(batch) >= size:
                yield batch
                batch = {}
    except GecflowError:
        yield batch
        raise
    yield batch


def _warn_of_replies(outputs: Iterable[tuple[int, Hypothesis]]) -> None:
    """`outputs` has each sentence's best, with its line's number."""
    faults = [(number, {reply.fault for reply in best.replies}) for number, best in outputs]
    for fault in NoAnswer:
        _warn(
            f"a reply was {fault}, and counts as keeping the sentence", [line for line, own in faults if fault in own]
        )


def _warn(fault: str, line_numbers: Sequence[int]) -> None:
    """The numbers are one for each faulty sentence. The warning ends as in "3 sentences, in lines 2, 7"."""
    if not line_numbers:
        return
    count, lines = len(line_numbers), list(dict.fromkeys(line_numbers))
    listed = ", ".join(map(str, lines[:_LINES_LISTED])) + (", …" if len(lines) > _LINES_LISTED else "")
    log.warning("%s: %d sentence%s, in line%s %s", fault, count, "s" * (count > 1), "s" * (len(lines) > 1), listed)
