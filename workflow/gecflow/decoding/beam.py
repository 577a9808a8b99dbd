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
    """Hypotheses with one more token, in the order of choice. Each [sentences, extensions]."""

    parents: Integers  # the place of the hypothesis that is extended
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
        self._outputs_wanted = min(setting.nbest, self._size)
        # [sentences, 1]. `array[self._each_sentence, places]` picks from each sentence's own places.
        self._each_sentence = np.arange(len(roots))[:, None]

        # [sentences, size]. A place without a hypothesis has a total of minus infinity.
        self._slots = np.repeat(roots[:, None], self._size, 1)
        self._totals = np.full(self._slots.shape, -np.inf)
        self._totals[:, 0] = 0
        # [sentences, size, length]
        self._tokens = self._entries = np.empty((*self._slots.shape, 0), np.int64)
        # [sentences, size, lag]: the total `lag` tokens ago.
        self._recent_totals = np.zeros((*self._slots.shape, LARGEST_LAG + 1))

        # [sentences]. `finished` has the best hypothesis for each text, while the count includes repeats.
        self.finished: list[dict[str, Hypothesis]] = [{} for _ in roots]
        self._finished_count = np.zeros(len(roots), np.int64)
        self._best_finished_total = np.full(len(roots), -np.inf)
        self._worst_output_score = np.full(len(roots), -np.inf)

    @property
    def _is_live(self) -> Booleans:
        return self._totals > -np.inf

    @property
    def live(self) -> LiveHypotheses:
        """Sentence by sentence, as are the rows of the candidates and of the three properties below."""
        is_live = self._is_live
        return LiveHypotheses(self._slots[is_live], self.sentences, self._tokens[is_live], self._totals[is_live])

    @property
    def slots(self) -> Integers:
        """The live hypotheses' nodes. After `advance` these are their parents, until new ones are assigned."""
        return self._slots[self._is_live]

    @slots.setter
    def slots(self, slots: Integers) -> None:
        self._slots[self._is_live] = slots

    @property
    def sentences(self) -> Integers:
        sentences, _places = self._is_live.nonzero()
        return sentences

    @property
    def last_tokens(self) -> Integers:
        return self._tokens[self._is_live, -1]

    def advance(self, offered: Candidates) -> Integers:
        """Take one step. Returns the tokens taken, to go on or to finish, padded to [sentences, 2 × size]."""
        ranked = self._rank(offered)  # [sentences, 2 × size]
        is_end, exists = ranked.tokens == self._end, ranked.totals > -np.inf

        finishes = (is_end & exists)[:, : self._size]
        for sentence, rank in zip(*finishes.nonzero(), strict=True):
            cell = sentence, rank
            self._finish(sentence, ranked.parents[cell], ranked.entries[cell], ranked.totals[cell])

        ranked.totals[is_end] = -np.inf
        ranks_going_on = np.argsort(is_end | ~exists, axis=1, kind="stable")[:, : self._size]  # [sentences, size]
        chosen = _Extensions._make(cells[self._each_sentence, ranks_going_on] for cells in ranked)
        self._take_places(chosen)
        if self._size > 1 and self._shortcuts.rejoin_margin < np.inf:
            self._follow(rejoined(self._tokens, self._recent_totals, self._shortcuts))
        self._drop_hopeless()
        return np.hstack([np.where(self._is_live, chosen.tokens, PADDING), np.where(finishes, self._end, PADDING)])

    def _rank(self, offered: Candidates) -> _Extensions:
        """Each sentence's best 2 × size extensions, of which at most half can end."""
        is_live, width = self._is_live, offered.scores.shape[1]

        def by_sentence(cells: Floats) -> Floats:
            """[hypotheses, width] to [sentences, size × width]."""
            spread = np.full((*is_live.shape, width), -np.inf)
            spread[is_live] = cells
            return spread.reshape(len(spread), -1)

        totals = by_sentence(self._totals[is_live][:, None] + offered.scores)
        priorities = totals if offered.preference is None else totals + by_sentence(offered.preference)
        best = np.argsort(-priorities, axis=1, kind="stable")[:, : 2 * self._size]
        parents, columns = np.divmod(best, width)  # each [sentences, 2 × size]
        row_of_place = (is_live.cumsum() - 1).reshape(is_live.shape)  # in `offered`; arbitrary for an empty place
        rows = row_of_place[self._each_sentence, parents]
        return _Extensions(
            parents, offered.tokens[rows, columns], offered.entries[rows, columns], totals[self._each_sentence, best]
        )

    def _finish(self, sentence: int, parent: int, entry: int, total: float) -> None:
        tokens = (*self._tokens[sentence, parent].tolist(), self._end)
        hypothesis = Hypothesis(
            text=self._render(sentence, tokens),
            score=float(total / len(tokens) ** self._setting.length_penalty),
            tokens=tokens,
            entries=(*self._entries[sentence, parent].tolist(), int(entry)),
            cut_off=bool(len(tokens) > self._limits[sentence]),
        )
        finished = self.finished[sentence]
        if hypothesis.text not in finished or finished[hypothesis.text].score < hypothesis.score:
            finished[hypothesis.text] = hypothesis
        self._finished_count[sentence] += 1
        self._best_finished_total[sentence] = max(self._best_finished_total[sentence], total)
        if len(finished) >= self._outputs_wanted:
            self._worst_output_score[sentence] = sorted(one.score for one in finished.values())[-self._outputs_wanted]

    def _take_places(self, chosen: _Extensions) -> None:
        self._copy_from(chosen.parents)
        self._totals = chosen.totals
        self._tokens = np.concatenate([self._tokens, chosen.tokens[:, :, None]], 2)
        self._entries = np.concatenate([self._entries, chosen.entries[:, :, None]], 2)
        self._recent_totals = np.concatenate([chosen.totals[:, :, None], self._recent_totals[:, :, :-1]], 2)

    def _follow(self, followed: Integers) -> None:
        """Turn each rejoined hypothesis into a copy of the better one. It keeps its lower total, so it never wins."""
        self._copy_from(followed)
        with np.errstate(invalid="ignore"):  # empty places
            self._recent_totals += (self._totals - self._totals[self._each_sentence, followed])[:, :, None]

    def _copy_from(self, places: Integers) -> None:
        """Give each place the past of one of `places` [sentences, size]."""
        self._slots = self._slots[self._each_sentence, places]
        self._tokens = self._tokens[self._each_sentence, places]
        self._entries = self._entries[self._each_sentence, places]
        self._recent_totals = self._recent_totals[self._each_sentence, places]

    def _drop_hopeless(self) -> None:
        """Empty the beams that are done, and the places that have fallen behind by more than the margin."""
        leading_totals, length = self._totals.max(1), self._tokens.shape[2]
        is_done = self._finished_count >= self._size
        if self._setting.stop == "best":
            is_done &= leading_totals / length**self._setting.length_penalty <= self._worst_output_score
        floors = np.maximum(leading_totals, self._best_finished_total) - self._shortcuts.margin
        self._totals[is_done[:, None] | (self._totals < floors[:, None])] = -np.inf
