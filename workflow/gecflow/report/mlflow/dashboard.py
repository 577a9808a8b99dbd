"""MLflow's web interface, opened at a study's runs."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from gecflow.errors import GecflowError
from gecflow.report.mlflow.moving import follow_moved_folder
from gecflow.report.mlflow.store import DIGEST_TAG, is_own_store, is_server, mlflow_client, tracking_uri, without_login
from gecflow.results.layout import MLFLOW_DATABASE

_HOST = "127.0.0.1"


def show_dashboard(port: int, show: Callable[[list[str]], None]) -> None:
    """Show a line with each study's address once it answers, and then serve until Ctrl-C.

    A tracking server has the interface already, so nothing is served then.
    """
    if is_server():
        show(_addresses(without_login(tracking_uri()).rstrip("/")))
        return
    _check_port(port)
    addresses = _addresses(f"http://{_HOST}:{port}")
    with _serving(port) as server:
        show(addresses)
        if server.wait() > 0:
            raise GecflowError("MLflow's server has stopped; its own message is above")


def _addresses(server: str) -> list[str]:
    """The study that was logged last comes last."""
    if is_own_store() and not MLFLOW_DATABASE.exists():
        raise GecflowError(f"there is no {MLFLOW_DATABASE} in this folder; run a study first")
    with mlflow_client("read") as client:
        follow_moved_folder(client)
        studies = sorted(
            (newest.info.start_time, experiment.name, experiment.experiment_id)
            for experiment in client.search_experiments()
            for newest in client.search_runs([experiment.experiment_id], f"tags.`{DIGEST_TAG}` != ''", max_results=1)
        )
    if not studies:
        raise GecflowError("MLflow has no study of gecflow's; run one first")
    return [
        f"{name}: {server}/#/experiments/{number}/runs?workflowType=machine_learning" for _, name, number in studies
    ]


def _check_port(port: int) -> None:
    try:
        socket.create_server((_HOST, port)).close()
    except (OSError, OverflowError) as error:
        raise GecflowError(f"cannot serve on port {port} ({error}); choose another with --port") from None


@contextmanager
def _serving(port: int) -> Iterator["subprocess.Popen[bytes]"]:
    command = [sys.executable, "-m", "mlflow", "ui", "--workers", "1", "--host", _HOST, "--port", str(port)]
    command += ["--uvicorn-opts", "--log-level warning"]
    # The store's address goes in a variable, since it may hold a password and any user can read a command line.
    variables = {"MLFLOW_BACKEND_STORE_URI": tracking_uri(), "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with subprocess.Popen(command, env=os.environ | variables, stdout=sys.stderr) as server:
        signal.signal(signal.SIGTERM, lambda *_: server.terminate())  # or `kill` would leave the server running
        try:
            while not _listens(port):
                if server.poll() is not None:
                    raise GecflowError("MLflow's server did not start; its own message is above")
                time.sleep(0.2)
            yield server
        finally:
            server.terminate()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0
