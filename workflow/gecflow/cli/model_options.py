"""The flags that say which model to load, and how."""

import argparse
from typing import TYPE_CHECKING

from gecflow.cli.options import add_plugin_option, read_language

if TYPE_CHECKING:
    from gecflow.decoding.text_form import TextForm
    from gecflow.models.model import Model


def add_model_options(parser: argparse.ArgumentParser, is_required: bool = True) -> None:
    parser.add_argument(
        "--model", required=is_required, metavar="M", help="a folder, a Hugging Face name or a fairseq .pt"
    )
    parser.add_argument("--revision", metavar="R", help="the commit, tag or branch of a model on Hugging Face")
    parser.add_argument("--adapter-base", metavar="M", help="the model to apply an adapter to, if not the one it names")
    parser.add_argument("--prompt", metavar="TEXT", help="what the model reads, such as 'Correct this: {source}'")
    parser.add_argument("--prefix", metavar="TEXT", help="short for a prompt that ends in {source}, such as 'gec: '")
    parser.add_argument("--device", default="cpu", metavar="D", help="cpu, cuda or cuda:N (default: cpu)")
    parser.add_argument(
        "--precision",
        default="float32",
        choices=("float32", "float16", "bfloat16", "int8"),
        help="of the arithmetic; int8 is the fastest on a CPU (default: float32)",
    )
    reads = "the form of text that the model was trained to read (default: tokens, but prose for a server)"
    parser.add_argument("--reads", choices=("tokens", "prose"), help=reads)
    parser.add_argument("--writes", choices=("tokens", "prose"), help="the form that it writes (default: as --reads)")
    add_plugin_option(parser)


def read_text_form(arguments: argparse.Namespace) -> "TextForm":
    from gecflow.decoding.text_form import TextForm

    reads = arguments.reads or ("prose" if getattr(arguments, "server", None) else "tokens")
    return TextForm(reads == "prose", (arguments.writes or reads) == "prose", read_language(arguments))


def open_model(arguments: argparse.Namespace) -> "Model":
    from gecflow.models.model import load_model

    return load_model(
        arguments.model,
        prefix=arguments.prefix,
        prompt=arguments.prompt,
        revision=arguments.revision,
        adapter_base=arguments.adapter_base,
        device=arguments.device,
        precision=arguments.precision,
    )
