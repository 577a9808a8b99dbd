"""The flags that say which sentence pairs to read, and how."""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from gecflow.cli.options import add_language_options, read_language
from gecflow.errors import GecflowError

if TYPE_CHECKING:
    from gecflow.text.pair import Pair


def add_pair_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--pairs", type=Path, required=True, metavar="FILE", help="M2, TSV, CSV, Excel, JSON Lines or Parquet"
    )
    parser.add_argument(
        "--columns",
        type=lambda column: int(column) if column.isdecimal() else column,
        nargs="+",
        metavar="NAME",
        help="the source's column and then the references', by name or by number from 1",
    )
    parser.add_argument("--no-change", metavar="TEXT", help="a target that means that the source is correct")
    parser.add_argument("--tokenize", action="store_true", help="the pairs are prose: tokenise them as `correct` does")
    add_language_options(parser)


def open_pairs(arguments: argparse.Namespace) -> Iterator["Pair"]:
    """Checks the whole file first, since a fault on the last line should not cost the hours before it."""
    from gecflow.corpora.pair_files import iter_pairs

    read = partial(
        iter_pairs,
        arguments.pairs,
        arguments.columns,
        tokenize=arguments.tokenize,
        no_change=arguments.no_change,
        language=read_language(arguments),
    )
    if not sum(1 for _ in read()):
        raise GecflowError(f"{arguments.pairs}: no sentence pairs in this file")
    return read(quiet=True)
