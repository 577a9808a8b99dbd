"""`gecflow restore`."""

import argparse
from pathlib import Path

from gecflow.cli.options import Commands, print_lines
from gecflow.errors import GecflowError
from gecflow.files import read_lines


def register(commands: Commands) -> None:
    restore = commands.add_parser(
        "restore",
        help="print an output that a study keeps as edits",
        description="Apply a system's committed edits to the source, and print one line for each sentence.",
    )
    restore.add_argument("edits", type=Path, metavar="EDITS", help="a file under results/NAME/edits/")
    restore.add_argument(
        "--source", type=Path, required=True, metavar="SRC", help="the set's tokenised sentences, or its M2 file"
    )
    restore.add_argument("--system", default="plain", metavar="NAME", help="one in that file (default: plain)")
    restore.set_defaults(run=_restore)


def _restore(arguments: argparse.Namespace) -> None:
    from gecflow.metrics.gold import read_edits
    from gecflow.study.jobs.restore import restore_outputs
    from gecflow.text.m2 import is_m2

    source = arguments.source
    sources = [sentence.source for sentence in read_edits(source)] if is_m2(source) else read_lines(source)
    outputs = restore_outputs(arguments.edits, sources, source)
    if arguments.system not in outputs:
        raise GecflowError(f"{arguments.edits} has no system {arguments.system!r}, but {', '.join(outputs)}")
    print_lines(outputs[arguments.system])
