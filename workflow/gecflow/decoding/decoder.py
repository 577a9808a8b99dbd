"""Decoding sentences under a list of settings in one pass.

Sentences are taken a window at a time. Each setting's methods first say what the model is to read. Each distinct
reading is then searched once under each search that wants it, here or by a server. Last, each setting's
methods turn its search's list into its outputs.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from gecflow.batching import chunks
from gecflow.corpora.leaks import HeldOutSentences
from gecflow.datastore.store import Datastore
from gecflow.decoding.asking import ServerSearch, why_not_served
from gecflow.decoding.fitting import fit_method
from gecflow.decoding.hooks import Hooks, Resources
from gecflow.decoding.hypothesis import BySetting, Hypothesis, Reading
from gecflow.decoding.local import LocalSearch
from gecflow.decoding.method import Finished, Fit, Prompting, Weights, describe
from gecflow.decoding.replies import unanswered
from gecflow.decoding.search import search_behind
from gecflow.decoding.setting import Setting
from gecflow.decoding.shortcuts import EXACT_SEARCH, Shortcuts
from gecflow.errors import GecflowError
from gecflow.models.model import Model
from gecflow.models.served import ServedModel
from gecflow.models.subwords.prompt import EXAMPLES
from gecflow.progress import progress_bar
from gecflow.text.annotation import EditAnnotator
from gecflow.text.answers import NoAnswer
from gecflow.text.pair import Pair

log = logging.getLogger(__name__)

# For each reading and each search's position among the distinct searches: its hypotheses.
_Found = dict[tuple[Reading, int], list[Hypothesis]]
_Datasets = Mapping[str, Sequence[Pair]]

_SENTENCES_PER_WINDOW = 1024
# The first pass that a method can ask for, and its position among the searches.
_GREEDY, _FIRST_PASS = Setting(beam=1), 0


class _Route(NamedTuple):
    """One setting's way through a pass."""

    hooks: Hooks
    search: int  # its position among the distinct searches
    draws_samples: bool


class _Tally:
    """Counts faulty outputs and replies, for one warning of each kind."""

    def __init__(self) -> None:
        self.outputs = self.cut_off = self.dead_ends = 0
        self.replies = Counter[NoAnswer | None]()

    def add(self, hypotheses: Sequence[Hypothesis]) -> None:
        self.outputs += 1
        self.dead_ends += not hypotheses
        self.cut_off += bool(hypotheses) and hypotheses[0].cut_off
        self.replies.update(reply.fault for best in hypotheses[:1] for reply in best.replies)


class Decoder:
    """A hypothesis may have `length_ratio` times its source's subwords, and `length_slack` more.

    The search is exact unless `shortcuts` asks for `LOSSY_SEARCH`. `datasets` has the pairs that settings take their
    examples from, or are fitted on. A method is fitted before its first use, unless `weights` has what it learned. A
    caller that deals with cut-off outputs and faulty replies itself can turn off their warnings. The `annotator` finds
    edits for voting, and knows the text's language.
    """

    def __init__(
        self,
        model: Model | ServedModel,
        datastores: Mapping[str, Datastore] | None = None,
        *,
        datasets: Mapping[str, Iterable[Pair]] | None = None,
        weights: Mapping[Fit, Weights] | None = None,
        shortcuts: Shortcuts | None = None,
        length_ratio: float = 1.5,
        length_slack: int = 10,
        show_progress: bool = True,
        warn_of_cut_offs: bool = True,
        annotator: EditAnnotator | None = None,
    ) -> None:
        self.model, self.datastores = model, dict(datastores or {})
        self._datasets = {name: list(pairs) for name, pairs in (datasets or {}).items()}
        self._resources = Resources(model if isinstance(model, Model) else None, self.datastores, dict(weights or {}))
        self._engine = (
            ServerSearch(model)
            if isinstance(model, ServedModel)
            else LocalSearch(model, self._resources, shortcuts or EXACT_SEARCH, length_ratio, length_slack)
        )
        self._show_progress, self._warn_of_cut_offs = show_progress, warn_of_cut_offs
        self._annotator = annotator or EditAnnotator(max_parses=2_000, max_pairs=2_000)

    @property
    def rows_computed(self) -> int:
        return self._engine.rows_computed

    def decode(self, sources: Iterable[str], settings: Sequence[Setting]) -> Iterator[BySetting]:
        """Yield each tokenised sentence's results, in order.

        Memory does not grow with the number of sentences, unless a setting reads a dataset.
        """
        if isinstance(sources, str | bytes):
            raise TypeError("`sources` is a list of sentences, not one string; write [text] or text.splitlines()")
        if isinstance(settings, Setting):
            raise TypeError("`settings` is a list of settings, not one Setting; write [setting]")
        self.check(settings)
        return self._decode(sources, settings)

    def check(self, settings: Sequence[Setting]) -> None:
        for setting in settings:
            for fault in self._faults(setting):
                raise GecflowError(fault)

    def _faults(self, setting: Setting) -> Iterator[str]:
        model = self.model
        if isinstance(model, ServedModel) and (reason := why_not_served(setting)):
            yield reason
        if setting.datastore is not None and setting.datastore not in self.datastores:
            yield f"a setting asks for the datastore {setting.datastore!r}, which is not open"
        if "spelling" in setting.methods and not self._annotator.language.is_english:
            yield "spell: the spell-checker knows only English words"
        to_fit_on = [setting.fit_on for fit in setting.fits if fit not in self._resources.weights]
        for name in {*setting.datasets, *to_fit_on} - self._datasets.keys():
            yield f"a setting asks for the pairs {name!r}, which are not among the decoder's `datasets`"
        if setting.shows_examples and model.prompt.examples_at is None:
            yield f"the prompt of {model.name} has no {EXAMPLES}, to say where the examples go"
        for name, method in setting.methods.items():
            if method.needs_copy_head and isinstance(model, Model) and model.network.copy_head is None:
                yield (
                    f"{'local search' if setting.search == 'local' else describe(name)} needs a model with a copy "
                    f"head, and {model.name} has none; train one with `copy_head: true` in its recipe, "
                    "or use plain or global search"
                )

    def _decode(self, sources: Iterable[str], settings: Sequence[Setting]) -> Iterator[BySetting]:
        resources, behind = self._resources, list(map(search_behind, settings))
        for fit in dict.fromkeys(fit for setting in settings for fit in setting.fits if fit not in resources.weights):
            resources.weights[fit] = fit_method(fit, resources.for_method(*fit), self._datasets[str(fit.method.fit_on)])
        searches = list(dict.fromkeys([_GREEDY, *behind]))
        routes = [
            _Route(Hooks(one, resources), searches.index(search), one.draws_samples)
            for one, search in zip(settings, behind, strict=True)
        ]
        datasets = {}
        if names := {name for setting in settings for name in setting.datasets}:
            sources = list(sources)
            datasets = {name: self._without(sources, name) for name in names}
        total, tally = len(sources) if isinstance(sources, Sequence) else None, _Tally()
        try:
            with progress_bar("decoding", "sentences", total, shown=self._show_progress) as bar:
                for window in chunks((" ".join(source.split()) for source in sources), _SENTENCES_PER_WINDOW):
                    texts, window_end = list(dict.fromkeys(filter(None, window))), bar.n + len(window)
                    found: _Found = {}
                    readings = [self._readings(texts, route.hooks, datasets, searches, found) for route in routes]
                    wanted = [
                        (own[text], route.search) for text in texts for own, route in zip(readings, routes, strict=True)
                    ]
                    for share in self._search(wanted, searches, found):
                        bar.update(window_end - round((1 - share) * len(window)) - bar.n)
                    bar.update(window_end - bar.n)
                    for text in window:
                        yield [
                            self._outputs(text, own.get(text), found, route, tally)
                            for own, route in zip(readings, routes, strict=True)
                        ]
        finally:  # also for a caller that stops early
            self._warn(tally)

    def _without(self, sources: Sequence[str], dataset: str) -> tuple[Pair, ...]:
        """The dataset's pairs that hold none of these sentences, so that no prompt shows a test sentence."""
        held_out = HeldOutSentences({"the input": sources})
        if pairs := tuple(pair for pair in self._datasets[dataset] if not held_out.set_found_in(pair)):
            return pairs
        raise GecflowError(f"{dataset}: has no sentence pairs, apart from any that hold a sentence of the input")

    def _readings(
        self, texts: Sequence[str], hooks: Hooks, datasets: _Datasets, searches: Sequence[Setting], found: _Found
    ) -> dict[str, Reading]:
        """What the model is to read of each text under one setting."""
        read = [hooks.read(text) for text in texts]

        def first_pass() -> list[str]:
            wanted = [(Reading(text), _FIRST_PASS) for text in read]
            for _ in self._search(wanted, searches, found):
                pass
            return [found[one][0].text if found.get(one) else one[0].text for one in wanted]

        shown = hooks.show(Prompting(read, datasets, first_pass))
        return dict(zip(texts, map(self._engine.fitted, map(Reading, read, shown)), strict=True))

    def _search(
        self, wanted: Iterable[tuple[Reading, int]], searches: Sequence[Setting], found: _Found
    ) -> Iterator[float]:
        """Add to `found` what it lacks, and yield the share of that work which is done.

        Readings that are wanted by the same searches share their passes.
        """
        positions_of, groups = defaultdict(set), defaultdict(list)
        for reading, position in wanted:
            if (reading, position) not in found:
                positions_of[reading].add(position)
        for reading, positions in positions_of.items():
            groups[tuple(sorted(positions))].append(reading)
        done = 0
        for group, readings in groups.items():
            for batch in self._engine.run(readings, [searches[position] for position in group]):
                for reading, results in batch.items():
                    found |= {(reading, position): lists for position, lists in zip(group, results, strict=True)}
                done += len(batch)
                yield done / len(positions_of)

    def _outputs(
        self, source: str, reading: Reading | None, found: _Found, route: _Route, tally: _Tally
    ) -> list[Hypothesis]:
        """A source that is empty or could not be read, or for which no output could be finished, passes through."""
        if reading is None or (hypotheses := found.get((reading, route.search))) is None:
            return [Hypothesis(source, 0.0)]
        vocabulary = self._resources.model.vocabulary if self._resources.model else None
        outputs = route.hooks.outputs(Finished(source, hypotheses, vocabulary, self._annotator, route.draws_samples))
        if outputs and (reading.shown or hypotheses[0].replies):
            replies = tuple(reply for one in hypotheses for reply in one.replies)
            outputs[0] = replace(outputs[0], replies=replies, shown=reading.shown)
        tally.add(outputs)
        return outputs or [Hypothesis(source, 0.0)]

    def _warn(self, tally: _Tally) -> None:
        if self._warn_of_cut_offs:
            if tally.cut_off:
                log.warning("%d of %d outputs ran to the length limit and were cut off", tally.cut_off, tally.outputs)
            if message := unanswered(tally.replies):
                log.warning("%s", message)
        if tally.dead_ends:
            log.warning(
                "%d of %d outputs are the source unchanged, as their setting ruled out every hypothesis",
                tally.dead_ends,
                tally.outputs,
            )
