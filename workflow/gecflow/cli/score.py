"""`gecflow score`."""

import argparse
import json
from pathlib import Path

from gecflow.cli.options import Commands, complete_on_use
from gecflow.cli.scoring import OUTPUT_HELP, add_scoring_options, format_number, heading, print_table, score_files
from gecflow.errors import GecflowError
from gecflow.metrics.registry import METRICS


def register(commands: Commands) -> None:
    score = commands.add_parser("score", help="score a system's output", description="Score a system's output.")
    score.add_argument("output", type=Path, metavar="HYP", help=OUTPUT_HELP)
    score.add_argument("--by", choices=("operation", "tag"), help="break the counts down, where the metric has tags")
    complete_on_use(score, add_scoring_options)
    score.set_defaults(run=_score)


def _score(arguments: argparse.Namespace) -> None:
    if arguments.by and not METRICS[arguments.metric].has_tags:
        raise GecflowError(f"--by does not apply to --metric {arguments.metric}")
    (statistics,) = score_files(arguments, [arguments.output])
    summary = statistics.summary()
    parts = {}
    if arguments.by:
        parts = statistics.by_tag() if arguments.by == "tag" else statistics.by_operation()
    if arguments.json:
        breakdown = {f"by_{arguments.by}": parts} if arguments.by else {}
        print(json.dumps({**summary, **breakdown, "signature": statistics.signature}))
        return
    header = ["", heading(statistics), *list(summary)[1:]]
    rows = [
        [name, *map(format_number, part.values())] for name, part in [*parts.items(), (str(arguments.output), summary)]
    ]
    print_table([header, *rows])
    print(f"signature: {statistics.signature}")
