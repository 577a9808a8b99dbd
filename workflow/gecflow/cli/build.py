"""`gecflow build`."""

import argparse
from pathlib import Path

from gecflow.cli.model_options import add_model_options, open_model, read_text_form
from gecflow.cli.options import Commands, validated
from gecflow.cli.pair_options import add_pair_options, open_pairs


def register(commands: Commands) -> None:
    build = commands.add_parser("build", help="build a datastore", description="Build a datastore of sentence pairs.")
    add_model_options(build)
    add_pair_options(build)
    build.add_argument("--out", type=Path, required=True, metavar="STORE", help="the folder to make")
    build.add_argument("--exact-limit", type=int, metavar="N", help="search up to N entries exactly (default: 100000)")
    rerank = "order IVF-PQ's first N hits by their true distances; 0 misses more neighbours (default: 64)"
    build.add_argument("--rerank", type=int, metavar="N", help=rerank)
    on_disk = "search the index on disk; with --rerank 0, keep no raw keys"
    build.add_argument("--on-disk", action="store_true", help=on_disk)
    build.set_defaults(run=_build)


def _build(arguments: argparse.Namespace) -> None:
    from gecflow.datastore.destination import check_destination
    from gecflow.datastore.index_options import IndexOptions

    flags = {name: getattr(arguments, name) for name in ("exact_limit", "rerank", "on_disk")}
    options = validated(IndexOptions, flags | {"keep_keys": arguments.rerank != 0 or not arguments.on_disk})
    check_destination(arguments.out)
    pairs = read_text_form(arguments).pairs(open_pairs(arguments))
    from gecflow.datastore.build import build_datastore  # imports torch, which a refusal need not wait for

    build_datastore(open_model(arguments), pairs, arguments.out, options)
