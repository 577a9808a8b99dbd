"""One setting's search over a batch of sentences: the model's candidates go through its methods to its beams."""

from typing import Any

import numpy as np

from gecflow.decoding.beam import Beam, Render
from gecflow.decoding.hooks import Hooks
from gecflow.decoding.hypothesis import Hypothesis
from gecflow.decoding.method import METHODS
from gecflow.decoding.predictions import Predictions
from gecflow.decoding.setting import Setting
from gecflow.decoding.shortcuts import NO_SHORTCUTS, Shortcuts
from gecflow.decoding.step import NO_ENTRY, Candidates, Integers, SourceTexts, Step, without_repeats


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
        for group in self.groups:
            live = group.live
            if len(live.slots):
                from_model = model_candidates(predictions, live.slots, self._candidate_count, self._follows_source)
                step = Step(from_model, self._follows_source, live, predictions, taken, self._texts)
                taken = np.hstack([taken, group.advance(self._hooks.candidates(step))])

    def best(self, sentence: int) -> list[Hypothesis]:
        """Up to `nbest` hypotheses with distinct texts, best first."""
        finished = (hypothesis for group in self.groups for hypothesis in group.finished[sentence].values())
        distinct: dict[str, Hypothesis] = {}
        for hypothesis in sorted(finished, key=lambda hypothesis: -hypothesis.score):
            distinct.setdefault(hypothesis.text, hypothesis)
        return list(distinct.values())[: self.setting.nbest]


def model_candidates(predictions: Predictions, slots: Integers, count: int, follows_source: bool) -> Candidates:
    """The tables may hold more than `count` for another setting. Using those would make outputs depend on the pass."""
    tokens = predictions.model["tokens"][slots, :count]
    scores = predictions.model["log_probs"][slots, :count].astype(np.float64)
    if follows_source:
        keeping = predictions.keeping(slots)
        tokens = np.hstack([keeping.tokens, tokens])
        scores = without_repeats(tokens, np.hstack([keeping.log_probs, scores]))
    return Candidates(tokens, scores, np.full(tokens.shape, NO_ENTRY))
