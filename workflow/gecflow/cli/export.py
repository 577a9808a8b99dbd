"""`gecflow export`."""

import argparse
from pathlib import Path

from gecflow.cli.options import Commands


def register(commands: Commands) -> None:
    export = commands.add_parser(
        "export",
        help="copy one of a study's systems to a folder",
        description="Write a system's model, datastore, setting and plug-ins to one folder, for `correct --system`.",
    )
    study = "the study (default: config/config.yaml)"
    export.add_argument("--config", type=Path, default=Path("config/config.yaml"), metavar="FILE", help=study)
    export.add_argument("system", metavar="SYSTEM", help="MODEL, MODEL/SYSTEM or EXPERIMENT/MODEL/SYSTEM")
    export.add_argument("out", type=Path, metavar="DIR", help="the folder to make")
    export.add_argument("--set", metavar="NAME", help="the set whose setting to take, if tuning gave it several")
    export.set_defaults(run=_export)


def _export(arguments: argparse.Namespace) -> None:
    from gecflow.study.export import export_system
    from gecflow.study.plan.plan import Plan

    export_system(Plan(arguments.config), arguments.system, arguments.set, arguments.out)
