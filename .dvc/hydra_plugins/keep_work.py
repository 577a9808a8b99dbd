"""Keeps `dvc exp run` from deleting a study's artifacts. .dvc/config has DVC load this before each experiment.

Unlike `dvc repro`, `dvc exp run` starts with a forced checkout, even of outputs that persist. That deletes whatever
dvc.lock does not list: all that Snakemake made when run by hand or before a kill, and the study that ran before.
DVC has no option against it, so this skips the checkout in the workspace. Snakemake then redoes what is out of date.
"""

import inspect
from importlib import import_module
from pathlib import Path

from dvc.exceptions import DvcException

WORKSPACE = Path(__file__).resolve().parents[2]

try:
    module = import_module("dvc.repo.checkout")
    caller = inspect.getsource(import_module("dvc.repo.experiments.executor.base").BaseExecutor.reproduce)
except (ImportError, AttributeError):  # DVC would only warn of an ImportError, and go on to delete
    caller = ""
if "from dvc.repo.checkout import checkout" not in caller:
    raise DvcException("with this DVC, `dvc exp run` could delete artifacts; edit params.yaml and use `dvc repro`")
checkout = module.checkout


def checkout_elsewhere(repo, **options):
    """`dvc exp run --temp` works in a copy, which needs its checkout."""
    return None if Path(repo.root_dir).resolve() == WORKSPACE else checkout(repo, **options)


module.checkout = checkout_elsewhere
