"""What a lower precision costs: scores and nearest neighbours beside float32's, on a dev set that no model has seen."""

import argparse
import statistics
import tempfile
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from gecflow import Datastore, Decoder, ErrantScorer, GleuScorer, Setting, build_datastore, iter_pairs, load_model
from gecflow.datastore.shard import compute_keys
from gecflow.files import write_lines
from gecflow.metrics.bootstrap import paired_bootstrap
from gecflow.text.annotation import EditAnnotator
from gecflow.text.m2 import write_m2
from tests.benchmarks import inputs

CORPUS, NEIGHBOURS, STORED_PAIRS, QUERIED_PAIRS = "zaebuc-dev", 16, 500, 50


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, help="their folders (default: the benchmark's T5 and BART)")
    parser.add_argument("--precision", default="int8")
    arguments, records = parser.parse_args(), inputs.records(CORPUS)
    print(f"{inputs.describe_machine()}\n{len(records)} sentences of {CORPUS}, in {arguments.precision}\n")
    print("| Model | ERRANT F0.5 | Its change | GLEU | Its change | Same output | Same neighbours |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        scorers = scorers_for(records, Path(scratch))
        for folder in arguments.models or (inputs.trained_model(), inputs.trained_bart()):
            models = [load_model(folder, precision=precision) for precision in ("float32", arguments.precision)]
            outputs = [corrections(model, records) for model in models]
            wanted, found = (neighbours(model, records[:QUERIED_PAIRS]) for model in models)
            shares = statistics.mean(map(str.__eq__, *outputs)), (wanted[:, :, None] == found[:, None]).any(2).mean()
            cells = [folder.name, *(score_and_change(scorer, outputs) for scorer in scorers)]
            print(f"| {' | '.join(cells)} | {shares[0]:.1%} | {shares[1]:.1%} |", flush=True)


def scorers_for(records, scratch):
    sources, references = [record.source for record in records], [record.references[0] for record in records]
    write_lines(scratch / "source", sources)
    write_lines(scratch / "reference", references)
    write_m2(scratch / "gold.m2", EditAnnotator().annotate_references(sources, [[one] for one in references]))
    return ErrantScorer(scratch / "gold.m2"), GleuScorer(scratch / "source", [scratch / "reference"])


def corrections(model, records):
    decoder = Decoder(model, show_progress=False)
    return [hypotheses[0].text for (hypotheses,) in decoder.decode([one.source for one in records], [Setting()])]


def neighbours(model, records):
    """[queries, NEIGHBOURS] by exact search, with the store's keys and the queries both from this model."""
    sources = [model.vocabulary.encode_source(record.source) for record in records]
    targets = [model.vocabulary.encode_target(record.references[0]) for record in records]
    queries = torch.from_numpy(np.concatenate(compute_keys(model, sources, targets)))
    with tempfile.TemporaryDirectory() as scratch:
        build_datastore(model, islice(iter_pairs(inputs.learner_pairs(), quiet=True), STORED_PAIRS), Path(scratch, "s"))
        return Datastore(Path(scratch, "s"), model).search(queries, NEIGHBOURS).entries


def score_and_change(scorer, outputs):
    in_float32, in_other = map(scorer.statistics, outputs)
    test = paired_bootstrap(in_float32, in_other)
    return f"{in_float32.summary()['score']:.2f} | {test.delta:+.2f} ({test.ci[0]:+.2f} to {test.ci[1]:+.2f})"


if __name__ == "__main__":
    main()
