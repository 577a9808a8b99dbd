"""`gecflow init`: a study folder that runs without this repository."""

import argparse
import logging
from pathlib import Path

from gecflow.cli.options import Commands

log = logging.getLogger(__name__)


def register(commands: Commands) -> None:
    parser = commands.add_parser("init", help="make a study folder", description="Make a study folder, with the demo.")
    parser.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")
    parser.set_defaults(run=_init)


def _init(arguments: argparse.Namespace) -> None:
    from gecflow.study.template import make_study_folder

    make_study_folder(arguments.folder)
    log.info("made %s; in it, `snakemake --cores all` or `dvc repro` runs the demo", arguments.folder)
