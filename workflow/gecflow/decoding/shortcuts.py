"""Ways to compute fewer decoder rows. docs/performance.md gives their effect."""

import math
from dataclasses import dataclass

import numpy as np

from gecflow.decoding.step import Floats, Integers

# Two hypotheses may stand this many tokens apart in the source, after insertions or deletions, and still be compared.
LARGEST_LAG = 2


@dataclass(frozen=True)
class Shortcuts:
    """The two margins are in log-probability. They are lossy, and apply only where `Setting.allows_shortcuts`."""

    # Drop a hypothesis this far behind the leader.
    margin: float = 4.0
    # Stop computing a hypothesis this far behind one whose last `rejoin_tokens` tokens it shares.
    rejoin_margin: float = 1.0
    rejoin_tokens: int = 2
    # Fill a small pass up to this many rows with guesses from the source. It changes no output.
    draft_rows: int = 24


# Every setting gets the same, full search, with the speed-ups that change no output.
EXACT_SEARCH = Shortcuts(margin=math.inf, rejoin_margin=math.inf)
NO_SHORTCUTS = Shortcuts(margin=math.inf, rejoin_margin=math.inf, draft_rows=0)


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
    for _ in range(size.bit_length()):  # the followed may follow another; each round doubles the chain that is skipped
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
