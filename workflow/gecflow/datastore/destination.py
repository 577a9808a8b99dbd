"""The folder that a datastore is built into. Free of torch, so that a refusal comes before a model is loaded."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gecflow.datastore.formats import (
    INDEX_FILE,
    LISTS_FILE,
    OWN_SHARD,
    SHARD_FILES,
    STORE_FORMAT,
    STORE_KIND,
    read_shard_manifest,
)
from gecflow.errors import GecflowError
from gecflow.files import atomic_path, sole_writer
from gecflow.manifest import MANIFEST, read_manifest

_INDEX_FILES = (INDEX_FILE, LISTS_FILE)
_OWN_SHARD_FILES = tuple(f"{OWN_SHARD}/{name}" for name in (*SHARD_FILES, MANIFEST))


def check_destination(out: Path) -> None:
    """Raise what a build into `out` would raise at its start."""
    _check_replaceable(out)
    with sole_writer(out):
        pass


@contextmanager
def new_store(out: Path, *, with_own_shard: bool) -> Iterator[Path]:
    """Yield an empty folder whose files become the store `out`. Of an older store there, only its own files go."""
    _check_replaceable(out)
    # The manifest is last, so that a store caught halfway does not match it and is refused.
    own = [*(_OWN_SHARD_FILES if with_own_shard else ()), *_INDEX_FILES, MANIFEST]
    with sole_writer(out), atomic_path(out, own) as folder:
        folder.mkdir()
        yield folder


def _check_replaceable(out: Path) -> None:
    if not out.name or out.name == "..":
        raise GecflowError(f"{out}: give the datastore a folder with a name of its own")
    if out.exists() and not (out.is_dir() and _holds_a_store(out)):
        raise GecflowError(f"{out}: exists and is not a datastore; choose another place, or remove it")


def _holds_a_store(folder: Path) -> bool:
    """Or what is left of one: Snakemake removes the manifest before it builds again, and a manifest can be damaged."""
    with suppress(GecflowError):
        return bool(read_manifest(folder / MANIFEST, STORE_KIND, STORE_FORMAT))
    with suppress(GecflowError):
        return bool(read_shard_manifest(folder / OWN_SHARD))
    return {path.name for path in folder.iterdir()} <= set(_INDEX_FILES)
