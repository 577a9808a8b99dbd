"""`gecflow init`: a study folder that runs without this repository."""

import argparse
import logging
import shutil
import subprocess
from pathlib import Path

from gecflow.errors import GecflowError
from gecflow.files import atomic_path, read_lines, write_lines

log = logging.getLogger(__name__)

# pyproject.toml puts the same files in the wheel.
TEMPLATE = ("Snakefile", "rules", "profiles", "envs", "config", "dvc.yaml", "params.yaml", ".dvc/config", ".gitignore")


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser("init", help="make a study folder", description="Make a study folder, with the demo.")
    parser.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")
    parser.set_defaults(run=_init)


def _init(arguments: argparse.Namespace) -> None:
    folder, package = arguments.folder, Path(__file__).parents[1]
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise GecflowError(f"{folder}: exists and is not empty; choose a new folder")
    if not shutil.which("git"):
        raise GecflowError("git is not installed, and DVC needs it")
    source = package / "template" if (package / "template").is_dir() else package.parents[1]  # a wheel, or a checkout
    for name in TEMPLATE:
        with atomic_path(folder / name) as scratch:
            (shutil.copytree if (source / name).is_dir() else shutil.copyfile)(source / name, scratch)
    # The package is no part of the new folder.
    write_lines(folder / "dvc.yaml", [line for line in read_lines(folder / "dvc.yaml") if "workflow/" not in line])
    subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)
    log.info("made %s; in it, `snakemake --cores all` or `dvc repro` runs the demo", folder)
