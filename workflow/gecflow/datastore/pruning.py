"""A smaller datastore from a larger: without entries that the model knows, or with like neighbours merged.

An entry's neighbours are sought among the entries of its own inverted list. That takes a few matrix products, where a
search of the index for every entry would take longer than building the store did.
"""

from collections.abc import Iterator
from pathlib import Path
from time import monotonic

import numpy as np
import torch
from numpy.typing import NDArray

from gecflow.batching import chunks
from gecflow.datastore import KEYS_FILE
from gecflow.datastore.build import build_around_shard
from gecflow.datastore.entries import Entries
from gecflow.datastore.formats import COUNTS_FILE, POSITIONS_FILE, VALUES_FILE
from gecflow.datastore.index_options import IndexOptions, Pruning
from gecflow.datastore.shard import Block, Shard, StoredPair, write_blocks
from gecflow.datastore.store import Datastore
from gecflow.models.forcing import force
from gecflow.models.model import Model
from gecflow.models.network.kernels import top_k
from gecflow.models.subwords.source_alignment import Integers
from gecflow.progress import progress_bar
from gecflow.transfers import to_device, to_host

_PAIRS_PER_WINDOW = 512
_DISTANCES_PER_BLOCK = 1 << 24


def prune_datastore(
    model: Model, source: Path, out: Path, pruning: Pruning, options: IndexOptions | None = None, seed: int = 0
) -> None:
    """The new store holds its own shard, with only the entries that are kept and their pairs."""
    started, store = monotonic(), Datastore(source, model)
    counts = _without_known(store, model, pruning, seed) if pruning.by == "known" else _merged(store, model, pruning)

    def write(folder: Path) -> None:
        # The source's time counts, since this store cannot be made without it.
        write_blocks(model, _kept(store.entries, counts), folder, {}, started - store.manifest["seconds"])

    build_around_shard(write, out, options or IndexOptions(), seed, str(model.network.device))


def _without_known(store: Datastore, model: Model, pruning: Pruning, seed: int) -> Integers:
    """PLAC (Zhu et al. 2023): an entry may go if the model predicts its value and those of its nearest entries."""
    is_known, may_go = _predicted(store.entries, model), np.zeros(len(store), bool)
    for entries, nearest in _nearest_by_list(store, model, pruning.neighbour_count):
        may_go[entries] = is_known[entries] & is_known[entries[nearest]].all(1)
    most = len(store) - max(1, round(pruning.keep * len(store)))
    counts = store.entries.counts(np.arange(len(store)))
    counts[np.random.default_rng(seed).permutation(np.flatnonzero(may_go))[:most]] = 0
    return counts


def _merged(store: Datastore, model: Model, pruning: Pruning) -> Integers:
    """Greedy merging (Martins et al. 2022): an entry absorbs those of its nearest that have its value.

    One that has absorbed others stays, so that no vote moves further than from one neighbour to the next.
    """
    counts = store.entries.counts(np.arange(len(store)))
    for entries, nearest in _nearest_by_list(store, model, pruning.neighbour_count):
        values, own, has_absorbed = store.values(entries).tolist(), counts[entries].tolist(), set()
        for place, others in enumerate(nearest.tolist()):
            for other in others if own[place] else ():
                if values[other] == values[place] and own[other] and other not in has_absorbed:
                    own[place], own[other] = own[place] + own[other], 0
                    has_absorbed.add(place)
        counts[entries] = own
    return counts


def _predicted(entries: Entries, model: Model) -> NDArray[np.bool_]:
    """[entries]: whether the value is the model's likeliest token."""
    found = []
    with progress_bar("predicting", "pairs", sum(shard.pairs for shard in entries.shards)) as bar:
        for _, _, window in _windows(entries):
            sources, targets = zip(*(model.encode(stored.pair) for stored in window), strict=True)
            forced = force(model.network, model.vocabulary.start, sources, targets)
            found += [one.is_likeliest[stored.positions] for one, stored in zip(forced, window, strict=True)]
            bar.update(len(window))
    return np.concatenate(found)


def _nearest_by_list(store: Datastore, model: Model, count: int) -> Iterator[tuple[Integers, Integers]]:
    """Each list's entries, and for each of them the places in the list [entries, at most count] of the nearest."""
    with progress_bar("pruning", "keys", len(store)) as bar:
        for entries in filter(len, store.lists()):
            keys = to_device(store.entries.keys(entries), model.network.device).float()
            offsets, step, found = -0.5 * keys.square().sum(1), max(1, _DISTANCES_PER_BLOCK // len(keys)), []
            for first in range(0, len(keys), step):
                closeness = torch.addmm(offsets, keys[first : first + step], keys.T)
                closeness.diagonal(first).fill_(-torch.inf)
                found.append(top_k(closeness, count)[1][:, : len(keys) - 1])
            yield entries, to_host(torch.cat(found))[0]
            bar.update(len(entries))


def _kept(entries: Entries, counts: Integers) -> Iterator[Block]:
    for shard, first, window in _windows(entries):
        own = counts[first : first + shard.entries]
        kept = [(stored, np.flatnonzero(own[stored.places.start : stored.places.stop])) for stored in window]
        if kept := [(stored, chosen) for stored, chosen in kept if len(chosen)]:
            places = np.concatenate([stored.places.start + chosen for stored, chosen in kept])
            columns = {
                KEYS_FILE: shard.keys_at(places),
                VALUES_FILE: shard.values[places],
                POSITIONS_FILE: np.concatenate([stored.positions[chosen] for stored, chosen in kept]).astype("<i4"),
                COUNTS_FILE: own[places].astype("<i4"),
            }
            yield Block([stored.pair for stored, _ in kept], [len(chosen) for _, chosen in kept], columns)


def _windows(entries: Entries) -> Iterator[tuple[Shard, int, list[StoredPair]]]:
    """Some of a shard's pairs at a time, with the number that the store gives to that shard's first entry."""
    for shard, first in zip(entries.shards, entries.starts.tolist(), strict=False):
        for window in chunks(map(shard.stored_pair, range(shard.pairs)), _PAIRS_PER_WINDOW):
            yield shard, first, window
