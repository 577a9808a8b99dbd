"""`gecflow score` and `gecflow compare`."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gecflow.errors import GecflowError

if TYPE_CHECKING:
    from gecflow.metrics.statistics import Statistics

_PARALLEL = ("source", "refs")
# For each metric: its name in print, the options that it needs, and those that it may take.
_METRICS = {
    "m2": ("M2", ("gold",), ("beta", "max_unchanged_words", "ignore_whitespace_casing")),
    "errant": ("ERRANT", ("gold",), ("beta", "reextract")),
    "gleu": ("GLEU", _PARALLEL, ()),
    "coverage": ("C-score", _PARALLEL, ("ignore_case_punctuation",)),
    "df": ("DF score", _PARALLEL, ()),
    "word-types": ("Word types", _PARALLEL, ()),
}
_OUTPUT_HELP = "one tokenised sentence per line; for coverage, df and word-types, n-best lists as JSON Lines"


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    score = commands.add_parser("score", help="score a system's output", description="Score a system's output.")
    score.add_argument("output", type=Path, metavar="HYP", help=_OUTPUT_HELP)
    _add_metric_options(score)
    score.add_argument("--by", choices=("operation", "tag"), help="errant: break the counts down")
    score.set_defaults(run=_score)

    compare = commands.add_parser(
        "compare",
        help="test systems against a baseline",
        description="Test each system against a baseline by paired bootstrap, with Holm's adjustment across them.",
    )
    compare.add_argument("base", type=Path, metavar="BASE", help=_OUTPUT_HELP)
    compare.add_argument("systems", type=Path, nargs="+", metavar="SYSTEM", help="outputs in the same form")
    _add_metric_options(compare)
    compare.add_argument("--resamples", type=int, default=10_000, metavar="N", help="default: %(default)s")
    compare.add_argument("--seed", type=int, default=0, metavar="N", help="default: %(default)s")
    compare.set_defaults(run=_compare)


def _add_metric_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--metric", required=True, choices=_METRICS)
    parser.add_argument("--gold", type=Path, metavar="GOLD.m2", help="m2, errant: the gold edits")
    parser.add_argument("--source", type=Path, metavar="SRC", help="other metrics: the source sentences")
    parser.add_argument("--refs", type=Path, nargs="+", metavar="REF", help="other metrics: a file per reference")
    parser.add_argument("--beta", type=float, metavar="B", help="m2, errant: the weight of recall (default: 0.5)")
    parser.add_argument("--max-unchanged-words", type=int, metavar="N", help="m2: inside one edit (default: 2)")
    for flag, meaning in (
        ("--ignore-whitespace-casing", "m2: drop the system's edits that change only spacing or case"),
        ("--reextract", "errant: convert gold in hand-made spans, such as CoNLL's, to ERRANT's spans"),
        ("--ignore-case-punctuation", "coverage: match references whatever their case and punctuation"),
    ):
        parser.add_argument(flag, action="store_true", default=None, help=meaning)
    parser.add_argument("--json", action="store_true", help="print JSON")


def _score(arguments: argparse.Namespace) -> None:
    if arguments.by and arguments.metric != "errant":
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
    from gecflow.metrics.bootstrap import holm, paired_bootstrap, stars

    base, *systems = _statistics(arguments, [arguments.base, *arguments.systems])
    comparisons = [paired_bootstrap(base, system, arguments.resamples, arguments.seed) for system in systems]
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


def _statistics(arguments: argparse.Namespace, paths: Sequence[Path]) -> list["Statistics"]:
    from gecflow.metrics.errant import ErrantScorer
    from gecflow.metrics.gleu import GleuScorer
    from gecflow.metrics.m2 import M2Scorer
    from gecflow.metrics.nbest import CoverageScorer, DfScorer, NbestScorer, WordTypeScorer
    from gecflow.metrics.outputs import read_hypotheses, read_nbest

    classes: list[Any] = [M2Scorer, ErrantScorer, GleuScorer, CoverageScorer, DfScorer, WordTypeScorer]
    scorer_class = next(candidate for candidate in classes if candidate.metric == arguments.metric)
    files, options = _metric_arguments(arguments)
    scorer = scorer_class(*files, **options)
    read = read_nbest if issubclass(scorer_class, NbestScorer) else read_hypotheses
    # All files are checked before any is scored.
    outputs = [read(path, scorer.sources, scorer.path) for path in paths]
    return [scorer.statistics(output) for output in outputs]


def _metric_arguments(arguments: argparse.Namespace) -> tuple[list[Any], dict[str, Any]]:
    """The scorer's files and options. Another metric's option is refused, not silently ignored."""
    _, needed, optional = _METRICS[arguments.metric]
    known = dict.fromkeys(name for _, *groups in _METRICS.values() for group in groups for name in group)
    given = {name: getattr(arguments, name) for name in known if getattr(arguments, name) is not None}
    if missing := [f"--{name}" for name in needed if name not in given]:
        raise GecflowError(f"--metric {arguments.metric} needs {' and '.join(missing)}")
    for name in given:
        if name not in needed + optional:
            raise GecflowError(f"--{name.replace('_', '-')} does not apply to --metric {arguments.metric}")
    return [given[name] for name in needed], {name: given[name] for name in optional if name in given}


def _title(statistics: "Statistics") -> str:
    name, _, options = _METRICS[statistics.metric]
    return f"{name} F{statistics.beta:g}" if "beta" in options else name


def _format(number: float) -> str:
    return str(number) if isinstance(number, int) else f"{number:.2f}"


def _print_table(rows: Sequence[Sequence[str]], signature: str) -> None:
    name_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        print("  ".join([name.ljust(name_width), *map(str.rjust, cells, widths)]).rstrip())
    print(f"signature: {signature}")
