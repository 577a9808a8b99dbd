"""`gecflow doctor`."""

import argparse
from pathlib import Path

from gecflow.cli.options import Commands
from gecflow.errors import GecflowError


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "doctor",
        help="check what a study will need",
        description="Check a study's corpora, models, disk space, device, fairseq, MLflow and DVC remote before "
        "it runs. It downloads nothing, and contacts only the tracking server and the remote that you have set.",
    )
    meaning = "the study (default: %(default)s)"
    parser.add_argument("--config", type=Path, default="config/config.yaml", metavar="FILE", help=meaning)
    parser.set_defaults(run=_doctor)


def _doctor(arguments: argparse.Namespace) -> None:
    from gecflow.cli.doctor.readiness import examine
    from gecflow.study.plan.plan import Plan

    faulty = []
    for check in examine(Plan(arguments.config)):
        print(f"{check.state:5}  {check.subject}: {check.text}", flush=True)
        faulty += [check.subject] if check.state == "fault" else []
    if faulty:
        raise GecflowError(f"{arguments.config} is not ready: see {', '.join(faulty)} above")
