"""`gecflow correct`."""

import argparse
import io
import json
import os
import sys
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from gecflow.cli.decoding_options import add_decoding_flags, read_setting
from gecflow.cli.model_options import add_model_options, open_model, read_text_form
from gecflow.cli.options import Commands, add_language_options, complete_on_use, validated
from gecflow.errors import GecflowError
from gecflow.files import iter_lines
from gecflow.models.subwords.prompt import EXAMPLES

if TYPE_CHECKING:
    from gecflow.correction.corrector import Correction
    from gecflow.decoding.method import Weights
    from gecflow.decoding.setting import Setting
    from gecflow.models.model import Model
    from gecflow.models.served import ServedModel

_STDIN = Path("-")
# The arguments that leave a system's output as it is.
_BESIDE_SYSTEM = ("system", "file", "device", "replies", "tokenized", "explain", "json")
_RED, _GREEN, _DIM = "31", "32", "2"


def register(commands: Commands) -> None:
    correct = commands.add_parser(
        "correct", help="correct text", description="Correct text, and print one line for each line of input."
    )
    correct.add_argument("file", type=Path, nargs="?", metavar="FILE", help="UTF-8 text (default: standard input)")
    add_model_options(correct, is_required=False)
    exported = "a folder from `gecflow export`, in place of --model and the decoding flags"
    correct.add_argument("--system", type=Path, metavar="DIR", help=exported)
    add_language_options(correct)
    served = "ask the model named by --model at this address, such as http://localhost:8000/v1"
    correct.add_argument("--server", metavar="URL", help=served)
    kept = "keep the server's replies in this file, and send no request that it has the reply to"
    correct.add_argument("--replies", type=Path, metavar="FILE", help=kept)
    correct.add_argument("--tokenized", action="store_true", help="each line is one tokenised sentence")
    lossy = "drop unpromising hypotheses early, which is faster but changes some outputs"
    correct.add_argument("--lossy", action="store_true", help=lossy)
    correct.add_argument(
        "--explain", action="store_true", help="show each edit, its type and its example, and the prompt's examples"
    )
    correct.add_argument("--json", action="store_true", help="print one JSON object per line")
    correct.set_defaults(run=partial(_run, correct))
    complete_on_use(correct, add_decoding_flags)


def _run(parser: argparse.ArgumentParser, arguments: argparse.Namespace) -> None:
    if arguments.system is None:
        if arguments.model is None:
            parser.error("give --model or --system")
        setting = read_setting(arguments)
        if EXAMPLES in (arguments.prompt or "") and not setting.shows_examples:
            raise GecflowError(f"nothing would fill in {EXAMPLES} in the prompt; give --example-pairs")
        return _correct(arguments, setting, {})
    for name, value in vars(arguments).items():
        if name not in _BESIDE_SYSTEM and value != parser.get_default(name):
            flag = name.rpartition(".")[2].replace("_", "-")
            raise GecflowError(f"--{flag} cannot go with --system, which gives the study's own output")
    from gecflow.correction.exported import opened_system

    given = {name: getattr(arguments, name) for name in ("file", "replies")}
    paths = {name: path.absolute() for name, path in given.items() if path not in (None, _STDIN)}
    with opened_system(arguments.system) as system:
        return _correct(argparse.Namespace(**vars(arguments) | system.options | paths), system.setting, system.weights)


def _correct(arguments: argparse.Namespace, setting: "Setting", weights: "dict[str, Weights]") -> None:
    from_input = arguments.file in (None, _STDIN)
    if arguments.lossy and not setting.allows_shortcuts:
        raise GecflowError("--lossy has no effect here: it applies only to the one best output of plain beam search")
    lines = iter_lines(sys.stdin.fileno() if from_input else arguments.file)
    if not from_input:
        arguments.file.stat()  # before the model takes its seconds to load
    from gecflow.correction.corrector import Corrector
    from gecflow.decoding.shortcuts import EXACT_SEARCH, LOSSY_SEARCH

    form = read_text_form(arguments)
    corrector = Corrector(
        _open_local_or_served(arguments),
        setting,
        tokenized=arguments.tokenized,
        reads_prose=form.reads_prose,
        writes_prose=form.writes_prose,
        shortcuts=LOSSY_SEARCH if arguments.lossy else EXACT_SEARCH,
        language=form.language,
        weights=weights,
    )
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    in_colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    for correction in corrector.correct_lines(lines, 1 if from_input and sys.stdin.isatty() else 256):
        if arguments.json:
            shown: Iterator[str] = iter([_as_json(correction)])
        else:
            shown = _describe(correction, arguments.explain, setting.datastore is not None, in_colour)
        print(*shown, sep="\n", flush=True)


def _open_local_or_served(arguments: argparse.Namespace) -> "Model | ServedModel":
    if not arguments.server:
        if arguments.replies:
            raise GecflowError("--replies has no effect without --server; --json shows a local model's replies")
        return open_model(arguments)
    from gecflow.models.served import ServedModel, Server

    if arguments.lossy or arguments.adapter_base or (arguments.device, arguments.precision) != ("cpu", "float32"):
        raise GecflowError("--lossy, --adapter-base, --device and --precision have no effect with --server")
    options = {name: getattr(arguments, name) for name in ("prefix", "prompt", "revision", "replies")}
    options["reads_prose"] = read_text_form(arguments).reads_prose
    server = arguments.server if isinstance(arguments.server, dict) else {"url": arguments.server}
    return ServedModel(validated(Server, server), arguments.model, **options)


def _describe(correction: "Correction", explain: bool, has_datastore: bool, in_colour: bool) -> Iterator[str]:
    """The corrected line, then, indented, its edits and any alternatives."""

    def paint(text: str, colour: str) -> str:
        return f"\033[{colour}m{text}\033[0m" if in_colour else text

    yield correction.correction
    for edit in correction.edits if explain else []:
        old, new = correction.source[edit.start : edit.end].strip() or "∅", edit.replacement.strip() or "∅"
        share = "" if edit.confidence is None else f"  {edit.confidence:.0%}"
        yield f"    {paint(old, _RED)} → {paint(new, _GREEN)}  {edit.type}{share}"
        if has_datastore:
            example = f"example: {edit.example.marked()}" if edit.example else "no neighbour supports this edit"
            yield f"        {paint(example, _DIM)}"
    for source, target in (pair for shown in correction.shown for pair in shown) if explain else []:
        yield f"    {paint(f'in the prompt: {source} → {target}', _DIM)}"
    for rank, candidate in enumerate(correction.candidates[1:], 2):
        yield f"    {paint(f'{rank}. ({candidate.score:.3f})', _DIM)} {candidate.text}"


def _as_json(correction: "Correction") -> str:
    content = asdict(correction)
    for edit, fields in zip(correction.edits, content["edits"], strict=True):
        if edit.example:
            fields["example"] |= {"edit": edit.example.edit and edit.example.edit._asdict()}
    for name in ("shown", "replies"):
        content[name] = [[one._asdict() for one in own] for own in getattr(correction, name)]
    return json.dumps(
        {name: value for name, value in content.items() if name not in ("shown", "replies") or any(value)}
    )
