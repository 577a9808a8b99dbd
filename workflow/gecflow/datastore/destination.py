"""The folder that a datastore is built into. Free of torch, so that a refusal comes before a model is loaded."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gecflow.datastore.formats import (
    INDEX_FILE,
    LISTS_FILE,
    OWN_SHARD,
    PRUNED_FILES,
    SHARD_FILES,
    read_shard_manifest,
    read_store_manifest,
)
from gecflow.errors import GecflowError
from gecflow.files import atomic_path, sole_writer
from gecflow.manifest import MANIFEST

_INDEX_FILES = (INDEX_FILE, LISTS_FILE)
_OWN_SHARD_FILES = tuple(f"{OWN_SHARD}/{name}" for name in (*SHARD_FILES, *PRUNED_FILES, MANIFEST))
_ALL_FILES = (*_OWN_SHARD_FILES, *_INDEX_FILES, MANIFEST)


def check_destination(out: Path) -> None:
    """Refuse a folder in which a build would replace or remove a file that no build made."""
    if not out.name or out.name == "..":
        raise GecflowError(f"{out}: give the datastore a folder with a name of its own")
    ours = _files_of_store(out) if out.is_dir() else set()
    if out.exists() and not ours and (not out.is_dir() or any(out.iterdir())):
        raise GecflowError(f"{out}: exists and is not a datastore; choose another place, or remove it")
    for name in _ALL_FILES:
        if name not in ours and (out / name).exists():
            raise GecflowError(f"{out / name}: not part of the datastore in that folder; move it, or build elsewhere")
    with sole_writer(out):  # this raises if another build is running
        pass


@contextmanager
def new_store(out: Path, *, with_own_shard: bool) -> Iterator[Path]:
    """Yield an empty folder whose files become the store `out`. Of an older store there, only its own files go."""
    # The manifest is last, so that a store caught halfway does not match it and is refused.
    own = _ALL_FILES if with_own_shard else (*_INDEX_FILES, MANIFEST)
    with sole_writer(out), atomic_path(out, own) as folder:
        folder.mkdir()
        yield folder


def _files_of_store(folder: Path) -> set[str]:
    """The files that an earlier build made there, going by its manifest."""
    try:
        manifest = read_store_manifest(folder)
    except GecflowError:
        return set(_ALL_FILES) if _has_own_shard(folder) else set()  # a store with a damaged manifest is still ours
    files = {MANIFEST}
    if any(shard["path"] == OWN_SHARD for shard in manifest["shards"]):
        files.update(_OWN_SHARD_FILES)
    if manifest["index"] != "exact":
        files.update(_INDEX_FILES if manifest["on_disk"] else [INDEX_FILE])
    return files


def _has_own_shard(folder: Path) -> bool:
    try:
        read_shard_manifest(folder / OWN_SHARD)
    except GecflowError:
        return False
    return True
