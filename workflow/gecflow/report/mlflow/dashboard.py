"""MLflow's web interface, opened at a study's runs."""

import os
import socket
import sys
from typing import NoReturn
from urllib.parse import urlsplit

from gecflow.errors import GecflowError
from gecflow.report.mlflow.store import LOCAL_URI, mlflow_client, tracking_uri
from gecflow.results.layout import MLFLOW_DATABASE

_HOST = "127.0.0.1"


def needs_server() -> bool:
    """A tracking server has the interface already. A database does not."""
    return urlsplit(tracking_uri()).scheme not in ("http", "https")


def run_addresses(port: int) -> dict[str, str]:
    """The page of each study's runs, by study, with the one that was logged last at the end."""
    if tracking_uri() == LOCAL_URI and not MLFLOW_DATABASE.exists():
        raise GecflowError(f"there is no {MLFLOW_DATABASE} in this folder; run a study first")
    with mlflow_client("read") as client:
        latest = {
            (experiment.name, experiment.experiment_id): run.info.start_time
            for experiment in client.search_experiments()
            for run in client.search_runs([experiment.experiment_id], "tags.kind = 'report'", max_results=1)
        }
    if not latest:
        raise GecflowError("MLflow has no study of gecflow's; run one first")
    parts = urlsplit(tracking_uri())
    without_login = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl().rstrip("/")
    server = f"http://{_HOST}:{port}" if needs_server() else without_login
    return {
        name: f"{server}/#/experiments/{number}/runs?workflowType=machine_learning"
        for name, number in sorted(latest, key=latest.__getitem__)
    }


def check_port(port: int) -> None:
    try:
        socket.create_server((_HOST, port)).close()
    except (OSError, OverflowError) as error:
        raise GecflowError(f"cannot serve on port {port} ({error}); choose another with --port") from None


def serve(port: int) -> NoReturn:
    """Become MLflow's server, so that Ctrl-C reaches it."""
    command = [sys.executable, "-m", "mlflow", "ui", "--workers", "1", "--host", _HOST, "--port", str(port)]
    # In a variable, since the address may hold a password and any user can read a command line.
    variables = {"MLFLOW_BACKEND_STORE_URI": tracking_uri(), "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    os.execve(sys.executable, [*command, "--uvicorn-opts", "--log-level warning"], os.environ | variables)
