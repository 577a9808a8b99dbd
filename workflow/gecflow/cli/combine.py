"""`gecflow combine`."""

import argparse
from pathlib import Path

from gecflow.cli.options import Commands, add_language_options, print_lines, read_language


def register(commands: Commands) -> None:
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
    combine.add_argument("--as-is", action="store_true", help="let a spoiled output vote")
    add_language_options(combine)
    combine.set_defaults(run=_combine)


def _combine(arguments: argparse.Namespace) -> None:
    from gecflow.decoding.ensemble import combine
    from gecflow.metrics.gold import read_sources
    from gecflow.metrics.line_checks import Remedies, check_lengths
    from gecflow.metrics.outputs import Handling, read_hypotheses

    language, handling = read_language(arguments), Handling(as_is=arguments.as_is, remedies=Remedies("--as-is"))
    sources, outputs = read_sources(arguments.source, language), []
    for path in arguments.outputs:
        lines = read_hypotheses(path, sources, arguments.source, handling, language)
        check_lengths(path, lines, sources)
        outputs.append(lines)
    print_lines(combine(sources, outputs, arguments.min_votes, check=False))
