"""`gecflow build`."""

import argparse
from pathlib import Path

from gecflow.cli.model_options import add_model_options, open_model
from gecflow.cli.options import validated
from gecflow.errors import GecflowError


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    build = commands.add_parser("build", help="build a datastore", description="Build a datastore of sentence pairs.")
    add_model_options(build)
    build.add_argument("--pairs", type=Path, required=True, metavar="FILE", help="M2, or TSV of source and target")
    build.add_argument("--out", type=Path, required=True, metavar="STORE", help="the folder to make")
    build.add_argument("--tokenize", action="store_true", help="the pairs are prose: tokenise them as `correct` does")
    build.add_argument("--exact-limit", type=int, metavar="N", help="search up to N entries exactly (default: 100000)")
    build.add_argument("--rerank", type=int, metavar="N", help="order IVF-PQ's first N hits by their true distances")
    on_disk = "search the index on disk, and keep no raw keys unless --rerank needs them"
    build.add_argument("--on-disk", action="store_true", help=on_disk)
    build.set_defaults(run=_build)


def _build(arguments: argparse.Namespace) -> None:
    from gecflow.corpora.pair import Pair
    from gecflow.corpora.pair_files import iter_pairs
    from gecflow.corpora.tokenising import tokenize
    from gecflow.datastore.destination import check_destination
    from gecflow.datastore.index_options import IndexOptions

    flags = {name: getattr(arguments, name) for name in ("exact_limit", "rerank", "on_disk")}
    options = validated(IndexOptions, flags | {"keep_keys": bool(arguments.rerank) or not arguments.on_disk})
    check_destination(arguments.out)
    # A fault on the last line should not cost the hours before it.
    if not sum(1 for _ in iter_pairs(arguments.pairs)):
        raise GecflowError(f"{arguments.pairs}: no sentence pairs in this file")
    from gecflow.datastore.build import build_datastore

    pairs = iter_pairs(arguments.pairs)
    if arguments.tokenize:
        pairs = (Pair(*map(tokenize, pair)) for pair in pairs)
    build_datastore(open_model(arguments), pairs, arguments.out, options)
