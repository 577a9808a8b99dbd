"""One beam for each sentence of a batch, advanced by fairseq's rules.

A beam has `size` places. At each step, the best 2 × size extensions of its hypotheses are ranked. One that writes
the end token finishes if it is among the first `size`, and the best `size` of those that go on take the places.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gecflow.decoding.hypothesis import Hypothesis
from gecflow.decoding.setting import Setting
from gecflow.decoding.shortcuts import LARGEST_LAG, Shortcuts, rejoined
from gecflow.decoding.step import Booleans, Candidates, Floats, Integers, LiveHypotheses
from gecflow.models.subwords.source_alignment import PADDING

# From a sentence's position in the batch and a hypothesis's subwords to its text.
Render = Callable[[int, tuple[int, ...]], str]


class _Extensions(NamedTuple):
    """Hypotheses with one more token, in the order of choice. Each [running sentences, extensions]."""

    parents: Integers  # the row of the live hypothesis that is extended
    tokens: Integers
    entries: Integers
    totals: Floats  # minus infinity if there is no such extension


class Beam:
    """`roots` and `limits` are [sentences]: the slot of the empty prefix, and the most tokens before the end token."""

    def __init__(
        self, setting: Setting, roots: Integers, limits: Integers, end: int, render: Render, shortcuts: Shortcuts
    ) -> None:
        self._setting, self._limits, self._end, self._render = setting, limits, end, render
        self._shortcuts = shortcuts
        self._size = setting.beam // setting.group_count
        self._outputs_wanted, self._is_only_group = min(setting.nbest, self._size), self._size == setting.beam

        # The live hypotheses, sentence by sentence, each [hypotheses]. `slots` are their nodes in the prefix tree.
        # After `advance` these are their parents, until new ones are assigned.
        self.sentences, self.slots, self._totals = np.arange(len(roots)), roots, np.zeros(len(roots))
        # [hypotheses, length]
        self._tokens = self._entries = np.empty((len(roots), 0), np.int64)
        # [hypotheses, lag]: the total `lag` tokens ago.
        self._recent_totals = np.zeros((len(roots), LARGEST_LAG + 1))
        # The sentences that still have a live hypothesis, and which of their places [running, size] hold one.
        self._running, self._is_live = self.sentences, np.tile(np.arange(self._size) == 0, (len(roots), 1))

        # [sentences]. `finished` has the best hypothesis for each text, while the count includes repeats.
        self.finished: list[dict[str, Hypothesis]] = [{} for _ in roots]
        self._finished_count = np.zeros(len(roots), np.int64)
        self._best_finished_total = np.full(len(roots), -np.inf)
        self._worst_output_score = np.full(len(roots), -np.inf)

    @property
    def live(self) -> LiveHypotheses:
        return LiveHypotheses(self.slots, self.sentences, self._tokens, self._totals)

    @property
    def last_tokens(self) -> Integers:
        return self._tokens[:, -1]

    def advance(self, offered: Candidates) -> Integers:
        """Take one step. Returns the tokens taken, to go on or to finish, padded to [sentences, 2 × size]."""
        ranked = self._rank(offered)  # [running, 2 × size]
        is_end, exists = ranked.tokens == self._end, ranked.totals > -np.inf
        finishes = (is_end & exists)[:, : self._size]
        if finishes.any():
            self._finish(ranked, finishes)

        ranked.totals[is_end] = -np.inf
        ranks_going_on = np.argsort(is_end | ~exists, axis=1, kind="stable")[:, : self._size]  # [running, size]
        cells = ranks_going_on + np.arange(0, is_end.size, is_end.shape[1])[:, None]
        chosen = _Extensions._make(column.take(cells) for column in ranked)
        if self._size > 1 and self._shortcuts.rejoin_margin < np.inf:
            chosen = self._follow_rejoined(chosen)
        goes_on = self._has_hope(chosen.totals)
        taken = np.full((len(self.finished), 2 * self._size), PADDING)
        taken[self._running] = np.where(
            np.hstack([goes_on, finishes]), np.hstack([chosen.tokens, ranked.tokens[:, : self._size]]), PADDING
        )
        self._take_places(chosen, goes_on)
        return taken

    def _rank(self, offered: Candidates) -> _Extensions:
        """Each sentence's best 2 × size extensions, of which at most half can end. Of equals, the earlier is first."""
        is_live, width = self._is_live, offered.scores.shape[1]
        priorities = self._totals[:, None] + offered.scores
        if offered.preference is not None:
            priorities += offered.preference
        if not is_live.all():
            spread = np.full((is_live.size, width), -np.inf)
            spread[is_live.ravel()] = priorities
            priorities = spread
        best, exists = _best_cells(priorities.reshape(len(is_live), -1), 2 * self._size)
        places, columns = np.divmod(best, width)
        parents = (is_live.cumsum() - 1).take(places)  # arbitrary for an empty place
        cells = parents * width + columns
        totals = np.where(exists, self._totals.take(parents) + offered.scores.take(cells), -np.inf)
        return _Extensions(parents, offered.tokens.take(cells), offered.entries.take(cells), totals)

    def _finish(self, ranked: _Extensions, finishes: Booleans) -> None:
        running, _ranks = cells = finishes.nonzero()
        sentences, totals, length = self._running[running], ranked.totals[cells], self._tokens.shape[1] + 1
        np.add.at(self._finished_count, sentences, 1)
        np.maximum.at(self._best_finished_total, sentences, totals)
        scores = totals / length**self._setting.length_penalty
        endings = (one.tolist() for one in (sentences, ranked.parents[cells], ranked.entries[cells], scores))
        for sentence, parent, entry, score in zip(*endings, strict=True):
            # Text is dear, so none is made of a hypothesis that cannot be an output.
            if score > self._worst_output_score[sentence] or not self._is_only_group:
                tokens = (*self._tokens[parent].tolist(), self._end)
                entries, cut_off = (*self._entries[parent].tolist(), entry), bool(length > self._limits[sentence])
                self._keep(sentence, Hypothesis(self._render(sentence, tokens), score, tokens, entries, cut_off))

    def _keep(self, sentence: int, hypothesis: Hypothesis) -> None:
        finished = self.finished[sentence]
        if hypothesis.text not in finished or finished[hypothesis.text].score < hypothesis.score:
            finished[hypothesis.text] = hypothesis
        if len(finished) >= self._outputs_wanted:
            self._worst_output_score[sentence] = sorted(one.score for one in finished.values())[-self._outputs_wanted]

    def _follow_rejoined(self, chosen: _Extensions) -> _Extensions:
        """Turn each rejoined hypothesis into a copy of the better one. It keeps its lower total, so it never wins."""
        # [running, size, length or lag]
        tokens = np.dstack([self._tokens[chosen.parents], chosen.tokens])
        recent_totals = np.dstack([chosen.totals, self._recent_totals[chosen.parents, :-1]])
        followed = np.arange(len(tokens))[:, None], rejoined(tokens, recent_totals, self._shortcuts)
        with np.errstate(invalid="ignore"):  # empty places
            recent_totals = recent_totals[followed] + (chosen.totals - chosen.totals[followed])[:, :, None]
        self._recent_totals = recent_totals[self._has_hope(chosen.totals)]
        return _Extensions(chosen.parents[followed], chosen.tokens[followed], chosen.entries[followed], chosen.totals)

    def _has_hope(self, totals: Floats) -> Booleans:
        """[running, size]: not the beams that are done, nor the places that are behind by more than the margin."""
        running, penalty = self._running, self._setting.length_penalty
        leading_totals, length = totals.T.copy().max(0), self._tokens.shape[1] + 1
        is_done = self._finished_count[running] >= self._size
        if self._setting.stop == "best":
            is_done &= leading_totals / length**penalty <= self._worst_output_score[running]
        floors = np.maximum(leading_totals, self._best_finished_total[running]) - self._shortcuts.margin
        return ~is_done[:, None] & (totals >= floors[:, None]) & (totals > -np.inf)

    def _take_places(self, chosen: _Extensions, goes_on: Booleans) -> None:
        cells = np.flatnonzero(goes_on)
        parents, tokens, entries, self._totals = _Extensions._make(column.take(cells) for column in chosen)
        self.sentences, self.slots = self._running[cells // self._size], self.slots[parents]
        self._tokens = np.hstack([self._tokens.take(parents, 0), tokens[:, None]])
        self._entries = np.hstack([self._entries.take(parents, 0), entries[:, None]])
        is_running = goes_on[:, 0] if goes_on[:, 0].all() else goes_on.any(1)
        self._running, self._is_live = self._running[is_running], goes_on[is_running]


def _best_cells(priorities: Floats, count: int) -> tuple[Integers, Booleans]:
    """Each row's `count` highest cells, as places in the flat array, and whether each is above minus infinity.

    Taking the highest again and again is several times as quick as a stable sort. It spoils `priorities`.
    """
    starts, flat = np.arange(0, priorities.size, priorities.shape[1]), priorities.ravel()
    cells, highest = np.empty((count, len(starts)), np.int64), np.empty((count, len(starts)))
    for rank in range(count):
        cells[rank] = taken = priorities.argmax(1) + starts
        highest[rank], flat[taken] = flat[taken], -np.inf
    return cells.T, -np.inf < highest.T
