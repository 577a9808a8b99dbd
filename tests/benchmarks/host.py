"""How fast the search could go on an infinitely fast GPU: `python -m tests.benchmarks --parts host`.

The network and the index are replaced by tables. Their time, and that of the top-k, is subtracted from the whole. What
is left is the work of the host, from text to text, in the batches that a GPU gets.
"""

import gc
import statistics
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from gecflow import Datastore, Decoder, Pair, Setting, build_datastore, load_model
from gecflow.datastore.exact import Hits
from gecflow.decoding import local, predictions, prefix_tree
from tests.benchmarks.gpu import SPECIALS, Shape, save_transformer
from tests.benchmarks.table import RUNS

SENTENCES = 1024
WORKS = {
    "Beam 5": [Setting()],
    "Ten values of λ": [Setting(datastore="store", lambda_=tenths / 10) for tenths in range(10)],
}
# The tokens from FIRST_INSERTED on are in no source, and stand for the words that a correction inserts.
TOKENS, FIRST_INSERTED, CONTEXTS, NEIGHBOURS = 128, 112, 16, 16
END = SPECIALS.index("</s>")


class DeviceClock:
    """The CPU seconds spent in what a GPU would do."""

    seconds = 0.0

    def run(self, work, *arguments):
        started = time.thread_time()
        result = work(*arguments)
        self.seconds += time.thread_time() - started
        return result


class CopyingNetwork:
    """It mostly copies. Its state is a row of its table, chosen by the next source token and the tokens around it.

    Like a trained t5-small's, its best token is below 0.9 at a quarter of the steps, and below 0.99 at two thirds.
    """

    device, copy_head, bytes_per_slot = torch.device("cpu"), None, 8

    def __init__(self, architecture, clock, random):
        self.architecture, self.step = architecture, partial(clock.run, self._step)
        self.predict, self.encode = partial(clock.run, self._predict), partial(clock.run, self._encode)
        self.copied = np.arange(CONTEXTS * TOKENS) % TOKENS  # for each row
        odds = np.exp(random.normal(0, 3, (len(self.copied), TOKENS)))
        odds[:, : len(SPECIALS)] = 1e-6
        odds /= odds.sum(1, keepdims=True)
        self.edits = np.argsort(-odds, 1)
        odds[np.arange(len(odds)), self.copied] = np.exp(random.normal(3.8, 2.25, len(odds)))
        self._log_probs = torch.from_numpy(np.log(odds / odds.sum(1, keepdims=True))).float()

    def new_cache(self, slots):
        return [torch.empty(slots, dtype=torch.long)]

    def grow_cache(self, cache, slots):
        cache[0] = torch.cat([cache[0], cache[0].new_empty(slots - len(cache[0]))])

    def _encode(self, sources):
        words = [torch.tensor([token for token in source if token >= len(SPECIALS)] + [END]) for source in sources]
        return pad_sequence(words, batch_first=True, padding_value=END)

    def _step(self, sources, cache, sentences, tokens, depths, paths):
        cache[0][paths[:, -1]] = ((tokens >= len(SPECIALS)) & (tokens < FIRST_INSERTED)).long()
        place = (cache[0][paths] * (torch.arange(paths.shape[1]) <= depths[:, None])).sum(1)
        now, later = (sources[sentences, (place + ahead).clamp(max=sources.shape[1] - 1)] for ahead in (0, 1))
        rows = (tokens + later) % CONTEXTS * TOKENS + now
        return rows, rows[:, None].float()

    def _predict(self, sources, sentences, rows):
        return self._log_probs[rows], torch.zeros(len(rows))


class TableIndex:
    """In some contexts all neighbours copy, and in others most have one of the model's twenty likeliest edits."""

    def __init__(self, network, store, clock, random):
        shape = len(network.copied), NEIGHBOURS
        edits = np.take_along_axis(network.edits, random.geometric(0.2, shape).clip(max=20) - 1, 1)
        values = np.where(random.random(shape) < random.beta(3, 1, (shape[0], 1)), network.copied[:, None], edits)
        entry_of_value = np.zeros(TOKENS, np.int64)
        entry_of_value[store.values(np.arange(len(store)))] = np.arange(len(store))
        self._hits = Hits(np.sort(random.uniform(40, 100, shape)).astype(np.float32), entry_of_value[values])
        self.search = partial(clock.run, self._search)

    def _search(self, queries, k):
        return Hits._make(table[queries[:, 0].long().numpy(), :k] for table in self._hits)


class Host:
    def __init__(self, scratch, sentences):
        random, self._clock = np.random.default_rng(0), DeviceClock()
        model = load_model(save_transformer(scratch / "model", Shape(TOKENS, 16, 16, 1, 1)))
        words = [f"w{number}" for number in range(TOKENS - len(SPECIALS))]
        build_datastore(model, [Pair(word, word) for word in words], scratch / "store")
        store = Datastore(scratch / "store", model)
        model.network = CopyingNetwork(model.network.architecture, self._clock, random)
        store._index = TableIndex(model.network, store, self._clock, random)
        self.decoder = Decoder(model, {"store": store}, show_progress=False, warn_of_cut_offs=False)
        lengths = np.ceil(random.lognormal(np.log(24), 0.5, sentences)).clip(max=120).astype(int)  # as CoNLL-2014's
        self._sources = [" ".join(random.choice(words[: FIRST_INSERTED - len(SPECIALS)], size)) for size in lengths]

    def decode(self, settings):
        """Sentences a second, and the results."""
        with (
            patch.dict(local.TOKENS_PER_BATCH, cpu=local.TOKENS_PER_BATCH["cuda"]),
            patch.dict(prefix_tree._ROWS_PER_BLOCK, cpu=prefix_tree._ROWS_PER_BLOCK["cuda"]),
            patch.object(predictions, "top_k", partial(self._clock.run, predictions.top_k)),
            ExitStack() as stack,
        ):
            gc.freeze()  # or each collection would walk through all the rivals' libraries
            stack.callback(gc.unfreeze)
            started = time.thread_time() - self._clock.seconds
            results = list(self.decoder.decode(self._sources, settings))
            return len(results) / (time.thread_time() - self._clock.seconds - started), results


def report(sentences=SENTENCES, runs=RUNS):
    yield "| Work of the host alone | Decoder rows a sentence | Sentences a second |"
    yield "|---|--:|--:|"
    with tempfile.TemporaryDirectory() as scratch:
        host = Host(Path(scratch), sentences)
        for work, settings in WORKS.items():
            before = host.decoder.rows_computed
            rates = [host.decode(settings)[0] for _ in range(runs)]
            spread = f"{statistics.median(rates):,.0f} ({min(rates):,.0f} to {max(rates):,.0f})"
            yield f"| {work} | {(host.decoder.rows_computed - before) / runs / sentences:.0f} | {spread} |"
