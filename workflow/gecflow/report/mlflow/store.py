"""Reaching MLflow's store: this folder's own database, or what MLFLOW_TRACKING_URI names.

Planning a study imports this module, so MLflow is imported only where it is used.
"""

import os
import re
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from filelock import FileLock

from gecflow.errors import GecflowError
from gecflow.files import atomic_path
from gecflow.hashes import digest
from gecflow.results.layout import MLFLOW_DATABASE

LOCAL_URI = f"sqlite:///{MLFLOW_DATABASE}"
# Where MLflow keeps the runs' files, unless a server takes them.
RUN_FILES = Path("mlruns")
# Every run of gecflow's has this tag, with a hash of the run's content. It says UNFINISHED until all of that content
# is logged, so that a run that was cut short is replaced.
DIGEST_TAG, UNFINISHED = "gecflow.digest", "unfinished"
# Documented settings of MLflow and of PostgreSQL's driver. A user's own values win.
_SETTINGS = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",  # by default it waits four minutes for a dead server
    "MLFLOW_LOGGING_LEVEL": "WARNING",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "PGCONNECT_TIMEOUT": "10",
}
# SQLite's file format leaves these bytes of its header, `user_version`, to the program that makes a database.
_USER_VERSION = slice(60, 64)


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or LOCAL_URI


def is_own_store() -> bool:
    """Any other store may be read and written by other people."""
    return tracking_uri() == LOCAL_URI


def is_server() -> bool:
    """A tracking server has a web interface and takes the runs' files. A bare database does neither."""
    return tracking_uri().startswith(("http:", "https:"))


def without_login(text: str) -> str:
    """Take the user and the password out of an address, or out of a message that quotes one."""
    return re.sub(r"(?<=//)[^/\s]*@|\bpassword=[^&\s]*", "", text)


def store_identity() -> str | None:
    """A hash that changes with the store and with this folder's place. None until the folder's own database is made."""
    if is_own_store() and not MLFLOW_DATABASE.exists():
        return None
    return digest([without_login(tracking_uri()), Path.cwd(), _serial_number() if is_own_store() else None])


@contextmanager
def mlflow_client(purpose: str, advice: str = "") -> Iterator[Any]:
    """A failure inside the block becomes "could not PURPOSE MLflow", without the address and its password."""
    os.environ.update(_SETTINGS | dict(os.environ), MLFLOW_DISABLE_TELEMETRY="true")
    from mlflow import MlflowClient
    from mlflow.exceptions import MlflowException
    from sqlalchemy.exc import SQLAlchemyError

    try:
        # Two studies of this folder may finish at once.
        with FileLock(f".{MLFLOW_DATABASE}.lock") if is_own_store() else nullcontext():
            if is_own_store():
                _make_own_database()
            _try_database()
            yield MlflowClient(tracking_uri())
    # A database whose driver is not installed gives the ImportError.
    except (MlflowException, SQLAlchemyError, sqlite3.Error, ImportError) as error:
        place = MLFLOW_DATABASE if is_own_store() else "MLFLOW_TRACKING_URI"
        cause = without_login(str(error).splitlines()[0])[:200]
        raise GecflowError(f"could not {purpose} MLflow at {place} ({cause}). {advice}".strip()) from None


def _make_own_database() -> None:
    """MLflow makes its tables one by one and cannot open a half-made database, so it is made under another name."""
    from mlflow import MlflowClient

    if not MLFLOW_DATABASE.exists():
        with atomic_path(MLFLOW_DATABASE) as scratch:
            MlflowClient(f"sqlite:///{scratch}").search_experiments()
    if not _serial_number():
        with closing(sqlite3.connect(MLFLOW_DATABASE)) as database:
            database.execute(f"PRAGMA user_version = {1 + secrets.randbelow(2**31 - 1)}")


def _serial_number() -> int:
    """A random number that tells the folder's database from one that was deleted before it."""
    with open(MLFLOW_DATABASE, "rb") as file:
        return int.from_bytes(file.read(_USER_VERSION.stop)[_USER_VERSION])


def _try_database() -> None:
    """Connect once, since MLflow would keep trying a dead database for nearly two minutes."""
    from sqlalchemy import NullPool, create_engine

    if tracking_uri().startswith(("sqlite", "postgresql")):
        engine = create_engine(tracking_uri(), poolclass=NullPool)
        if engine.name == "sqlite" and engine.url.database:
            Path(engine.url.database).parent.mkdir(parents=True, exist_ok=True)  # as MLflow would
        engine.connect().close()
