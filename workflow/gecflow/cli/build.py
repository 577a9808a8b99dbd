"""`gecflow build`."""

import argparse
from pathlib import Path

from gecflow.cli.model_options import add_model_options, open_model
from gecflow.cli.options import validated
from gecflow.cli.pair_options import add_pair_options, open_pairs


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    build = commands.add_parser("build", help="build a datastore", description="Build a datastore of sentence pairs.")
    add_model_options(build)
    add_pair_options(build)
    build.add_argument("--out", type=Path, required=True, metavar="STORE", help="the folder to make")
    build.add_argument("--exact-limit", type=int, metavar="N", help="search up to N entries exactly (default: 100000)")
    build.add_argument("--rerank", type=int, metavar="N", help="order IVF-PQ's first N hits by their true distances")
    on_disk = "search the index on disk, and keep no raw keys unless --rerank needs them"
    build.add_argument("--on-disk", action="store_true", help=on_disk)
    build.set_defaults(run=_build)


def _build(arguments: argparse.Namespace) -> None:
    from gecflow.datastore.destination import check_destination
    from gecflow.datastore.index_options import IndexOptions

    flags = {name: getattr(arguments, name) for name in ("exact_limit", "rerank", "on_disk")}
    options = validated(IndexOptions, flags | {"keep_keys": bool(arguments.rerank) or not arguments.on_disk})
    check_destination(arguments.out)
    pairs = open_pairs(arguments)
    from gecflow.datastore.build import build_datastore  # imports torch, which a refusal need not wait for

    build_datastore(open_model(arguments), pairs, arguments.out, options)
