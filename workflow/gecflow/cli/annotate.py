"""`gecflow annotate`."""

import argparse
from pathlib import Path

from gecflow.cli.options import Commands, add_language_options, print_lines, read_language


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "annotate",
        help="make gold edits from corrected text",
        description="Print the M2 file that errant_parallel would write for tokenised text. Outside English, edits are "
        "tagged by their operation alone.",
    )
    parser.add_argument("--source", type=Path, required=True, metavar="SRC", help="one tokenised sentence per line")
    parser.add_argument("--refs", type=Path, required=True, nargs="+", metavar="REF", help="a file per annotator")
    add_language_options(parser)
    parser.set_defaults(run=_annotate)


def _annotate(arguments: argparse.Namespace) -> None:
    from gecflow.metrics.gold import Gold
    from gecflow.text.annotation import EditAnnotator
    from gecflow.text.m2 import format_m2

    annotator = EditAnnotator(language=read_language(arguments))
    print_lines(format_m2(Gold.from_references(arguments.source, arguments.refs, annotator).sentences))
