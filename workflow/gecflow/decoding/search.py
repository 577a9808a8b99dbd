"""Searching a batch of sentences: the model's candidates go through each setting's methods to its beams."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import torch

from gecflow.datastore.store import Datastore
from gecflow.decoding.beam import Beam, Render
from gecflow.decoding.hooks import Hooks
from gecflow.decoding.hypothesis import Hypothesis
from gecflow.decoding.method import METHODS
from gecflow.decoding.predictions import Predictions
from gecflow.decoding.prefix_tree import PrefixRequest, PrefixTree, Sentence
from gecflow.decoding.setting import Setting
from gecflow.decoding.shortcuts import NO_SHORTCUTS, Shortcuts
from gecflow.decoding.step import NO_ENTRY, Candidates, Integers, SourceTexts, Step, without_repeats
from gecflow.models.model import Model
from gecflow.models.subwords.stand_ins import restore_words


def search_behind(setting: Setting) -> Setting:
    """The setting without the options that act before or after its search. Settings with equal results share one."""
    defaults: dict[str, Any] = {}
    for method in METHODS.values():
        outside = method.options_outside_search if method.acts_on_search() else method.options()
        defaults |= {key: method.options()[key].default for key in outside}
    # A method that reranks is given the whole beam.
    nbest = setting.beam if any(method.has_hook("rerank") for method in setting.methods.values()) else setting.nbest
    return Setting.model_validate(setting.model_dump(by_alias=True) | defaults | {"nbest": nbest})


def candidate_count(setting: Setting) -> int:
    """How many of the model's likeliest tokens each step offers."""
    asked = [method.candidate_count for method in setting.methods.values() if method.acts_on_search()]
    return max([2 * setting.beam, *asked])


@torch.inference_mode()
def search_batch(
    model: Model,
    datastores: Mapping[str, Datastore],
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

    predictions = _predictions(model, datastores, settings, max(len(sentence.copy) for sentence in batch))
    tree = PrefixTree(model, batch, predictions, shortcuts.draft_rows)
    roots, source_texts = tree.roots(), SourceTexts(texts, vocabulary)
    searches = [
        Search(setting, roots, tree.limits, vocabulary.end, render, shortcuts, source_texts) for setting in settings
    ]
    while True:
        for search in searches:
            search.advance(predictions)
        requests = {
            beam: PrefixRequest(beam.slots, beam.last_tokens, search.setting.datastore)
            for search in searches
            for beam in search.groups
            if len(beam.slots)
        }
        if not requests:
            break
        for beam, slots in zip(requests, tree.extend(list(requests.values())), strict=True):
            beam.slots = slots
    return [[search.best(position) for search in searches] for position in range(len(batch))], tree.rows_computed


def _predictions(
    model: Model, datastores: Mapping[str, Datastore], settings: Sequence[Setting], longest_copy: int
) -> Predictions:
    """Tables wide enough for the most demanding setting."""
    width = min(max(map(candidate_count, settings)), model.network.architecture.vocabulary)
    queries = {
        name: (store, max(one.k for one in users))
        for name, store in datastores.items()
        if (users := [setting for setting in settings if setting.datastore == name])
    }
    source_length = longest_copy + 1 if any(setting.follows_source for setting in settings) else 0
    with_actions = {setting.datastore for setting in settings if setting.retrieval != "token"}
    return Predictions(width, queries, source_length, with_actions)


class Search:
    """Each group is a beam of its own, so none is lost when another ends. Most settings have one group.

    `texts` is needed only by methods that look at text.
    """

    def __init__(
        self,
        setting: Setting,
        roots: Integers,
        limits: Integers,
        end: int,
        render: Render,
        shortcuts: Shortcuts,
        texts: SourceTexts | Any = None,
    ) -> None:
        self.setting, self._hooks, self._texts = setting, Hooks(setting), texts
        self._sentence_count = len(roots)
        self._candidate_count, self._follows_source = candidate_count(setting), setting.follows_source
        shortcuts = shortcuts if setting.allows_shortcuts else NO_SHORTCUTS
        self.groups = [Beam(setting, roots, limits, end, render, shortcuts) for _ in range(setting.group_count)]

    def advance(self, predictions: Predictions) -> None:
        taken = np.empty((self._sentence_count, 0), np.int64)  # by the groups that have had their turn
        for number, group in enumerate(self.groups):
            live = group.live
            if len(live.slots):
                from_model = model_candidates(predictions, live.slots, self._candidate_count, self._follows_source)
                step = Step(from_model, self._follows_source, number, live, predictions, taken, self._texts)
                taken = np.hstack([taken, group.advance(self._hooks.candidates(step))])

    def best(self, sentence: int) -> list[Hypothesis]:
        """Up to `nbest` hypotheses with distinct texts, best first."""
        finished = [hypothesis for group in self.groups for hypothesis in group.finished[sentence].values()]
        counts = Counter(hypothesis.text for hypothesis in finished)
        distinct: dict[str, Hypothesis] = {}
        for hypothesis in sorted(finished, key=lambda hypothesis: -hypothesis.score):
            distinct.setdefault(hypothesis.text, hypothesis)
        return [replace(one, count=counts[one.text]) for one in list(distinct.values())[: self.setting.nbest]]


def model_candidates(predictions: Predictions, slots: Integers, count: int, follows_source: bool) -> Candidates:
    """The tables may hold more than `count` for another setting. Using those would make outputs depend on the pass."""
    tokens = predictions.model["tokens"][slots, :count]
    scores = predictions.model["log_probs"][slots, :count].astype(np.float64)
    if follows_source:
        keeping = predictions.keeping(slots)
        tokens = np.hstack([keeping.tokens, tokens])
        scores = without_repeats(tokens, np.hstack([keeping.log_probs, scores]))
    return Candidates(tokens, scores, np.full(tokens.shape, NO_ENTRY))
