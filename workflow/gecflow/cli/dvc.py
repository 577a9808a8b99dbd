"""`gecflow dvc`: the last step of the stage in dvc.yaml."""

import argparse
import shutil
from pathlib import Path

from gecflow.cli.options import Commands
from gecflow.errors import GecflowError
from gecflow.files import atomic_path

# In a study's results, and copied to results/, since dvc.yaml cannot derive a study's name.
_COMPARED = ("metrics.json", "plots.csv")


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "dvc",
        help="hand a finished study to DVC, as `dvc repro` does",
        description="Put a finished study's scores where dvc.yaml expects them. `dvc repro` runs this by itself.",
    )
    parser.add_argument("config", type=Path, metavar="FILE", help="the study")
    parser.add_argument("versioned", type=Path, metavar="DIR", help="the folder that DVC keeps of it")
    parser.set_defaults(run=_hand_over)


def _hand_over(arguments: argparse.Namespace) -> None:
    from gecflow.results.layout import RESULTS, Layout
    from gecflow.study.plan.plan import Plan

    layout = Plan(arguments.config).layout
    if not arguments.versioned.resolve().is_relative_to(layout.root.resolve()):
        raise GecflowError(
            f"params.yaml: {arguments.versioned} is not the folder of {arguments.config}; "
            f"give `versioned: {layout.artifacts}`"
        )
    for name in _COMPARED:
        with atomic_path(RESULTS / name) as scratch:
            shutil.copyfile(layout.root / name, scratch)
    # dvc.lock is about to forget the study that ran before. `dvc pull` and `dvc checkout` delete such a folder,
    # unless one of its files is newer than DVC's record of it.
    for page in Path().glob(str(Layout("*").page)):
        if page != layout.page:
            page.touch()
