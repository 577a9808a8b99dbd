"""What the kinds that quote a corpus share."""

import random

_SENTENCES = 4


def draw_lines(candidates: list[int], seed: int) -> list[int]:
    """The sentences to quote are drawn by seed, so that nobody picks the flattering ones."""
    return sorted(random.Random(seed).sample(candidates, min(_SENTENCES, len(candidates))))
