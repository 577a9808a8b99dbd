"""`gecflow score` and `gecflow compare`."""

import argparse
import inspect
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gecflow.cli.options import add_plugin_option
from gecflow.errors import GecflowError
from gecflow.metrics.bootstrap import check_resampling, holm, paired_bootstraps, stars
from gecflow.metrics.gold import Gold
from gecflow.metrics.scorer import METRICS, EditScorer, Scorer
from gecflow.metrics.statistics import Statistics

_OUTPUT_HELP = "one tokenised sentence per line; for a metric of n-best lists, those as JSON Lines"


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    score = commands.add_parser("score", help="score a system's output", description="Score a system's output.")
    score.add_argument("output", type=Path, metavar="HYP", help=_OUTPUT_HELP)
    score.add_argument("--by", choices=("operation", "tag"), help="break the counts down, where the metric has tags")
    _add_metric_options(score)
    score.set_defaults(run=_score)

    compare = commands.add_parser(
        "compare",
        help="test systems against a baseline",
        description="Test each system against a baseline by paired bootstrap, with Holm's adjustment across them.",
    )
    compare.add_argument("base", type=Path, metavar="BASE", help=_OUTPUT_HELP)
    compare.add_argument("systems", type=Path, nargs="+", metavar="SYSTEM", help="outputs in the same form")
    compare.add_argument("--resamples", type=int, default=10_000, metavar="N", help="default: %(default)s")
    compare.add_argument("--seed", type=int, default=0, metavar="N", help="default: %(default)s")
    _add_metric_options(compare)
    compare.set_defaults(run=_compare)


def _add_metric_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--metric", required=True, choices=list(METRICS))
    parser.add_argument("--gold", type=Path, metavar="GOLD.m2", help="the gold edits, for a metric of edits")
    parser.add_argument("--source", type=Path, metavar="SRC", help="the source sentences, in place of --gold")
    parser.add_argument("--refs", type=Path, nargs="+", metavar="REF", help="with --source: a file per reference")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_plugin_option(parser)
    group = parser.add_argument_group("options of single metrics")
    for option in dict.fromkeys(option for scorer in METRICS.values() for option in scorer.options):
        defaults = {name: _default(scorer, option) for name, scorer in METRICS.items() if option in scorer.options}
        kind, *other_kinds = {type(default) for default in defaults.values()}
        if other_kinds:
            raise GecflowError(f"the defaults of {_flag(option)} must have one type, but they are {defaults}")
        metrics_by_help: dict[str, list[str]] = {}
        for name, default in defaults.items():
            meaning = METRICS[name].options[option] + ("" if kind is bool else f" (default: {default})")
            metrics_by_help.setdefault(meaning.replace("%", "%%"), []).append(name)
        meanings = "; ".join(f"{', '.join(names)}: {meaning}" for meaning, names in metrics_by_help.items())
        form: dict[str, Any] = {"action": "store_true"} if kind is bool else {"type": kind, "metavar": "VALUE"}
        try:
            group.add_argument(_flag(option), dest=f"option {option}", default=None, help=meanings, **form)
        except argparse.ArgumentError:
            raise GecflowError(f"{' and '.join(defaults)}: the flag {_flag(option)} is taken by gecflow") from None


def _default(scorer: type[Scorer[Any, Any]], option: str) -> Any:
    default = getattr(inspect.signature(scorer).parameters.get(option), "default", None)
    if default is True or type(default) not in (bool, int, float, str):
        raise GecflowError(
            f"the option {option!r} of the metric {scorer.metric!r} must be an argument of its __init__ "
            "whose default is a number, a string or False"
        )
    return default


def _flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"


def _score(arguments: argparse.Namespace) -> None:
    if arguments.by and not METRICS[arguments.metric].has_tags:
        raise GecflowError(f"--by does not apply to --metric {arguments.metric}")
    (statistics,) = _statistics(arguments, [arguments.output])
    summary = statistics.summary()
    parts = {}
    if arguments.by:
        parts = statistics.by_tag() if arguments.by == "tag" else statistics.by_operation()
    if arguments.json:
        breakdown = {f"by_{arguments.by}": parts} if arguments.by else {}
        print(json.dumps({**summary, **breakdown, "signature": statistics.signature}))
        return
    header = ["", _title(statistics), *list(summary)[1:]]
    rows = [[name, *map(_format, part.values())] for name, part in [*parts.items(), (str(arguments.output), summary)]]
    _print_table([header, *rows], statistics.signature)


def _compare(arguments: argparse.Namespace) -> None:
    check_resampling(arguments.resamples, arguments.seed)
    base, *systems = _statistics(arguments, [arguments.base, *arguments.systems])
    comparisons = paired_bootstraps(base, systems, arguments.resamples, arguments.seed)
    adjusted = holm([comparison.p_value for comparison in comparisons])
    signature = f"{base.signature}|resamples:{arguments.resamples}|seed:{arguments.seed}"
    results: list[dict[str, Any]] = [
        {
            "system": str(path),
            "score": system.summary()["score"],
            **vars(comparison),
            "p_holm": p_holm,
            "stars": stars(comparison.p_value),
            "signature": signature,
        }
        for path, system, comparison, p_holm in zip(arguments.systems, systems, comparisons, adjusted, strict=True)
    ]
    if arguments.json:
        print(json.dumps(results))
        return
    header = ["", _title(base), "delta", "95% interval", "p   ", "p (Holm)   "]
    rows = [
        [
            result["system"],
            _format(result["score"]),
            f"{result['delta']:+.2f}",
            "[{:+.2f}, {:+.2f}]".format(*result["ci"]),
            *(f"{result[name]:.4f}{stars(result[name]):3}" for name in ("p_value", "p_holm")),
        ]
        for result in results
    ]
    _print_table([header, [str(arguments.base), _format(base.summary()["score"]), "", "", "", ""], *rows], signature)


def _statistics(arguments: argparse.Namespace, paths: Sequence[Path]) -> list[Statistics]:
    scorer = _scorer(arguments)
    # All files are checked before any is scored.
    outputs = [scorer.read(path) for path in paths]
    return [scorer.statistics(output) for output in outputs]


def _scorer(arguments: argparse.Namespace) -> Scorer[Any, Any]:
    """Another metric's option is refused, not silently ignored."""
    scorer_class: Any = METRICS[arguments.metric]
    takes_edits = issubclass(scorer_class, EditScorer)
    options = {
        name.removeprefix("option "): value
        for name, value in vars(arguments).items()
        if name.startswith("option ") and value is not None
    }
    missing = [f"--{name}" for name in ("source", "refs") if getattr(arguments, name) is None]
    if missing and not (takes_edits and arguments.gold):
        either = "--gold, or " if takes_edits else ""
        raise GecflowError(f"--metric {arguments.metric} needs {either}{' and '.join(missing)}")
    foreign = [option for option in options if option not in scorer_class.options]
    if arguments.gold and not takes_edits:
        foreign.append("gold")
    if foreign:
        raise GecflowError(f"{_flag(foreign[0])} does not apply to --metric {arguments.metric}")
    if not takes_edits:
        return scorer_class(arguments.source, arguments.refs, **options)
    if arguments.gold and (arguments.source or arguments.refs):
        raise GecflowError("give either --gold, or --source and --refs")
    return scorer_class(arguments.gold or Gold.from_references(arguments.source, arguments.refs), **options)


def _title(statistics: Statistics) -> str:
    return METRICS[statistics.metric].title.replace("F0.5", f"F{statistics.beta:g}")


def _format(number: float) -> str:
    return str(number) if isinstance(number, int) else f"{number:.2f}"


def _print_table(rows: Sequence[Sequence[str]], signature: str) -> None:
    name_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        print("  ".join([name.ljust(name_width), *map(str.rjust, cells, widths)]).rstrip())
    print(f"signature: {signature}")
