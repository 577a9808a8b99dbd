"""What `gecflow score` and `gecflow compare` share: the metrics' flags, reading the files, and the printed table."""

import argparse
import inspect
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gecflow.cli.options import add_language_options, add_plugin_option, read_language
from gecflow.errors import GecflowError
from gecflow.metrics.registry import METRICS

if TYPE_CHECKING:
    from gecflow.metrics.scorer import Scorer
    from gecflow.metrics.statistics import Statistics

OUTPUT_HELP = "one tokenised sentence per line, or edits in a file named .m2; for a metric of n-best lists, JSON Lines"


def add_scoring_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--metric", required=True, choices=list(METRICS), help="what to measure")
    parser.add_argument(
        "--gold",
        type=Path,
        action="append",
        metavar="GOLD.m2",
        help="the gold edits, for a metric of edits; repeat it to join several annotators' files",
    )
    parser.add_argument("--source", type=Path, metavar="SRC", help="the source sentences, in place of --gold")
    parser.add_argument("--refs", type=Path, nargs="+", metavar="REF", help="with --source: a file per reference")
    parser.add_argument("--retokenize", action="store_true", help="the output is prose, or tokenised another way")
    parser.add_argument("--unwrap", action="store_true", help="each line is a chat model's reply: take its answer")
    parser.add_argument("--as-is", action="store_true", help="score a spoiled output as the official scorer would")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_language_options(parser)
    add_plugin_option(parser)
    _add_metrics_own_options(parser)


def score_files(arguments: argparse.Namespace, paths: Sequence[Path]) -> list["Statistics"]:
    from gecflow.metrics.line_checks import Remedies
    from gecflow.metrics.outputs import Handling

    scorer, as_is = _scorer(arguments), arguments.as_is
    handling = Handling(arguments.retokenize, arguments.unwrap, as_is, Remedies("--as-is", "--retokenize", "--unwrap"))
    # All files are checked before any is scored.
    outputs = [scorer.read(path, handling) for path in paths]
    return [
        scorer.statistics(output, path, check=False, as_is=as_is) for path, output in zip(paths, outputs, strict=True)
    ]


def heading(statistics: "Statistics") -> str:
    return METRICS[statistics.metric].title.replace("F0.5", f"F{statistics.beta:g}")


def format_number(number: float) -> str:
    return str(number) if isinstance(number, int) else f"{number:.2f}"


def print_table(rows: Sequence[Sequence[str]]) -> None:
    name_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        print("  ".join([name.ljust(name_width), *map(str.rjust, cells, widths)]).rstrip())


def _add_metrics_own_options(parser: argparse.ArgumentParser) -> None:
    """One flag for each name in the metrics' `options`, however many metrics take it."""
    group = parser.add_argument_group("options of single metrics")
    for option in dict.fromkeys(option for scorer in METRICS.values() for option in scorer.options):
        defaults = {name: _default(scorer, option) for name, scorer in METRICS.items() if option in scorer.options}
        kind, *other_kinds = {type(default) for default in defaults.values()}
        if other_kinds:
            raise GecflowError(f"the defaults of {_flag(option)} must have one type, but they are {defaults}")
        metrics_by_help: dict[str, list[str]] = {}
        for name, default in defaults.items():
            meaning = METRICS[name].options[option] + (
                "" if kind is bool or default == "" else f" (default: {default})"
            )
            metrics_by_help.setdefault(meaning.replace("%", "%%"), []).append(name)
        meanings = "; ".join(f"{', '.join(names)}: {meaning}" for meaning, names in metrics_by_help.items())
        form: dict[str, Any] = {"action": "store_true"} if kind is bool else {"type": kind, "metavar": "VALUE"}
        try:
            group.add_argument(_flag(option), dest=f"option {option}", default=None, help=meanings, **form)
        except argparse.ArgumentError:
            raise GecflowError(f"{' and '.join(defaults)}: the flag {_flag(option)} is taken by gecflow") from None


def _default(scorer: "type[Scorer[Any, Any]]", option: str) -> Any:
    default = getattr(inspect.signature(scorer).parameters.get(option), "default", None)
    if default is True or type(default) not in (bool, int, float, str):
        raise GecflowError(
            f"the option {option!r} of the metric {scorer.metric!r} must be an argument of its __init__ "
            "whose default is a number, a string or False"
        )
    return default


def _flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"


def _scorer(arguments: argparse.Namespace) -> "Scorer[Any, Any]":
    """Another metric's option is refused, not silently ignored."""
    from gecflow.metrics.gold import Gold
    from gecflow.metrics.scorer import EditScorer
    from gecflow.text.annotation import EditAnnotator

    scorer_class: Any = METRICS[arguments.metric]
    takes_edits = issubclass(scorer_class, EditScorer)
    options = {
        name.removeprefix("option "): value
        for name, value in vars(arguments).items()
        if name.startswith("option ") and value is not None
    }
    texts = ["source"] if scorer_class.needs == "source" else ["source", "refs"]
    missing = [f"--{name}" for name in texts if getattr(arguments, name) is None]
    if missing and not (takes_edits and arguments.gold):
        either = "--gold, or " if takes_edits else ""
        raise GecflowError(f"--metric {arguments.metric} needs {either}{' and '.join(missing)}")
    foreign = [option for option in options if option not in scorer_class.options]
    if arguments.gold and not takes_edits:
        foreign.append("gold")
    if arguments.refs and "refs" not in texts:
        foreign.append("refs")
    if foreign:
        raise GecflowError(f"{_flag(foreign[0])} does not apply to --metric {arguments.metric}")
    language = read_language(arguments)
    if not takes_edits:
        return scorer_class.of_text(*(getattr(arguments, name) for name in texts), language=language, **options)
    if arguments.gold and (arguments.source or arguments.refs):
        raise GecflowError("give either --gold, or --source and --refs")
    if arguments.gold:
        return scorer_class(Gold.read(arguments.gold, language=language), **options)
    annotator = EditAnnotator(language=language)
    return scorer_class(Gold.from_references(arguments.source, arguments.refs, annotator), **options)
