"""What a model makes of targets that it is given, and has not chosen."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from gecflow.models.batch_sizes import Result, run_in_batches, tokens_that_fit
from gecflow.models.network.base import Network, Sentences
from gecflow.transfers import to_device, to_host

_TOKENS_PER_BATCH = {"cpu": 1024, "cuda": 32768}
# The rows that go through the vocabulary's projection at once.
_ROWS_PER_BLOCK = {"cpu": 64, "cuda": 2048}
_Keys = NDArray[np.float16]


class Forced(NamedTuple):
    """Each [target tokens]."""

    log_probs: NDArray[np.float32]
    is_likeliest: NDArray[np.bool_]


def force(network: Network, start: Sequence[int], sources: Sentences, targets: Sentences) -> list[Forced]:
    """Each target's tokens under teacher forcing. `start` is what the decoder is fed before its first choice."""
    return _in_batches(_force_batch, network, start, sources, targets)


def forced_keys(network: Network, start: Sequence[int], sources: Sentences, targets: Sentences) -> list[_Keys]:
    """Each pair's keys [target tokens, width]."""
    return _in_batches(_keys_of_batch, network, start, sources, targets)


@torch.inference_mode()
def _in_batches(
    work: Callable[[Network, Sequence[int], Sentences, Sentences], list[Result]],
    network: Network,
    start: Sequence[int],
    sources: Sentences,
    targets: Sentences,
) -> list[Result]:
    lengths = [max(len(source), len(target)) for source, target in zip(sources, targets, strict=True)]
    # A decoder-only model keeps the keys and values of both sides.
    budget = tokens_that_fit(network, _TOKENS_PER_BATCH[network.device.type], slots_per_token=2)

    def on_batch(batch: list[int]) -> list[Result]:
        return work(network, start, [sources[index] for index in batch], [targets[index] for index in batch])

    results: dict[int, Result] = {}
    for batch, found in run_in_batches(network, on_batch, lengths, budget):
        results.update(zip(batch, found, strict=True))
    return [results[index] for index in range(len(sources))]


def _keys_of_batch(network: Network, start: Sequence[int], sources: Sentences, targets: Sentences) -> list[_Keys]:
    inputs = [[*start, *target[:-1]] for target in targets]
    packed = network.teacher_forced_keys(sources, inputs).half().cpu()
    return [rows[len(start) - 1 :].numpy() for rows in packed.split(list(map(len, inputs)))]


def _force_batch(network: Network, start: Sequence[int], sources: Sentences, targets: Sentences) -> list[Forced]:
    """One step of the decoder, whose rows are all prefixes of all targets. A row's slot in the cache is its number."""
    inputs = [[*start, *target[:-1]] for target in targets]
    sentences = np.repeat(np.arange(len(inputs)), list(map(len, inputs)))
    depths = np.concatenate([np.arange(len(tokens)) for tokens in inputs])
    paths = (np.arange(len(depths)) - depths)[:, None] + np.minimum(np.arange(depths.max() + 1), depths[:, None])
    columns = sentences, np.fromiter(chain.from_iterable(inputs), np.int64), depths, paths
    encoded, on_device = network.encode(sources), [to_device(column, network.device) for column in columns]
    states, _ = network.step(encoded, network.new_cache(len(depths)), *on_device)

    choosing, written = np.flatnonzero(depths >= len(start) - 1), np.fromiter(chain.from_iterable(targets), np.int64)
    size = _ROWS_PER_BLOCK[network.device.type]
    own, best = [], []
    for rows, tokens in zip(*(to_device(one, network.device).split(size) for one in (choosing, written)), strict=True):
        log_probs, _ = network.predict(encoded, on_device[0][rows], states[rows])
        own.append(log_probs.gather(1, tokens[:, None])[:, 0])
        best.append(log_probs.amax(1))
    of_target, highest = to_host(torch.cat(own), torch.cat(best))
    cuts = np.cumsum(list(map(len, targets)))[:-1]
    return list(map(Forced, np.split(of_target, cuts), np.split(of_target == highest, cuts)))
