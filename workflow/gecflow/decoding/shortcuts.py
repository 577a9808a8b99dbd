"""Ways to compute fewer decoder rows. docs/performance.md gives their effect."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gecflow.decoding.predictions import Integers

# Two hypotheses may stand this many tokens apart in the source, after insertions or deletions, and still be compared.
LARGEST_LAG = 2


@dataclass(frozen=True)
class Shortcuts:
    """The margins are in log-probability, and apply only to the best output of plain search without kNN."""

    # Drop a hypothesis this far behind the leader.
    margin: float = 4.0
    # Stop computing a hypothesis this far behind one whose last `rejoin_tokens` tokens it shares.
    rejoin_margin: float = 1.0
    rejoin_tokens: int = 2
    # Fill a small pass up to this many rows with guesses from the source. It changes no output.
    draft_rows: int = 24


NO_SHORTCUTS = Shortcuts(margin=math.inf, rejoin_margin=math.inf, draft_rows=0)


def rejoined(tokens: Integers, sums: NDArray[np.float64], shortcuts: Shortcuts) -> Integers:
    """For each place of a beam, the better hypothesis that it has rejoined, or itself.

    Most of a beam differs from the leader by one old edit, goes on copying the same source, and never catches up.
    Dropping those would let new rivals in and cost as much again. So each keeps its place and its score, but follows
    the better one's prefix, which is computed anyway.

    `tokens` is [sentences, size, length], best first. `sums[..., lag]` is the score `lag` tokens ago.
    """
    sentences, size, length = tokens.shape
    span = shortcuts.rejoin_tokens
    follows = np.tile(np.eye(size, dtype=bool), (sentences, 1, 1))  # [sentence, follower, followed]
    with np.errstate(invalid="ignore"):  # empty places score minus infinity
        for lag in range(min(LARGEST_LAG, length - span) + 1):
            # [sentence, i, j]: i ends as j ended `lag` tokens ago, and is `lead` ahead of where j was then.
            meets = (tokens[:, :, None, -span:] == tokens[:, None, :, length - lag - span : length - lag]).all(3)
            lead = np.where(meets, sums[:, :, None, 0] - sums[:, None, :, lag], np.nan)
            follows |= (-lead > shortcuts.rejoin_margin) | (lead > shortcuts.rejoin_margin).transpose(0, 2, 1)
    followed = follows.argmax(2)
    for _ in range(size.bit_length()):  # the followed may follow another in turn
        followed = np.take_along_axis(followed, followed, 1)
    return followed
