"""Real servers on loopback, each with all its state in one folder."""

import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

USER, PASSWORD = "tester", "not-a-secret"
# With these, no client looks for the machine's own credentials or asks a cloud's metadata service.
ISOLATED = {
    "AWS_ACCESS_KEY_ID": USER,
    "AWS_SECRET_ACCESS_KEY": PASSWORD,
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": f"{os.devnull}/absent",
    "AWS_SHARED_CREDENTIALS_FILE": f"{os.devnull}/absent",
    "NO_PROXY": "127.0.0.1",
    "no_proxy": "127.0.0.1",
}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(is_ready, seconds=90):
    deadline = time.monotonic() + seconds
    while not is_ready():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True


@contextmanager
def running(command, log, ready, **options):
    with open(log, "w") as output, subprocess.Popen(command, stdout=output, stderr=output, **options) as server:
        try:
            assert wait_until(lambda: server.poll() is not None or ready()) and server.poll() is None, log.read_text()
            yield
        finally:
            server.send_signal(signal.SIGINT)  # at SIGTERM, PostgreSQL would wait for its clients


@contextmanager
def file_server(protocol, folder):
    """Serves `folder`/files, which holds `bucket`, over "s3" or "sftp". Yields the port."""
    if not shutil.which("rclone"):
        pytest.skip("rclone is not installed")
    (folder / "files/bucket").mkdir(parents=True)
    port = free_port()
    login = [f"--auth-key={USER},{PASSWORD}"] if protocol == "s3" else [f"--user={USER}", f"--pass={PASSWORD}"]
    command = ["rclone", "serve", protocol, folder / "files", f"--addr=127.0.0.1:{port}", *login]
    with running(command, folder / "log", lambda: listens(port), env={"PATH": os.environ["PATH"], "HOME": str(folder)}):
        yield port


@contextmanager
def postgresql():
    """Yields the address of an empty database."""
    found = [*filter(None, [shutil.which("initdb")]), *Path("/usr/lib/postgresql").glob("*/bin/initdb")]
    if not found:
        pytest.skip("PostgreSQL is not installed")
    programs, port = Path(found[0]).resolve().parent, free_port()
    with TemporaryDirectory() as name:
        folder, options = Path(name), {"cwd": name}
        if os.geteuid() == 0:  # which PostgreSQL refuses to be
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        initdb = [programs / "initdb", "data", f"--username={USER}", "--auth=trust", "--no-sync", "--encoding=UTF8"]
        subprocess.run(initdb, check=True, capture_output=True, **options)
        command = [programs / "postgres", "-D", "data", "-F", "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        is_ready = [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]
        with running(command, folder / "log", lambda: subprocess.run(is_ready).returncode == 0, **options):
            yield f"postgresql://{USER}:{PASSWORD}@127.0.0.1:{port}/postgres"
