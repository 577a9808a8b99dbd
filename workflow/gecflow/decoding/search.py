"""Searching a batch of sentences: the model's candidates go through each setting's methods to its beams."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import torch

from gecflow.batching import chunks
from gecflow.datastore.store import Datastore
from gecflow.decoding.beam import Beam, Render
from gecflow.decoding.hooks import Hooks, Resources
from gecflow.decoding.hypothesis import Hypothesis
from gecflow.decoding.method import METHODS, Method, SearchOptions
from gecflow.decoding.predictions import Predictions
from gecflow.decoding.prefix_tree import PrefixRequest, PrefixTree, Sentence
from gecflow.decoding.setting import Setting
from gecflow.decoding.shortcuts import NO_SHORTCUTS, Shortcuts
from gecflow.decoding.step import NO_ENTRY, Candidates, Integers, Query, SourceTexts, Step, without_repeats
from gecflow.models.model import Model
from gecflow.models.subwords.stand_ins import restore_words


def search_behind(setting: Setting) -> Setting:
    """The setting without the options that act before or after its search. Settings with equal results share one."""
    outside = (method for method in METHODS.values() if not method.acts_on_search())
    defaults = {key: option.default for method in outside for key, option in method.options().items()}
    # A method that reranks is given the whole beam.
    nbest = setting.beam if any(method.has_hook("rerank") for method in setting.methods.values()) else setting.nbest
    return Setting.model_validate(setting.as_decoded().model_dump(by_alias=True) | defaults | {"nbest": nbest})


def candidate_count(search: SearchOptions, methods: Collection[Method]) -> int:
    """How many of the model's likeliest tokens each step offers."""
    return max([2 * search.beam, *(method.candidate_count for method in methods if method.acts_on_search())])


def query_of(methods: Collection[Method]) -> Query | None:
    """What one setting's methods ask of its datastore."""
    below = min((method.asks_store_below for method in methods), default=np.inf)
    return next((Query(method.datastore, method.k, below) for method in methods if method.datastore is not None), None)


@torch.inference_mode()
def search_batch(
    model: Model,
    resources: Resources,
    batch: Sequence[Sentence],
    settings: Sequence[Setting],
    shortcuts: Shortcuts,
) -> tuple[list[list[list[Hypothesis]]], int]:
    """The hypotheses [sentences][settings], and the number of decoder rows that they took.

    All searches advance in step: each chooses its tokens, and the tree computes the prefixes that are new.
    """
    vocabulary, texts = model.vocabulary, [sentence.text for sentence in batch]

    @cache
    def render(sentence: int, tokens: tuple[int, ...]) -> str:
        return restore_words(texts[sentence], vocabulary.spell(texts[sentence]), vocabulary.decode(tokens))

    predictions = predictions_for(model, resources.datastores, batch, [(one, one.methods.values()) for one in settings])
    tree = PrefixTree(model, batch, predictions, shortcuts.draft_rows)
    roots = tree.roots([query for setting in settings if (query := query_of(setting.methods.values()))])
    searches = [
        Search(
            alike,
            roots,
            tree.limits,
            vocabulary.end,
            render,
            shortcuts,
            resources,
            SourceTexts(texts * len(alike), vocabulary),
        )
        for alike in _alike(settings)
    ]
    while True:
        for search in searches:
            search.advance(predictions)
        requests = {
            beam: PrefixRequest(beam.slots, beam.last_tokens, search.query)
            for search in searches
            for beam in search.groups
            if len(beam.slots)
        }
        if not requests:
            break
        for beam, slots in zip(requests, tree.extend(list(requests.values())), strict=True):
            beam.slots = slots
    found = {setting: lists for search in searches for setting, lists in search.results().items()}
    return list(map(list, zip(*(found[setting] for setting in settings), strict=True))), tree.rows_computed


def _alike(settings: Sequence[Setting]) -> list[list[Setting]]:
    """The settings in lists whose members differ only in their methods' `options_by_row`."""
    lists: dict[Hashable, list[Setting]] = {}
    for setting in settings:
        by_row = _options_by_row(setting)
        others = tuple(item for item in setting.model_dump(by_alias=True).items() if item[0] not in by_row)
        lists.setdefault((others, setting.allows_shortcuts), []).append(setting)
    return list(lists.values())


def _options_by_row(setting: Setting) -> dict[str, float]:
    return {key: method.options_in_force()[key] for method in setting.methods.values() for key in method.options_by_row}


def predictions_for(
    model: Model,
    datastores: Mapping[str, Datastore],
    batch: Sequence[Sentence],
    searches: Sequence[tuple[SearchOptions, Collection[Method]]],
) -> Predictions:
    """Tables wide enough for the most demanding of the searches, each of which comes with its methods."""
    width, shape = max(candidate_count(*search) for search in searches), model.network.architecture
    methods = [method for _, own in searches for method in own]
    stores = {
        name: (store, max(counts))
        for name, store in datastores.items()
        if (counts := [method.k for method in methods if method.datastore == name])
    }
    longest = max(len(sentence.copy) + 1 for sentence in batch) if any(one.follows_source for one in methods) else 0
    key_width = shape.width if any(method.needs_keys for method in methods) else 0
    return Predictions(min(width, shape.vocabulary), stores, longest, key_width)


class Search:
    """Settings that are alike, advanced as one: their beams hold the batch once for each of them, end to end.

    Each group is a beam of its own, so none is lost when another ends. Most settings have one group. `texts` is needed
    only by methods that look at text.
    """

    def __init__(
        self,
        settings: Sequence[Setting],
        roots: Integers,
        limits: Integers,
        end: int,
        render: Render,
        shortcuts: Shortcuts,
        resources: Resources,
        texts: SourceTexts | Any = None,
    ) -> None:
        setting, count = settings[0], len(roots)
        methods = setting.methods.values()
        self._settings, self._hooks, self._texts = settings, Hooks(setting, resources), texts
        self.query = query_of(methods)
        values = [_options_by_row(one) for one in settings]
        self._options = {key: np.repeat([one[key] for one in values], count) for key in values[0]}
        self._sentence_count = count * len(settings)
        self._candidate_count, self._follows_source = candidate_count(setting, methods), setting.follows_source
        shortcuts = shortcuts if setting.allows_shortcuts else NO_SHORTCUTS
        roots, limits = np.tile(roots, len(settings)), np.tile(limits, len(settings))
        self.groups = [
            Beam(setting, roots, limits, end, lambda sentence, tokens: render(sentence % count, tokens), shortcuts)
            for _ in range(setting.group_count)
        ]

    def advance(self, predictions: Predictions) -> None:
        taken = np.empty((self._sentence_count, 0), np.int64)  # by the groups that have had their turn
        for number, group in enumerate(self.groups):
            live = group.live
            if len(live.slots):
                from_model = model_candidates(predictions, live.slots, self._candidate_count, self._follows_source)
                step = Step(
                    from_model,
                    self._follows_source,
                    number,
                    live,
                    self._options,
                    self.query,
                    predictions,
                    taken,
                    self._texts,
                )
                taken = np.hstack([taken, group.advance(self._hooks.candidates(step))])

    def results(self) -> dict[Setting, list[list[Hypothesis]]]:
        """For each setting and sentence, up to `nbest` hypotheses with distinct texts, best first."""
        lists = map(self._best, range(self._sentence_count))
        return dict(zip(self._settings, chunks(lists, self._sentence_count // len(self._settings)), strict=True))

    def _best(self, sentence: int) -> list[Hypothesis]:
        finished = [hypothesis for group in self.groups for hypothesis in group.finished[sentence].values()]
        distinct: dict[str, Hypothesis] = {}
        for hypothesis in sorted(finished, key=lambda hypothesis: -hypothesis.score):
            best = distinct.get(hypothesis.text)
            distinct[hypothesis.text] = replace(best, count=best.count + 1) if best else hypothesis
        return list(distinct.values())[: self._settings[0].nbest]


def model_candidates(predictions: Predictions, slots: Integers, count: int, follows_source: bool) -> Candidates:
    """The tables may hold more than `count` for another setting. Using those would make outputs depend on the pass."""
    tokens = predictions.tokens.take(slots, 0)[:, :count]
    scores = predictions.log_probs.take(slots, 0)[:, :count].astype(np.float64)
    if follows_source:
        keeping = predictions.keeping(slots)
        tokens = np.hstack([keeping.tokens, tokens])
        scores = without_repeats(tokens, np.hstack([keeping.log_probs, scores]))
    return Candidates(tokens, scores, np.full(tokens.shape, NO_ENTRY))
