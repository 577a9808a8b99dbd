"""gecflow against the usual tools, on the same model, text and threads: `make bench`."""

import argparse
import os
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from gecflow.files import read_lines
from tests.benchmarks import host, inputs, rivals
from tests.benchmarks.table import RUNS, measure, table
from tests.benchmarks.works import Task, process_for

# Sentences to decode, those of them for the decoder-only model, pairs for keys and sentences to corrupt.
SIZES = {"sentences": 32, "prompted": 6, "pairs": 200, "clean": 500}
PARTS = ("bart", "t5", "own", "decoder-only", "host")


def main():
    arguments, started = parse_arguments(), time.monotonic()
    os.environ["TQDM_DISABLE"] = "1"  # for the processes that are timed
    with ExitStack() as stack:
        rows = [row for part in arguments.parts if part != "host" for row in rows_of(part, arguments, stack)]
        runs = measure(rows, arguments.runs)
    alone = ["", *host.report(runs=arguments.runs)] if "host" in arguments.parts else []
    print(f"{inputs.describe_machine(arguments.device)}.")
    print(*(f"--{name} {getattr(arguments, name)}" for name in SIZES))
    print(
        f"Medians of {arguments.runs} runs, with the least and the most. {time.monotonic() - started:.0f} s in all.\n"
    )
    print(*table(rows, runs), *alone, sep="\n")


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    inputs.add_model_options(parser)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS, help="default: all; --model replaces t5")
    for name, size in (SIZES | {"runs": RUNS}).items():
        parser.add_argument(f"--{name}", type=int, default=size, help="default: %(default)s")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--precision", default="int8", help="to set beside float32 (default: %(default)s)")
    parser.add_argument("--fairseq", action="store_true", help="add fairseq-generate to the part bart, on a CPU")
    return parser.parse_args()


def rows_of(part, arguments, stack):
    task, precision = task_of(part, arguments), arguments.precision
    scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    ours = stack.enter_context(process_for(task))
    if part in ("bart", "t5"):
        yield from rivals.against_ctranslate2(ours, task, precision, scratch)
    if part == "bart" and arguments.fairseq:
        yield rivals.against_fairseq(ours, task, scratch)
    if part in ("t5", "decoder-only"):
        yield from rivals.against_transformers(ours, task, precision)
    if part == "own":
        yield from rivals.on_our_own(ours, task, precision)


def task_of(part, arguments):
    sentences = tuple(read_lines(inputs.learner_sentences())[: arguments.sentences])
    if part == "bart":
        model, datastore = inputs.trained_bart(), None
    elif part == "decoder-only":
        (model, datastore), sentences = inputs.decoder_only_model_and_datastore(), sentences[: arguments.prompted]
    else:
        model, datastore = inputs.model_and_datastore(arguments)
    text = inputs.error_profile(), inputs.clean_text(), arguments.clean
    return Task(model, datastore, arguments.device, sentences, inputs.learner_pairs(), arguments.pairs, *text)


if __name__ == "__main__":
    main()
