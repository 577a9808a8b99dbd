"""Our decoder against the usual ways, on the same model, sentences, index and threads: `make bench`."""

import argparse
import tempfile
from itertools import islice
from pathlib import Path

import numpy as np
import transformers

from gecflow.corpora.pair_files import iter_pairs
from gecflow.datastore.shard import compute_keys
from gecflow.datastore.store import Datastore
from gecflow.decoding.decoder import Decoder
from gecflow.decoding.setting import Setting
from gecflow.decoding.shortcuts import NO_SHORTCUTS
from gecflow.models.model import load_model
from tests.benchmarks.baselines import CTranslate2, Transformers
from tests.benchmarks.fairseq_bart import FairseqBart
from tests.benchmarks.inputs import OPEN, describe_machine, dev_sentences
from tests.benchmarks.timing import at_best_batch_size, timed

GRID = [Setting(), *(Setting(datastore="store", lambda_=step / 10) for step in range(1, 10))]
PLAIN, KNN, GREEDY = GRID[0], GRID[5], Setting(beam=1)
PAIRS_PER_SENTENCE = 3


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sentences", type=int, default=50)
    parser.add_argument("--model", type=Path, default=OPEN.model("bart-base"))
    parser.add_argument("--datastore", type=Path, default=OPEN.datastore("bart-base", "authentic"))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--precision", default="float32")
    arguments = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model = load_model(arguments.model, device=arguments.device, precision=arguments.precision)
    store, sources = Datastore(arguments.datastore, model), dev_sentences(arguments.sentences)
    usual = Transformers(arguments.model, arguments.device, model.network.dtype)

    def ours(settings, sentences=sources, shortcuts=None):
        decoder = Decoder(model, {"store": store}, shortcuts=shortcuts, show_progress=False)
        results = list(decoder.decode(sentences, settings))
        return [result[index][0].text for index in range(len(settings)) for result in results]

    print(describe_machine(arguments.device))
    print(f"{len(sources)} sentences; {len(store):,} keys in {store.manifest['index']}\n")
    print("| Work | Baseline | Batch | Baseline, s | Ours, s | Ratio | Same as baseline | Same as no shortcuts |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    ours([KNN], sources[:2]), usual.decode(sources[:2], 2, KNN, store)  # loading and first calls are not timed
    unshortened = ours([*GRID, GREEDY], shortcuts=NO_SHORTCUTS)
    exact = {
        setting: unshortened[index * len(sources) :][: len(sources)] for index, setting in enumerate([*GRID, GREEDY])
    }

    size, plain = at_best_batch_size(lambda size: timed(usual.decode, sources, size, PLAIN), len(sources))
    our_plain = timed(lambda: ours([PLAIN]))
    report("Plain beam search", "transformers", size, plain, our_plain, exact[PLAIN])

    with tempfile.TemporaryDirectory() as scratch:
        engine = CTranslate2(arguments.model, scratch, arguments.device)
        engine.decode(sources[:2], 2, PLAIN)
        best = at_best_batch_size(lambda size: timed(engine.decode, sources, size, PLAIN), len(sources))
    report("Plain beam search", "CTranslate2", *best, our_plain, exact[PLAIN])

    if arguments.device == "cpu":
        with tempfile.TemporaryDirectory() as scratch:
            engine = FairseqBart(arguments.model, Path(scratch))
            best = at_best_batch_size(lambda size: engine.timed_decode(sources, size, PLAIN), len(sources))
        report("Plain beam search", "fairseq-generate", *best, our_plain, exact[PLAIN])

    singly = timed(lambda: [text for source in sources for text in ours([GREEDY], [source])])
    report(
        "One sentence at a time, greedy",
        "transformers",
        1,
        timed(lambda: usual.decode(sources, 1, GREEDY)),
        singly,
        exact[GREEDY],
    )

    pairs = list(islice(iter_pairs(OPEN.pairs("authentic")), PAIRS_PER_SENTENCE * len(sources)))
    compare_keys(model, usual, pairs)

    runs = {PLAIN: plain} | {one: timed(usual.decode, sources, size, one, store) for one in GRID[1:]}
    report("One kNN setting", "transformers and FAISS", size, runs[KNN], timed(lambda: ours([KNN])), exact[KNN])
    whole = sum(seconds for seconds, _ in runs.values()), [text for _, texts in runs.values() for text in texts]
    report(
        "10 values of λ", "transformers and FAISS", size, whole, timed(lambda: ours(GRID)), unshortened[: len(whole[1])]
    )


def compare_keys(model, usual, pairs):
    def ours():
        vocabulary = model.vocabulary
        sources = [vocabulary.encode_source(pair.source) for pair in pairs]
        return compute_keys(model, sources, [vocabulary.encode_target(pair.target) for pair in pairs])

    size, (baseline, expected) = at_best_batch_size(lambda size: timed(usual.compute_keys, pairs, size), len(pairs))
    seconds, keys = timed(ours)
    same = np.mean([np.allclose(a, b, rtol=2e-3, atol=2e-3) for a, b in zip(keys, expected, strict=True)])
    work = f"{sum(map(len, keys)):,} datastore keys"
    times = f"{baseline:.1f} | {seconds:.1f} | {baseline / seconds:.1f}×"
    print(f"| {work} | transformers | {size} | {times} | {same:.1%} | |", flush=True)


def report(work, name, size, baseline, ours, exact):
    shares = [np.mean([a == b for a, b in zip(ours[1], other, strict=True)]) for other in (baseline[1], exact)]
    times = f"{baseline[0]:.1f} | {ours[0]:.1f} | {baseline[0] / ours[0]:.1f}×"
    print(f"| {work} | {name} | {size} | {times} | {shares[0]:.1%} | {shares[1]:.1%} |", flush=True)


if __name__ == "__main__":
    main()
