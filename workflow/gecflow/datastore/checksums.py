"""Telling a datastore's own files from damaged or foreign ones, at a cost that does not grow with their size."""

import hashlib
import os
from collections.abc import Callable, Mapping
from pathlib import Path

from gecflow.errors import GecflowError
from gecflow.files import sha256_of

# Files that are opened together are hashed whole up to this many bytes in all, and spot-checked beyond it.
HASHED_WHOLE = 256 << 20
_SPOTS, _SPOT_BYTES = 32, 4096

# `spots` is the SHA-256 of a file's size and of evenly spaced blocks. `sha256`, if it is there, is that of all of it.
Checksum = dict[str, str]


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
