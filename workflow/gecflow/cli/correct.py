"""`gecflow correct`."""

import argparse
import io
import json
import os
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from gecflow.cli.model_options import add_model_options, open_model
from gecflow.cli.options import validated
from gecflow.errors import GecflowError
from gecflow.files import iter_lines

if TYPE_CHECKING:
    from gecflow.correction.corrector import Correction
    from gecflow.decoding.setting import Setting

_SETTING_OPTIONS = ("beam", "nbest", "search", "strength", "beta", "keep_bias", "vote", "spell")


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    correct = commands.add_parser(
        "correct", help="correct text", description="Correct text, and print one line for each line of input."
    )
    correct.add_argument("file", type=Path, nargs="?", metavar="FILE", help="UTF-8 text (default: standard input)")
    add_model_options(correct)
    correct.add_argument("--beam", type=int, metavar="B", help="default: 5, or --nbest if that is more")
    correct.add_argument("--nbest", type=int, metavar="N", help="show this many alternatives")
    correct.add_argument("--datastore", type=Path, metavar="STORE", help="mix with examples from `gecflow build`")
    correct.add_argument("--lambda", type=float, metavar="X", help="the examples' weight, 0 to 1 (default: 0.5)")
    correct.add_argument("--k", type=int, metavar="K", help="neighbours (default: 16)")
    correct.add_argument("--temperature", type=float, metavar="T", help="default: 100")
    correct.add_argument("--retrieval", choices=("token", "action", "decision"), help="default: token, as kNN-GEC")
    correct.add_argument("--edit-weight", type=float, metavar="X", help="of neighbours that edit (default: 1)")
    correct.add_argument(
        "--lambda-by", choices=("nothing", "distance", "confidence", "both"), help="what lowers λ (default: nothing)"
    )
    correct.add_argument(
        "--examples", choices=("voter", "search"), help="show a neighbour that voted (default), or a similar edit"
    )
    correct.add_argument("--keep-bias", type=float, metavar="X", help="above 0 edit less, below 0 more (default: 0)")
    correct.add_argument("--vote", type=float, metavar="X", help="apply the edits with this share of the beam, 0 to 1")
    correct.add_argument("--spell", action="store_true", help="respell unknown words before the model reads them")
    correct.add_argument("--search", choices=("plain", "global", "local"), help="default: plain")
    correct.add_argument("--strength", type=float, metavar="X", help="default: 4 for local search, 0.7 for global")
    correct.add_argument("--beta", type=float, metavar="X", help="local search's constant weight (default: 1)")
    correct.add_argument("--tokenized", action="store_true", help="each line is one tokenised sentence")
    correct.add_argument("--explain", action="store_true", help="show each edit, its type and its example")
    correct.add_argument("--json", action="store_true", help="print one JSON object per line")
    correct.set_defaults(run=_correct)


def _setting(arguments: argparse.Namespace) -> "Setting":
    from gecflow.decoding.setting import KNN_KEYS, Setting

    options = {name: getattr(arguments, name) for name in (*_SETTING_OPTIONS, *KNN_KEYS)}
    needs = dict.fromkeys(KNN_KEYS, ("--datastore", arguments.datastore))
    needs["strength"] = "--search global or local", arguments.search in ("global", "local")
    needs["beta"] = "--search local", arguments.search == "local"
    needs["edit_weight"] = "--retrieval action or decision", arguments.retrieval in ("action", "decision")
    for name, (need, is_met) in needs.items():
        if options[name] is not None and not is_met:
            raise GecflowError(f"--{name.replace('_', '-')} has no effect without {need}")
    if options["beam"] is None:
        options["beam"] = max(Setting().beam, validated(Setting, {"beam": 200, "nbest": options["nbest"]}).nbest)
    return validated(Setting, options)


def _correct(arguments: argparse.Namespace) -> None:
    setting, from_input = _setting(arguments), arguments.file in (None, Path("-"))
    lines = iter_lines(sys.stdin.fileno() if from_input else arguments.file)
    if not from_input:
        arguments.file.stat()  # before the model takes its seconds to load
    from gecflow.cli.explanation import describe
    from gecflow.correction.corrector import Corrector

    corrector = Corrector(open_model(arguments), setting, arguments.datastore, arguments.tokenized)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    in_colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    for correction in corrector.correct_lines(lines, 1 if from_input and sys.stdin.isatty() else 256):
        if arguments.json:
            shown: Iterator[str] = iter([_as_json(correction)])
        else:
            shown = describe(correction, arguments.explain, arguments.datastore is not None, in_colour)
        print(*shown, sep="\n", flush=True)


def _as_json(correction: "Correction") -> str:
    content = asdict(correction)
    for edit, fields in zip(correction.edits, content["edits"], strict=True):
        if edit.example:
            fields["example"] |= {"edit": edit.example.edit and edit.example.edit._asdict()}
    return json.dumps(content)
