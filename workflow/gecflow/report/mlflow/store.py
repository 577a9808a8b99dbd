"""Reaching MLflow: this folder's database, or what MLFLOW_TRACKING_URI names."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gecflow.errors import GecflowError
from gecflow.results.layout import MLFLOW_DATABASE

LOCAL_URI = f"sqlite:///{MLFLOW_DATABASE}"


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or LOCAL_URI


@contextmanager
def mlflow_client(purpose: str, advice: str = "") -> Iterator[Any]:
    """A failure inside the block becomes "could not PURPOSE MLflow", without the address and its password."""
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")  # its default waits four minutes for a dead server
    os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "WARNING")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    from mlflow import MlflowClient
    from mlflow.exceptions import MlflowException
    from mlflow.store.db import utils as database
    from sqlalchemy.exc import SQLAlchemyError

    database.MAX_RETRY_COUNT = 3  # or it waits nearly two minutes for a dead database
    try:
        yield MlflowClient(tracking_uri())
    except (MlflowException, SQLAlchemyError, ImportError) as error:  # the last for a database without its driver
        place = MLFLOW_DATABASE if tracking_uri() == LOCAL_URI else "MLFLOW_TRACKING_URI"
        cause = re.sub(r"//[^/\s]*@", "//", str(error).splitlines()[0])[:200]
        raise GecflowError(f"could not {purpose} MLflow at {place} ({cause}). {advice}".strip()) from None
