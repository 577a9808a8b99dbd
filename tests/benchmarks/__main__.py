"""gecflow against the usual tools and an earlier revision, on the same model, text and threads: `make bench`."""

import argparse
import os
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from gecflow.files import read_lines
from tests.benchmarks import inputs
from tests.benchmarks.checkouts import export, process_for
from tests.benchmarks.rivals import against_other_tools, decoder_only_rows
from tests.benchmarks.table import RUNS, Row, measure, table
from tests.benchmarks.works import Task

# Sentences to decode, those of them for the decoder-only model, pairs to store and sentences to corrupt.
SIZES = {"sentences": 32, "prompted": 8, "pairs": 300, "clean": 1000}
PARTS = ("tools", "earlier", "decoder-only")


def main():
    arguments, started = parse_arguments(), time.monotonic()
    os.environ["TQDM_DISABLE"] = "1"  # for the processes that are timed
    model, datastore = inputs.model_and_datastore(arguments)
    sentences = tuple(read_lines(inputs.learner_sentences())[: arguments.sentences])
    text = inputs.error_profile(), inputs.clean_text(), arguments.clean
    task = Task(model, datastore, arguments.device, sentences, inputs.learner_pairs(), arguments.pairs, *text)
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        earlier = stack.enter_context(process_for(export(inputs.ROOT, arguments.against, scratch), task))
        ours = stack.enter_context(process_for(inputs.ROOT, task))
        rows = []
        if "tools" in arguments.parts:
            rows += against_other_tools(ours, task, scratch, arguments)
        if "earlier" in arguments.parts:
            rows += against_earlier(ours, earlier, arguments)
        if "decoder-only" in arguments.parts:
            adapter, its_store = inputs.decoder_only_model_and_datastore()
            prompted = task._replace(model=adapter, datastore=its_store, sentences=sentences[: arguments.prompted])
            rows += decoder_only_rows(
                stack.enter_context(process_for(inputs.ROOT, prompted)), prompted, arguments.precision
            )
        runs = measure(rows)
    print(f"{inputs.describe_machine(arguments.device)}. {model.name} in {arguments.precision}.")
    print(f"{len(sentences)} sentences decoded, {task.pairs} pairs stored, {task.clean} sentences corrupted.")
    print(f"Medians of {RUNS} runs, with the least and the most. {time.monotonic() - started:.0f} s in all.\n")
    print(*table(rows, runs), sep="\n")


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    inputs.add_model_options(parser)
    parser.add_argument("--against", default="4587f62", help="the earlier revision (default: that of version 0.1.0)")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS, help="the baselines (default: all)")
    for name, size in SIZES.items():
        parser.add_argument(f"--{name}", type=int, default=size, help="default: %(default)s")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--precision", default="float32", help="of both sides")
    parser.add_argument("--fairseq", action="store_true", help="add fairseq-generate, for a BART model on a CPU")
    return parser.parse_args()


def against_earlier(ours, earlier, arguments):
    precision, name = arguments.precision, arguments.against
    for work, call in {
        "Plain beam search": ("decode", precision, "plain"),
        "Datastore keys": ("keys", precision),
        "Pairs to a finished IVF-PQ store": ("store", precision),
        "10 values of λ": ("decode", precision, "lambdas"),
        "Corrupted pairs": ("corrupted",),
        "Single-error pairs, checked by ERRANT": ("single_errors",),
    }.items():
        yield Row(work, name, earlier(*call), ours(*call))


if __name__ == "__main__":
    main()
