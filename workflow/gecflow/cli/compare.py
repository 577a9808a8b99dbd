"""`gecflow compare`."""

import argparse
import json
from pathlib import Path
from typing import Any

from gecflow.cli.options import Commands, complete_on_use
from gecflow.cli.scoring import OUTPUT_HELP, add_scoring_options, format_number, heading, print_table, score_files


def register(commands: Commands) -> None:
    compare = commands.add_parser(
        "compare",
        help="test systems against a baseline",
        description="Test each system against a baseline by paired bootstrap, with Holm's adjustment across them.",
    )
    compare.add_argument("base", type=Path, metavar="BASE", help=OUTPUT_HELP)
    compare.add_argument("systems", type=Path, nargs="+", metavar="SYSTEM", help="outputs in the same form")
    compare.add_argument("--resamples", type=int, default=10_000, metavar="N", help="of the bootstrap (default: 10000)")
    compare.add_argument("--seed", type=int, default=0, metavar="N", help="for drawing the resamples (default: 0)")
    complete_on_use(compare, add_scoring_options)
    compare.set_defaults(run=_compare)


def _compare(arguments: argparse.Namespace) -> None:
    from gecflow.metrics.bootstrap import check_resampling, holm, paired_bootstraps, stars

    check_resampling(arguments.resamples, arguments.seed)
    base, *systems = score_files(arguments, [arguments.base, *arguments.systems])
    comparisons = paired_bootstraps(base, systems, arguments.resamples, arguments.seed)
    adjusted = holm([comparison.p_value for comparison in comparisons])
    signature = f"{base.signature}|resamples:{arguments.resamples}|seed:{arguments.seed}"
    results: list[dict[str, Any]] = [
        {
            "system": str(path),
            "score": system.summary()["score"],
            **vars(comparison),
            "p_holm": p_holm,
            "stars": stars(p_holm),
            "signature": signature,
        }
        for path, system, comparison, p_holm in zip(arguments.systems, systems, comparisons, adjusted, strict=True)
    ]
    if arguments.json:
        print(json.dumps(results))
        return
    header = ["", heading(base), "delta", "95% interval", "p", "p (Holm)   "]
    rows = [
        [
            result["system"],
            format_number(result["score"]),
            f"{result['delta']:+z.2f}",
            "[{:+z.2f}, {:+z.2f}]".format(*result["ci"]),
            f"{result['p_value']:.4f}",
            f"{result['p_holm']:.4f}{result['stars']:3}",
        ]
        for result in results
    ]
    print_table([header, [str(arguments.base), format_number(base.summary()["score"]), "", "", "", ""], *rows])
    print(
        f"stars: *, ** and *** mean p below 0.05, 0.01 and 0.001 against {arguments.base}, "
        f"after Holm's adjustment over {len(systems)} system{'s' * (len(systems) > 1)}"
    )
    print(f"signature: {signature}")
