"""Ways to compute fewer decoder rows. Drafts change no output, and are on by default. The two margins can change it.

docs/performance.md gives their effect.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gecflow.decoding.step import Floats, Integers

# Two hypotheses may stand this many tokens apart in the source, after insertions or deletions, and still be compared.
LARGEST_LAG = 2
# A draft finds its place in the source by up to this many of the last tokens written.
_LONGEST_MATCH = 3


@dataclass(frozen=True)
class Shortcuts:
    """The two margins are in log-probability. They are lossy, and apply only where `Setting.allows_shortcuts`."""

    # Drop a hypothesis this far behind the leader.
    margin: float = math.inf
    # Stop computing a hypothesis this far behind one whose last `rejoin_tokens` tokens it shares.
    rejoin_margin: float = math.inf
    rejoin_tokens: int = 2
    # Fill a small pass up to this many rows with guesses from the source.
    draft_rows: int = 24


EXACT_SEARCH = Shortcuts()
LOSSY_SEARCH = Shortcuts(margin=4.0, rejoin_margin=1.0)
NO_SHORTCUTS = Shortcuts(draft_rows=0)


def draft(written: Sequence[int], copy: Sequence[int], most: int) -> list[int]:
    """Guess that the output goes on copying the source (aggressive decoding, Sun et al. 2021).

    The guess is up to `most` tokens of `copy`, from the place that `written` seems to have reached. It is empty if the
    last token written is not in the source.
    """
    if not written:
        return list(copy[:most])
    places = [place for place, token in enumerate(copy, 1) if token == written[-1]]
    if not places:
        return []

    def fit(place: int) -> tuple[int, int]:
        lengths = range(1, min(_LONGEST_MATCH, place, len(written)) + 1)
        matched = max(size for size in lengths if copy[place - size : place] == written[-size:])
        return matched, -abs(place - len(written))

    start = max(places, key=fit)
    return list(copy[start : start + most])


def rejoined(tokens: Integers, sums: Floats, shortcuts: Shortcuts) -> Integers:
    """For each place of a beam [sentences, size], the place of a better hypothesis that it has rejoined, or itself.

    Most of a beam differs from the leader by one old edit, goes on copying the same source, and never catches up.
    Dropping those would let new rivals in and cost as much again. So each keeps its place and its score, but follows
    the better one's prefix, which is computed anyway.

    `tokens` is [sentences, size, length], best first. `sums[:, :, lag]` is the total `lag` tokens ago.
    """
    sentences, size, length = tokens.shape
    may_follow = np.tile(np.eye(size, dtype=bool), (sentences, 1, 1))  # [sentences, follower, followed]
    for lag in range(min(LARGEST_LAG, length - shortcuts.rejoin_tokens) + 1):
        lead = _lead_where_they_meet(tokens, sums, shortcuts.rejoin_tokens, lag)
        may_follow |= lead < -shortcuts.rejoin_margin  # the one that came later is the worse
        may_follow |= (lead > shortcuts.rejoin_margin).transpose(0, 2, 1)  # the one that came earlier is
    followed = may_follow.argmax(2)  # the first is the best
    for _ in range(size.bit_length()):  # follow chains of followers to their end, twice as far in each round
        followed = np.take_along_axis(followed, followed, 1)
    return followed


def _lead_where_they_meet(tokens: Integers, sums: Floats, span: int, lag: int) -> Floats:
    """[sentences, later, earlier]: how far `later` is now ahead of where `earlier` was `lag` tokens ago.

    It is NaN unless `later` ends in the `span` tokens that `earlier` ended in then.
    """
    then = tokens.shape[2] - lag
    ending_now, ending_then = tokens[:, :, None, -span:], tokens[:, None, :, then - span : then]
    total_now, total_then = sums[:, :, None, 0], sums[:, None, :, lag]
    with np.errstate(invalid="ignore"):  # empty places have a total of minus infinity
        return np.where((ending_now == ending_then).all(3), total_now - total_then, np.nan)
