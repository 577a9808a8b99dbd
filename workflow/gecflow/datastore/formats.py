"""What a datastore and a shard hold on disk, and how their files are told from damaged or foreign ones.

This module imports neither torch nor FAISS, so that planning a study can use it.
"""

import hashlib
import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt, ValidationError

from gecflow.datastore import KEYS_FILE
from gecflow.errors import GecflowError
from gecflow.files import sha256_of
from gecflow.manifest import MANIFEST, read_json_object, read_manifest

STORE_KIND, STORE_FORMAT = "datastore", 1
INDEX_FILE = "index.faiss"
LISTS_FILE = "index.ivfdata"
OWN_SHARD = "shard"  # the folder in which a store keeps keys that it shares with no other

# Format 2 is for pruned shards alone, which an earlier gecflow would misread.
SHARD_KIND, WHOLE_SHARD_FORMAT, SHARD_FORMAT = "key shard", 1, 2
VALUES_FILE = "values.i32"
ENDS_FILE = "ends.i64"  # two numbers a pair: where its entries end, and where its line of text ends
PAIRS_FILE = "pairs.tsv"
SHARD_FILES = (KEYS_FILE, VALUES_FILE, ENDS_FILE, PAIRS_FILE)
# A pruned shard also has each entry's position in its target, and the number of entries that it votes for.
POSITIONS_FILE, COUNTS_FILE = "positions.i32", "counts.i32"
PRUNED_FILES = (POSITIONS_FILE, COUNTS_FILE)

# When, with which libraries and under which name an artifact was made.
_CIRCUMSTANCES = ("seconds", "versions", "model")

# Files that are opened together are hashed whole up to this many bytes in all, and spot-checked beyond it.
HASHED_WHOLE = 256 << 20
_SPOTS, _SPOT_BYTES = 32, 4096

# `spots` is the SHA-256 of a file's size and of evenly spaced blocks. `sha256`, if it is there, is that of all of it.
Checksum = dict[str, str]


class _ShardInputs(BaseModel):
    pairs: str


class _ShardManifest(BaseModel):
    model: str
    fingerprint: str
    width: PositiveInt
    pairs: NonNegativeInt
    entries: NonNegativeInt
    text_bytes: NonNegativeInt
    inputs: _ShardInputs
    seconds: float
    # The oldest stores have none of these.
    tokenizer: str = ""
    precision: str = ""
    checksums: dict[str, Checksum] = {}


class _ListedShard(BaseModel):
    path: str
    pairs: str


class _StoreManifest(BaseModel):
    model: str
    fingerprint: str
    entries: PositiveInt
    index: str
    on_disk: bool
    nprobe: PositiveInt
    shards: Annotated[list[_ListedShard], Field(min_length=1)]
    # The oldest stores have none of these.
    precision: str = ""
    rerank: NonNegativeInt = 0
    checksums: dict[str, Checksum] = {}


def read_store_manifest(folder: Path) -> dict[str, Any]:
    return _read_checked(folder / MANIFEST, STORE_KIND, STORE_FORMAT, _StoreManifest)


def read_shard_manifest(folder: Path) -> dict[str, Any]:
    return _read_checked(folder / MANIFEST, SHARD_KIND, SHARD_FORMAT, _ShardManifest)


def content_digest(folder: Path) -> str:
    """Identifies what a store or a shard holds, from its manifest alone. An equal rebuild has the same digest."""
    content = {key: value for key, value in read_json_object(folder / MANIFEST).items() if key not in _CIRCUMSTANCES}
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _read_checked(path: Path, kind: str, format_version: int, schema: type[BaseModel]) -> dict[str, Any]:
    """The manifest, with defaults for the keys that it may lack."""
    manifest = read_manifest(path, kind, format_version)
    try:
        return manifest | schema.model_validate(manifest, strict=True).model_dump()
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"]))
        raise GecflowError(f"{path}: damaged (`{key}`: {fault['msg']}); build the datastore again") from None


def checksum_of(path: Path, sha256: str | None = None) -> Checksum:
    """Give `sha256` if it is known. A large file is not read again for it."""
    if sha256 is None and path.stat().st_size <= HASHED_WHOLE:
        sha256 = sha256_of(path)
    return {"spots": _spots(path)} | ({"sha256": sha256} if sha256 else {})


def not_as_built(path: Path) -> GecflowError:
    return GecflowError(f"{path}: damaged, or from another datastore; build the datastore again")


def check_files(
    checksums: Mapping[Path, Checksum],
    *,
    always_whole: bool = False,
    error: Callable[[Path], GecflowError] = not_as_built,
) -> None:
    """Raise `error` for a file that differs. Large files are only spot-checked, so that opening a store stays quick."""
    is_cheap = always_whole or sum(path.stat().st_size for path in checksums) <= HASHED_WHOLE
    for path, checksum in checksums.items():
        name, hash_of = ("sha256", sha256_of) if is_cheap and "sha256" in checksum else ("spots", _spots)
        if hash_of(path) != checksum.get(name):
            raise error(path)


def _spots(path: Path) -> str:
    size = path.stat().st_size
    digest, last = hashlib.sha256(str(size).encode()), max(0, size - _SPOT_BYTES)
    with open(path, "rb") as file:
        for spot in range(_SPOTS):
            digest.update(os.pread(file.fileno(), _SPOT_BYTES, last * spot // (_SPOTS - 1)))
    return digest.hexdigest()
