"""Decoding sentences under a list of settings in one pass."""

import logging
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain

import torch

from gecflow.batching import batches_by_length, chunks
from gecflow.datastore.store import Datastore
from gecflow.decoding.hypothesis import Hypothesis
from gecflow.decoding.predictions import Predictions
from gecflow.decoding.prefix_tree import PrefixTree, Request, Sentence
from gecflow.decoding.search import Search
from gecflow.decoding.setting import Setting
from gecflow.decoding.shortcuts import Shortcuts
from gecflow.decoding.spelling import respell
from gecflow.decoding.voting import Ballot
from gecflow.errors import GecflowError
from gecflow.models.model import Model
from gecflow.models.stand_ins import restore_words
from gecflow.progress import progress_bar

log = logging.getLogger(__name__)

# For one sentence: each setting's hypotheses, best first.
Results = list[list[Hypothesis]]

_SENTENCES_PER_WINDOW = 1024
_TOKENS_PER_BATCH = {"cpu": 2048, "cuda": 32768}


class Decoder:
    """A hypothesis may have `length_ratio` times its source's subwords, and `length_slack` more."""

    def __init__(
        self,
        model: Model,
        datastores: Mapping[str, Datastore] | None = None,
        *,
        shortcuts: Shortcuts | None = None,
        length_ratio: float = 1.5,
        length_slack: int = 10,
        show_progress: bool = True,
    ) -> None:
        self.model, self.datastores, self.shortcuts = model, dict(datastores or {}), shortcuts or Shortcuts()
        self._length_ratio, self._length_slack = length_ratio, length_slack
        self._show_progress, self._ballot = show_progress, Ballot(model.vocabulary)
        self.rows_computed = 0

    def decode(self, sources: Iterable[str], settings: Sequence[Setting]) -> Iterator[Results]:
        """Yield each tokenised sentence's results, in order. Memory does not grow with the number of sentences."""
        self.check(settings)
        return self._decode(sources, settings)

    def check(self, settings: Sequence[Setting]) -> None:
        for setting in settings:
            if setting.datastore is not None and setting.datastore not in self.datastores:
                raise GecflowError(f"a setting asks for the datastore {setting.datastore!r}, which is not open")
            if setting.search == "local" and self.model.network.copy_head is None:
                raise GecflowError(
                    f"local search needs a model with a copy head, and {self.model.name} has none; "
                    "train one with `copy_head: true` in its recipe, or use plain or global search"
                )

    def _decode(self, sources: Iterable[str], settings: Sequence[Setting]) -> Iterator[Results]:
        searched = list(dict.fromkeys(setting.searched for setting in settings))
        places = [searched.index(setting.searched) for setting in settings]
        # Settings share most prefixes, so a step's rows grow about as the root of their beams' sum.
        crowding = max(1.0, math.sqrt(sum(setting.beam for setting in searched) / 10))
        budget = int(_TOKENS_PER_BATCH[self.model.network.device.type] / crowding)
        total = len(sources) if isinstance(sources, Sequence) else None
        with progress_bar("decoding", "sentences", total, shown=self._show_progress) as bar:
            for window in chunks((" ".join(source.split()) for source in sources), _SENTENCES_PER_WINDOW):
                # What the model reads of each sentence under each setting.
                readings = {text: [respell(text) if one.spell else text for one in settings] for text in window}
                distinct = dict.fromkeys(chain.from_iterable(readings.values()))
                prepared = {text: sentence for text in distinct if (sentence := self._prepare(text))}
                texts, finish = list(prepared), bar.n + len(window)
                found: dict[str, Results] = {}
                for batch in batches_by_length([len(prepared[text].source) for text in texts], budget):
                    found |= self._search({texts[index]: prepared[texts[index]] for index in batch}, searched)
                    bar.update(len(batch) * len(readings) // len(distinct))
                bar.update(finish - bar.n)
                for text in window:
                    yield [
                        (reading in found and self._ballot.vote(text, found[reading][place], setting))
                        or [Hypothesis(text, 0.0)]
                        for reading, place, setting in zip(readings[text], places, settings, strict=True)
                    ]

    def _prepare(self, text: str) -> Sentence | None:
        if not text:
            return None
        vocabulary, most = self.model.vocabulary, self.model.max_tokens
        source, copy = vocabulary.encode_source(text), vocabulary.encode_target(text)[:-1]
        if len(source) > most:
            log.warning("left unchanged, as its %d subwords exceed the model's %d: %.60s…", len(source), most, text)
            return None
        return Sentence(source, copy, min(int(self._length_ratio * len(copy)) + self._length_slack, most - 1))

    @torch.inference_mode()
    def _search(self, batch: Mapping[str, Sentence], settings: Sequence[Setting]) -> dict[str, Results]:
        vocabulary, texts = self.model.vocabulary, list(batch)

        @cache
        def render(sentence: int, tokens: tuple[int, ...]) -> str:
            return restore_words(texts[sentence], vocabulary.spell(texts[sentence]), vocabulary.decode(tokens))

        predictions = self._predictions(settings, max(len(sentence.copy) for sentence in batch.values()))
        tree = PrefixTree(self.model, list(batch.values()), predictions, self.shortcuts.draft_rows)
        roots = tree.roots()
        searches = [Search(setting, roots, tree.limits, vocabulary.end, render, self.shortcuts) for setting in settings]
        while True:
            for search in searches:
                search.advance(tree.predictions)
            live = [(beam, search.setting) for search in searches for beam in search.groups if len(beam.slots)]
            if not live:
                break
            answers = tree.extend([Request(beam.slots, beam.last_tokens, setting.datastore) for beam, setting in live])
            for (beam, _), slots in zip(live, answers, strict=True):
                beam.slots = slots
        self.rows_computed += tree.rows_computed
        return {text: [search.best(index) for search in searches] for index, text in enumerate(texts)}

    def _predictions(self, settings: Sequence[Setting], longest_copy: int) -> Predictions:
        width = min(2 * max(setting.beam for setting in settings), self.model.network.architecture.vocabulary)
        stores = {
            name: (store, max(wanted))
            for name, store in self.datastores.items()
            if (wanted := [setting.k for setting in settings if setting.datastore == name])
        }
        source_length = longest_copy + 1 if any(setting.follows_source for setting in settings) else 0
        return Predictions(width, stores, source_length, {one.datastore for one in settings if one.uses_actions})
