"""One beam for each sentence of a batch, advanced by fairseq's rules."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from gecflow.decoding.hypothesis import Hypothesis
from gecflow.decoding.mixture import Candidates
from gecflow.decoding.predictions import Integers
from gecflow.decoding.setting import Setting
from gecflow.decoding.shortcuts import LARGEST_LAG, Shortcuts, rejoined

# From a sentence's position in the batch and a hypothesis's subwords to its text.
Render = Callable[[int, tuple[int, ...]], str]


class Beam:
    def __init__(
        self, setting: Setting, roots: Integers, limits: Integers, end: int, render: Render, shortcuts: Shortcuts
    ) -> None:
        self._setting, self._limits, self._end, self._render = setting, limits, end, render
        self._shortcuts = shortcuts
        self._size = setting.beam // setting.group_count
        self._wanted = min(setting.nbest, self._size)
        # [sentences, size]. A place without a hypothesis scores minus infinity.
        self._slots = np.repeat(roots[:, None], self._size, 1)
        self._scores = np.full(self._slots.shape, -np.inf)
        self._scores[:, 0] = 0
        # [sentences, size, length]
        self._tokens = self._entries = np.empty((*self._slots.shape, 0), np.int64)
        self._recent_sums = np.zeros((*self._slots.shape, LARGEST_LAG + 1))

        self.finished: list[dict[str, Hypothesis]] = [{} for _ in roots]
        self._finished_count = np.zeros(len(roots), np.int64)
        self._score_to_beat = np.full(len(roots), -np.inf)
        self._best_finished_sum = np.full(len(roots), -np.inf)

    @property
    def _is_live(self) -> NDArray[np.bool_]:
        return self._scores > -np.inf

    @property
    def slots(self) -> Integers:
        """The live hypotheses' nodes. After `advance` these are their parents, until new ones are assigned."""
        return self._slots[self._is_live]

    @slots.setter
    def slots(self, slots: Integers) -> None:
        self._slots[self._is_live] = slots

    @property
    def sentences(self) -> Integers:
        return self._is_live.nonzero()[0]

    @property
    def last_tokens(self) -> Integers:
        return self._tokens[self._is_live, -1]

    def advance(self, offered: Candidates) -> Integers:
        """Take one step from the live hypotheses' candidates. Returns the tokens used [sentences, 2 × size], or −1."""
        is_live, width = self._is_live, offered.scores.shape[1]
        totals = np.full((*is_live.shape, width), -np.inf)
        totals[is_live] = self._scores[is_live][:, None] + offered.scores
        totals = totals.reshape(len(totals), -1)
        order = np.argsort(-totals, axis=1, kind="stable")[:, : 2 * self._size]
        scores = np.take_along_axis(totals, order, 1)
        parents, columns = np.divmod(order, width)
        sentences = np.arange(len(totals))[:, None]
        rows = (is_live.cumsum() - 1).reshape(is_live.shape)[sentences, parents]
        tokens, entries = offered.tokens[rows, columns], offered.entries[rows, columns]

        finishes = (tokens == self._end) & (scores > -np.inf) & (np.arange(order.shape[1]) < self._size)
        for sentence, rank in zip(*finishes.nonzero(), strict=True):
            self._finish(sentence, parents[sentence, rank], scores[sentence, rank], entries[sentence, rank])

        scores[tokens == self._end] = -np.inf
        kept = sentences, np.argsort(-scores, axis=1, kind="stable")[:, : self._size]
        lineage = sentences, parents[kept]
        self._scores, self._slots = scores[kept], self._slots[lineage]
        self._tokens = np.concatenate([self._tokens[lineage], tokens[kept][..., None]], 2)
        self._entries = np.concatenate([self._entries[lineage], entries[kept][..., None]], 2)
        self._recent_sums = np.concatenate([self._scores[..., None], self._recent_sums[lineage][..., :-1]], 2)
        if self._size > 1 and self._shortcuts.rejoin_margin < np.inf:
            self._follow(rejoined(self._tokens, self._recent_sums, self._shortcuts))
        self._drop_hopeless()
        return np.hstack([np.where(self._is_live, tokens[kept], -1), np.where(finishes, tokens, -1)[:, : self._size]])

    def _finish(self, sentence: int, parent: int, total: float, entry: int) -> None:
        tokens = (*self._tokens[sentence, parent].tolist(), self._end)
        hypothesis = Hypothesis(
            self._render(sentence, tokens),
            float(total / len(tokens) ** self._setting.length_penalty),
            tokens,
            (*self._entries[sentence, parent].tolist(), int(entry)),
            cut_off=bool(len(tokens) > self._limits[sentence]),
        )
        finished = self.finished[sentence]
        if hypothesis.text not in finished or finished[hypothesis.text].score < hypothesis.score:
            finished[hypothesis.text] = hypothesis
        self._finished_count[sentence] += 1
        if len(finished) >= self._wanted:
            self._score_to_beat[sentence] = sorted(other.score for other in finished.values())[-self._wanted]
        self._best_finished_sum[sentence] = max(self._best_finished_sum[sentence], total)

    def _follow(self, followed: Integers) -> None:
        """A follower is a worse copy of another hypothesis, so it can take a place but never win."""
        places = np.arange(len(followed))[:, None], followed
        self._slots, self._tokens, self._entries = self._slots[places], self._tokens[places], self._entries[places]
        with np.errstate(invalid="ignore"):
            self._recent_sums = self._recent_sums[places] + (self._scores - self._scores[places])[..., None]

    def _drop_hopeless(self) -> None:
        leaders = self._scores[:, 0]
        is_done = self._finished_count >= self._size
        if self._setting.stop == "best":
            is_done &= leaders / self._tokens.shape[2] ** self._setting.length_penalty <= self._score_to_beat
        floors = np.maximum(leaders, self._best_finished_sum) - self._shortcuts.margin
        self._scores[is_done[:, None] | (self._scores < floors[:, None])] = -np.inf
