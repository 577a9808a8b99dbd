"""Decoding sentences under a list of settings in one pass.

Sentences are taken a window at a time. Each setting's methods first say what the model is to read. Each distinct
reading is then searched once under each search that wants it, in batches of similar length. Last, each setting's
methods turn its search's list into its outputs.
"""

import logging
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from gecflow.batching import chunks
from gecflow.datastore.store import Datastore
from gecflow.decoding.hooks import Hooks
from gecflow.decoding.hypothesis import Hypothesis
from gecflow.decoding.method import Finished, describe
from gecflow.decoding.prefix_tree import Sentence
from gecflow.decoding.search import search_batch, search_behind
from gecflow.decoding.setting import Setting
from gecflow.decoding.shortcuts import EXACT_SEARCH, Shortcuts
from gecflow.errors import GecflowError
from gecflow.models.batch_sizes import run_in_batches, tokens_that_fit
from gecflow.models.model import Model
from gecflow.progress import progress_bar
from gecflow.text.annotation import EditAnnotator

log = logging.getLogger(__name__)

# For one sentence: each setting's hypotheses, best first.
Results = list[list[Hypothesis]]
# For one reading: each search's hypotheses, by its position among the distinct searches.
_Found = dict[int, list[Hypothesis]]

_SENTENCES_PER_WINDOW = 1024
_TOKENS_PER_BATCH = {"cpu": 2048, "cuda": 32768}


class _Route(NamedTuple):
    """One setting's way through a pass."""

    hooks: Hooks
    search: int  # its position among the distinct searches


def _by_searches(readings: Iterable[Sequence[str]], routes: Sequence[_Route]) -> dict[tuple[int, ...], list[str]]:
    """The distinct readings, grouped by the searches that want them. `readings` is [sentences, routes]."""
    wanted: dict[str, set[int]] = {}
    for of_sentence in readings:
        for reading, route in zip(of_sentence, routes, strict=True):
            wanted.setdefault(reading, set()).add(route.search)
    groups: dict[tuple[int, ...], list[str]] = {}
    for reading, positions in wanted.items():
        groups.setdefault(tuple(sorted(positions)), []).append(reading)
    return groups


class _Tally:
    """Counts the outputs that were cut off, and the searches that ended with no hypothesis, for one warning each."""

    def __init__(self) -> None:
        self.outputs = self.cut_off = self.dead_ends = 0

    def add(self, hypotheses: Sequence[Hypothesis]) -> None:
        self.outputs += 1
        self.dead_ends += not hypotheses
        self.cut_off += bool(hypotheses) and hypotheses[0].cut_off


class Decoder:
    """A hypothesis may have `length_ratio` times its source's subwords, and `length_slack` more.

    The search is exact unless `shortcuts` asks for `LOSSY_SEARCH`. A caller that deals with `Hypothesis.cut_off` itself
    can turn off the warning that counts them. The `annotator` finds edits for voting, and knows the text's language.
    """

    def __init__(
        self,
        model: Model,
        datastores: Mapping[str, Datastore] | None = None,
        *,
        shortcuts: Shortcuts | None = None,
        length_ratio: float = 1.5,
        length_slack: int = 10,
        show_progress: bool = True,
        warn_of_cut_offs: bool = True,
        annotator: EditAnnotator | None = None,
    ) -> None:
        self.model, self.datastores, self.shortcuts = model, dict(datastores or {}), shortcuts or EXACT_SEARCH
        self._length_ratio, self._length_slack = length_ratio, length_slack
        self._show_progress, self._warn_of_cut_offs = show_progress, warn_of_cut_offs
        self._annotator = annotator or EditAnnotator(max_parses=2_000, max_pairs=2_000)
        self.rows_computed = 0

    def decode(self, sources: Iterable[str], settings: Sequence[Setting]) -> Iterator[Results]:
        """Yield each tokenised sentence's results, in order. Memory does not grow with the number of sentences."""
        if isinstance(sources, str | bytes):
            raise TypeError("`sources` is a list of sentences, not one string; write [text] or text.splitlines()")
        if isinstance(settings, Setting):
            raise TypeError("`settings` is a list of settings, not one Setting; write [setting]")
        self.check(settings)
        return self._decode(sources, settings)

    def check(self, settings: Sequence[Setting]) -> None:
        for setting in settings:
            if setting.datastore is not None and setting.datastore not in self.datastores:
                raise GecflowError(f"a setting asks for the datastore {setting.datastore!r}, which is not open")
            if "spelling" in setting.methods and not self._annotator.language.is_english:
                raise GecflowError("spell: the spell-checker knows only English words")
            for name, method in setting.methods.items():
                if method.needs_copy_head and self.model.network.copy_head is None:
                    what = "local search" if setting.search == "local" else describe(name)
                    raise GecflowError(
                        f"{what} needs a model with a copy head, and {self.model.name} has none; "
                        "train one with `copy_head: true` in its recipe, or use plain or global search"
                    )

    def _decode(self, sources: Iterable[str], settings: Sequence[Setting]) -> Iterator[Results]:
        searches = list(dict.fromkeys(search_behind(setting) for setting in settings))
        position_of = {search: position for position, search in enumerate(searches)}
        routes = [_Route(Hooks(setting), position_of[search_behind(setting)]) for setting in settings]
        total, tally = len(sources) if isinstance(sources, Sequence) else None, _Tally()
        try:
            with progress_bar("decoding", "sentences", total, shown=self._show_progress) as bar:
                for window in chunks((" ".join(source.split()) for source in sources), _SENTENCES_PER_WINDOW):
                    # For each sentence, what the model reads of it under each setting.
                    readings = {text: [route.hooks.read(text) for route in routes] for text in window}
                    groups = _by_searches(readings.values(), routes)
                    found: dict[str, _Found] = {}  # by reading
                    window_end, reading_count = bar.n + len(window), sum(map(len, groups.values()))
                    for positions, texts in groups.items():
                        own = [searches[position] for position in positions]
                        for batch in self._search_in_batches(texts, own):
                            for text, lists in batch.items():
                                found[text] = dict(zip(positions, lists, strict=True))
                            bar.update(len(batch) * len(readings) // reading_count)  # the bar counts sentences
                    bar.update(window_end - bar.n)
                    for text in window:
                        yield [
                            self._outputs(text, found.get(reading), route, tally)
                            for reading, route in zip(readings[text], routes, strict=True)
                        ]
        finally:  # also for a caller that stops early
            self._warn(tally)

    def _search_in_batches(self, texts: Sequence[str], searches: Sequence[Setting]) -> Iterator[dict[str, Results]]:
        """The results for the texts that are neither empty nor too long for the model, in batches of similar length."""
        # More settings need smaller batches. They share most prefixes, so the rows of a step grow only with about the
        # square root of the sum of their beams.
        crowding = max(1.0, math.sqrt(sum(setting.beam for setting in searches) / 10))
        network = self.model.network
        # A source token has its own keys and values, and the tree keeps a few slots for it, more in a crowded pass.
        budget = tokens_that_fit(network, int(_TOKENS_PER_BATCH[network.device.type] / crowding), 1 + 3 * crowding**2)
        prepared = {text: sentence for text in texts if (sentence := self._prepare(text))}
        readable = list(prepared)

        def search(batch: list[int]) -> dict[str, Results]:
            own = [readable[position] for position in batch]
            sentences = [prepared[text] for text in own]
            results, rows = search_batch(self.model, self.datastores, sentences, searches, self.shortcuts)
            self.rows_computed += rows
            return dict(zip(own, results, strict=True))

        for _, results in run_in_batches(network, search, [len(prepared[text].source) for text in readable], budget):
            yield results

    def _prepare(self, text: str) -> Sentence | None:
        if not text:
            return None
        vocabulary, most = self.model.vocabulary, self.model.max_tokens
        source, copy = vocabulary.encode_source(text), vocabulary.encode_target(text)[:-1]
        if len(source) > most:
            log.warning("left unchanged, as its %d subwords exceed the model's %d:\n%.60s…", len(source), most, text)
            return None
        limit = min(int(self._length_ratio * len(copy)) + self._length_slack, most - 1)
        return Sentence(text, source, copy, limit)

    def _outputs(self, source: str, found: _Found | None, route: _Route, tally: _Tally) -> list[Hypothesis]:
        """A source that could not be read, or for which no output could be finished, passes through."""
        if found is None:
            return [Hypothesis(source, 0.0)]
        outputs = route.hooks.outputs(Finished(source, found[route.search], self.model.vocabulary, self._annotator))
        tally.add(outputs)
        return outputs or [Hypothesis(source, 0.0)]

    def _warn(self, tally: _Tally) -> None:
        if tally.cut_off and self._warn_of_cut_offs:
            log.warning("%d of %d outputs ran to the length limit and were cut off", tally.cut_off, tally.outputs)
        if tally.dead_ends:
            log.warning(
                "%d of %d outputs are the source unchanged, as their setting ruled out every hypothesis",
                tally.dead_ends,
                tally.outputs,
            )
