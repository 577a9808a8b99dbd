"""What a datastore and a shard hold on disk. Free of torch and FAISS, so that planning a study can read them."""

import hashlib
import json
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt, ValidationError

from gecflow.datastore import KEYS_FILE
from gecflow.datastore.checksums import Checksum
from gecflow.errors import GecflowError
from gecflow.manifest import MANIFEST, read_json_object, read_manifest

STORE_KIND, STORE_FORMAT = "datastore", 1
INDEX_FILE = "index.faiss"
LISTS_FILE = "index.ivfdata"
OWN_SHARD = "shard"  # the folder in which a store keeps keys that it shares with no other

SHARD_KIND, SHARD_FORMAT = "key shard", 1
VALUES_FILE = "values.i32"
ENDS_FILE = "ends.i64"  # two numbers a pair: where its entries end, and where its line of text ends
PAIRS_FILE = "pairs.tsv"
SHARD_FILES = (KEYS_FILE, VALUES_FILE, ENDS_FILE, PAIRS_FILE)

# When, with which libraries and under which name an artifact was made.
_CIRCUMSTANCES = ("seconds", "versions", "model")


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
    # gecflow 0.1.0 wrote none of these.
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
    # gecflow 0.1.0 wrote none of these.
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
