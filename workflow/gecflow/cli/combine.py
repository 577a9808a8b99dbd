"""`gecflow combine`."""

import argparse
from pathlib import Path

from gecflow.cli.options import print_lines
from gecflow.files import read_lines


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    combine = commands.add_parser(
        "combine",
        help="vote among systems' outputs",
        description="Apply the edits that enough systems make, and print one line for each sentence.",
    )
    combine.add_argument(
        "outputs", type=Path, nargs="+", metavar="OUT", help="a system's tokenised output; a tie goes to the earlier"
    )
    combine.add_argument("--source", type=Path, required=True, metavar="SRC", help="one tokenised sentence per line")
    combine.add_argument("--min-votes", type=int, required=True, metavar="N", help="the systems that an edit needs")
    combine.set_defaults(run=_combine)


def _combine(arguments: argparse.Namespace) -> None:
    from gecflow.decoding.ensemble import combine
    from gecflow.metrics.outputs import read_hypotheses

    sources = read_lines(arguments.source)
    outputs = [read_hypotheses(path, sources, arguments.source) for path in arguments.outputs]
    print_lines(combine(sources, outputs, arguments.min_votes))
