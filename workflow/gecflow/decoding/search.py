"""One setting's search: plain, diverse global (Vijayakumar et al. 2018) or diverse local (Hotate et al. 2020)."""

import numpy as np

from gecflow.decoding.beam import Beam, Render
from gecflow.decoding.edit_aware import edit_aware_candidates
from gecflow.decoding.hypothesis import Hypothesis
from gecflow.decoding.mixture import candidates
from gecflow.decoding.predictions import Integers, Predictions
from gecflow.decoding.setting import Setting
from gecflow.decoding.shortcuts import NO_SHORTCUTS, Shortcuts


class Search:
    """Each group is a beam of its own, so none is lost when another ends. Only global search has several."""

    def __init__(
        self, setting: Setting, roots: Integers, limits: Integers, end: int, render: Render, shortcuts: Shortcuts
    ) -> None:
        self.setting, self._sentence_count = setting, len(roots)
        # Under the kNN mixture a hypothesis that is far behind catches up too often for the margins to be safe.
        is_mixed = setting.datastore is not None and setting.lambda_ > 0
        if is_mixed or setting.keep_bias or setting.nbest > 1 or setting.search != "plain" or setting.stop != "best":
            shortcuts = NO_SHORTCUTS
        self.groups = [Beam(setting, roots, limits, end, render, shortcuts) for _ in range(setting.group_count)]

    def advance(self, predictions: Predictions) -> None:
        setting = self.setting
        used = np.empty((self._sentence_count, 0), np.int64)
        for group in self.groups:
            if not len(slots := group.slots):
                continue
            offered = (edit_aware_candidates if setting.follows_source else candidates)(predictions, slots, setting)
            if setting.search == "local":
                weights = setting.search_strength * predictions.model["alpha"][slots, None] + setting.beta
                np.multiply(offered.scores, weights, out=offered.scores, where=offered.scores > -np.inf)
            elif used.size:
                uses = (offered.tokens[:, :, None] == used[group.sentences, None, :]).sum(2)
                offered.scores[:] -= setting.search_strength * uses
            used = np.hstack([used, group.advance(offered)])

    def best(self, sentence: int) -> list[Hypothesis]:
        """Up to `nbest` hypotheses with distinct texts, best first."""
        finished = (hypothesis for group in self.groups for hypothesis in group.finished[sentence].values())
        distinct: dict[str, Hypothesis] = {}
        for hypothesis in sorted(finished, key=lambda hypothesis: -hypothesis.score):
            distinct.setdefault(hypothesis.text, hypothesis)
        return list(distinct.values())[: self.setting.nbest]
