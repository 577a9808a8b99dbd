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

from gecflow.cli.decoding_options import add_decoding_flags, read_setting
from gecflow.cli.model_options import add_model_options, open_model
from gecflow.cli.options import complete_on_use
from gecflow.files import iter_lines

if TYPE_CHECKING:
    from gecflow.correction.corrector import Correction


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    correct = commands.add_parser(
        "correct", help="correct text", description="Correct text, and print one line for each line of input."
    )
    correct.add_argument("file", type=Path, nargs="?", metavar="FILE", help="UTF-8 text (default: standard input)")
    add_model_options(correct)
    correct.add_argument("--tokenized", action="store_true", help="each line is one tokenised sentence")
    reads = "the form of text that the model was trained on (default: tokens)"
    correct.add_argument("--reads", choices=("tokens", "prose"), default="tokens", help=reads)
    correct.add_argument("--explain", action="store_true", help="show each edit, its type and its example")
    correct.add_argument("--json", action="store_true", help="print one JSON object per line")
    correct.set_defaults(run=_correct)
    complete_on_use(correct, add_decoding_flags)


def _correct(arguments: argparse.Namespace) -> None:
    setting, from_input = read_setting(arguments), arguments.file in (None, Path("-"))
    lines = iter_lines(sys.stdin.fileno() if from_input else arguments.file)
    if not from_input:
        arguments.file.stat()  # before the model takes its seconds to load
    from gecflow.cli.explanation import describe
    from gecflow.correction.corrector import Corrector

    model, reads_prose = open_model(arguments), arguments.reads == "prose"
    corrector = Corrector(model, setting, arguments.datastore, arguments.tokenized, reads_prose=reads_prose)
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
