"""`gecflow dashboard`."""

import argparse

from gecflow.cli.options import Commands


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "dashboard",
        help="browse the studies' runs in MLflow",
        description="Print the address of each study's runs, and serve MLflow on this machine until Ctrl-C. "
        "If MLFLOW_TRACKING_URI names a server, the addresses are that server's.",
    )
    parser.add_argument("--port", type=int, default=5000, metavar="N", help="the port to serve on (default: 5000)")
    parser.set_defaults(run=_dashboard)


def _dashboard(arguments: argparse.Namespace) -> None:
    from gecflow.report.mlflow.dashboard import show_dashboard

    show_dashboard(arguments.port, lambda lines: print(*lines, sep="\n", flush=True))
