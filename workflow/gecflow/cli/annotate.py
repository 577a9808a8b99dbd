"""`gecflow annotate`."""

import argparse
from pathlib import Path

from gecflow.cli.options import Commands, print_lines


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "annotate",
        help="make gold edits from corrected text",
        description="Print the M2 file that errant_parallel would write for tokenised English text.",
    )
    parser.add_argument("--source", type=Path, required=True, metavar="SRC", help="one tokenised sentence per line")
    parser.add_argument("--refs", type=Path, required=True, nargs="+", metavar="REF", help="a file per annotator")
    parser.set_defaults(run=_annotate)


def _annotate(arguments: argparse.Namespace) -> None:
    from gecflow.metrics.gold import Gold
    from gecflow.text.annotation import warn_unless_english
    from gecflow.text.m2 import format_m2

    sentences = Gold.from_references(arguments.source, arguments.refs).sentences
    warn_unless_english(arguments.source, [sentence.source for sentence in sentences])
    print_lines(format_m2(sentences))
