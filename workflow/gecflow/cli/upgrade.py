"""`gecflow upgrade`."""

import argparse
import logging
from pathlib import Path

log = logging.getLogger(__name__)


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "upgrade",
        help="bring a study folder's rules up to date",
        description="Bring a study folder's rules up to date. Its studies and results stay, and no edit is lost.",
    )
    meaning = "a folder that `gecflow init` made (default: this one)"
    parser.add_argument("folder", type=Path, nargs="?", default=Path(), metavar="DIR", help=meaning)
    parser.set_defaults(run=_upgrade)


def _upgrade(arguments: argparse.Namespace) -> None:
    from gecflow.study.upgrade import upgrade_folder

    if changed := upgrade_folder(arguments.folder):
        log.info("updated %s; `snakemake --dry-run` shows what would run again", ", ".join(changed))
    else:
        log.info("%s is up to date", arguments.folder.resolve())
