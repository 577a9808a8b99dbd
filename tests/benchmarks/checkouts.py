"""A process for one revision of gecflow. This file must not import gecflow, which would fix the revision."""

import io
import subprocess
import sys
import tarfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path


def export(repository, revision, folder):
    """Put that revision's package under `folder`."""
    archive = subprocess.run(["git", "-C", repository, "archive", revision, "workflow"], stdout=subprocess.PIPE)
    if archive.returncode:
        sys.exit(f"git cannot read the revision {revision}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
        tar.extractall(folder, filter="data")
    return folder


@contextmanager
def process_for(checkout, task):
    """Yields `side(name, *options)`: a function from a run's number to what `works.name` measures in that process."""
    with ProcessPoolExecutor(1, get_context("spawn"), _use, (checkout / "workflow",)) as pool:

        def measure(name, options, run):
            return pool.submit(_call, name, task, run, *options).result()

        yield cache(lambda name, *options: partial(measure, name, options))


def _use(packages):
    sys.path.insert(0, str(packages))
    if not Path(import_module("gecflow").__file__).is_relative_to(packages):
        sys.exit(f"gecflow was not imported from {packages}")


def _call(name, *arguments):
    return getattr(import_module("tests.benchmarks.works"), name)(*arguments)
