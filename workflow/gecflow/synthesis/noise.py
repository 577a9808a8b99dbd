"""Random noise for denoising pre-training (Zhao et al. 2019)."""

import math
from collections.abc import Iterable, Iterator, Sequence
from random import Random

from gecflow.errors import GecflowError
from gecflow.text.pair import Pair

_POOL_SIZE = 100_000


def add_noise(sentences: Iterable[str], seed: int, rate: float = 0.1, shuffle: float = 0.5) -> Iterator[Pair]:
    """One pair for each sentence that is not blank.

    Each token is deleted, replaced, and followed by an inserted word, each with probability `rate`. The tokens are
    then sorted by position plus normal noise of deviation `shuffle`. New words come from the text read so far.
    """
    if not 0 <= rate <= 0.5:
        raise GecflowError(f"the noise rate must be from 0 to 0.5, as it is both deleted and replaced; got {rate}")
    if not 0 <= shuffle < math.inf:
        raise GecflowError(f"the shuffle's deviation must be 0 or more; got {shuffle}")
    return _noisy_pairs(sentences, Random(str(seed)), rate, shuffle)


def _noisy_pairs(sentences: Iterable[str], rng: Random, rate: float, shuffle: float) -> Iterator[Pair]:
    pool: list[str] = []
    seen = 0
    for tokens in filter(None, map(str.split, sentences)):
        for token in tokens:  # Reservoir sampling: a fair sample of an endless text, in fixed memory.
            seen += 1
            if len(pool) < _POOL_SIZE:
                pool.append(token)
            elif (slot := int(rng.random() * seen)) < _POOL_SIZE:
                pool[slot] = token
        noisy = _edited(tokens, pool, rng, rate) or [rng.choice(tokens)]  # An encoder needs some input.
        order = sorted(range(len(noisy)), key=lambda position: rng.gauss(position, shuffle))
        yield Pair(" ".join(noisy[position] for position in order), " ".join(tokens))


def _edited(tokens: Sequence[str], pool: Sequence[str], rng: Random, rate: float) -> list[str]:
    edited = []
    for token in tokens:
        draw = rng.random()
        if draw >= rate:
            edited.append(rng.choice(pool) if draw < 2 * rate else token)
        if rng.random() < rate:
            edited.append(rng.choice(pool))
    return edited
