"""`gecflow compare`."""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gecflow.cli.options import Commands, complete_on_use
from gecflow.cli.scoring import OUTPUT_HELP, add_scoring_options, format_number, heading, print_table, score_files

if TYPE_CHECKING:
    from gecflow.metrics.bootstrap import Comparison
    from gecflow.metrics.statistics import Statistics

_TEST_COLUMNS = ["delta", "95% interval", "p", "p (Holm)   "]
_STARS = "stars: *, ** and *** mean p below 0.05, 0.01 and 0.001"


def register(commands: Commands) -> None:
    compare = commands.add_parser(
        "compare",
        help="test systems against a baseline",
        description="Test each system against a baseline by paired bootstrap, with Holm's adjustment across them.",
    )
    compare.add_argument("base", type=Path, metavar="BASE", help=OUTPUT_HELP)
    compare.add_argument("systems", type=Path, nargs="+", metavar="SYSTEM", help="outputs in the same form")
    compare.add_argument(
        "--all-pairs",
        action="store_true",
        help="test every file against every other, BASE too, and group those that cannot be told apart",
    )
    compare.add_argument("--resamples", type=int, default=10_000, metavar="N", help="of the bootstrap (default: 10000)")
    compare.add_argument("--seed", type=int, default=0, metavar="N", help="for drawing the resamples (default: 0)")
    complete_on_use(compare, add_scoring_options)
    compare.set_defaults(run=_compare)


def _compare(arguments: argparse.Namespace) -> None:
    from gecflow.metrics.bootstrap import check_resampling

    check_resampling(arguments.resamples, arguments.seed)
    paths = [arguments.base, *arguments.systems]
    show = _all_pairs if arguments.all_pairs else _against_base
    show(arguments, list(map(str, paths)), score_files(arguments, paths))


def _against_base(arguments: argparse.Namespace, names: list[str], scored: list["Statistics"]) -> None:
    from gecflow.metrics.bootstrap import holm, paired_bootstraps

    base, *systems = scored
    tests = paired_bootstraps(base, systems, arguments.resamples, arguments.seed)
    adjusted = holm([test.p_value for test in tests])
    signature = f"{base.signature}|resamples:{arguments.resamples}|seed:{arguments.seed}"
    results: list[dict[str, Any]] = [
        {"system": name, "score": system.summary()["score"], **_test_fields(test, p_holm), "signature": signature}
        for name, system, test, p_holm in zip(names[1:], systems, tests, adjusted, strict=True)
    ]
    if arguments.json:
        print(json.dumps(results))
        return
    rows = [[one["system"], format_number(one["score"]), *_test_cells(one)] for one in results]
    first = [names[0], format_number(base.summary()["score"]), *[""] * len(_TEST_COLUMNS)]
    print_table([["", heading(base), *_TEST_COLUMNS], first, *rows])
    count = f"{len(systems)} system{'s' * (len(systems) > 1)}"
    print(f"{_STARS} against {names[0]}, after Holm's adjustment over {count}")
    print(f"signature: {signature}")


def _all_pairs(arguments: argparse.Namespace, names: list[str], scored: list["Statistics"]) -> None:
    from gecflow.metrics.bootstrap import check_paired
    from gecflow.metrics.registry import METRICS
    from gecflow.metrics.seeds import measure
    from gecflow.metrics.ties import all_pairs, groups, resamples_for_pairs

    for system in scored[1:]:
        check_paired(scored[0], system)
    resamples = max(arguments.resamples, resamples_for_pairs(len(scored)))
    measures = [measure([system], None, resamples, arguments.seed) for system in scored]
    is_higher_better = METRICS[scored[0].metric].higher_is_better is not False
    ranking = sorted(range(len(scored)), key=lambda index: measures[index][0], reverse=is_higher_better)
    found = all_pairs([measures[index] for index in ranking])
    systems: list[dict[str, Any]] = [
        {"system": names[index], "score": float(measures[index][0]), "groups": letters}
        for index, letters in zip(ranking, groups(found, len(ranking)), strict=True)
    ]
    pairs = [
        {"system": systems[pair.better]["system"], "against": systems[pair.worse]["system"]}
        | _test_fields(pair.test, pair.p_holm)
        for pair in found
    ]
    signature = f"{scored[0].signature}|resamples:{resamples}|seed:{arguments.seed}"
    if arguments.json:
        print(json.dumps({"systems": systems, "pairs": pairs, "signature": signature}))
        return
    rows = [[one["system"], format_number(one["score"]), " ".join(one["groups"])] for one in systems]
    print_table([["", heading(scored[0]), "groups"], *rows])
    print("groups: systems that share a letter cannot be told apart\n")
    print_table([["", *_TEST_COLUMNS], *([f"{one['system']} - {one['against']}", *_test_cells(one)] for one in pairs)])
    print(f"{_STARS}, after Holm's adjustment over {len(pairs)} pair{'s' * (len(pairs) > 1)}")
    print(f"signature: {signature}")


def _test_fields(test: "Comparison", p_holm: float) -> dict[str, Any]:
    from gecflow.metrics.bootstrap import stars

    return {**vars(test), "p_holm": p_holm, "stars": stars(p_holm)}


def _test_cells(result: dict[str, Any]) -> list[str]:
    return [
        f"{result['delta']:+z.2f}",
        "[{:+z.2f}, {:+z.2f}]".format(*result["ci"]),
        f"{result['p_value']:.4f}",
        f"{result['p_holm']:.4f}{result['stars']:3}",
    ]
