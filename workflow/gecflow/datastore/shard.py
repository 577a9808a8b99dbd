"""A shard: the keys and values of some sentence pairs, as flat little-endian files."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from hashlib import sha256
from itertools import chain
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from gecflow.batching import chunks
from gecflow.datastore import KEYS_FILE
from gecflow.datastore.formats import (
    COUNTS_FILE,
    ENDS_FILE,
    PAIRS_FILE,
    POSITIONS_FILE,
    PRUNED_FILES,
    SHARD_FILES,
    SHARD_FORMAT,
    SHARD_KIND,
    VALUES_FILE,
    WHOLE_SHARD_FORMAT,
    Checksum,
    checksum_of,
    not_as_built,
    read_shard_manifest,
)
from gecflow.errors import GecflowError
from gecflow.files import atomic_path
from gecflow.manifest import MANIFEST, make_manifest, write_manifest
from gecflow.models.forcing import forced_keys
from gecflow.models.model import Model
from gecflow.models.network.base import Sentences
from gecflow.progress import progress_bar
from gecflow.text.pair import Pair

log = logging.getLogger(__name__)

_PAIRS_PER_WINDOW = 512
_HALF_MAGNITUDE, _HALF_INFINITY = 0x7FFF, 0x7C00  # float16's bits


class Keys(Protocol):
    """All that making an index asks of a shard."""

    entries: int
    width: int

    def iter_half_keys(self, rows: int) -> Iterator[NDArray[np.float16]]: ...


class StoredPair(NamedTuple):
    pair: Pair
    places: range  # of its entries in its shard
    positions: NDArray[np.integer]  # of those among the target's subwords


class Block(NamedTuple):
    """Some pairs, the number of entries of each, and those entries' part of each file, by its name."""

    pairs: Sequence[Pair]
    sizes: Sequence[int]
    columns: Mapping[str, np.ndarray]


def write_shard(model: Model, pairs: Iterable[Pair], folder: Path, total: int | None = None) -> None:
    """Stream one entry per target token to `folder`. Memory does not grow with the number of pairs.

    `total` is that number, for the progress bar.
    """
    facts = {"too_long": 0}

    def blocks() -> Iterator[Block]:
        with progress_bar("keys", "pairs", total) as bar:
            for window in chunks(pairs, _PAIRS_PER_WINDOW):
                encoded = [(pair, *model.encode(pair)) for pair in window]
                fitting = [row for row in encoded if max(map(len, row[1:])) <= model.max_tokens]
                facts["too_long"] += len(window) - len(fitting)
                if fitting:
                    kept, sources, targets = zip(*fitting, strict=True)
                    keys, values = _finite_keys(model, sources, targets), np.fromiter(chain(*targets), "<i4")
                    yield Block(kept, list(map(len, targets)), {KEYS_FILE: keys, VALUES_FILE: values})
                bar.update(len(window))

    write_blocks(model, blocks(), folder, facts, monotonic())
    if facts["too_long"]:
        log.warning("left out %d pairs longer than the model's %d subwords", facts["too_long"], model.max_tokens)


def write_blocks(model: Model, blocks: Iterable[Block], folder: Path, facts: Mapping[str, Any], started: float) -> None:
    """`facts` go into the manifest as they stand after the last block. `started` is the time when the work began."""
    digests, ends, stored = {name: sha256() for name in SHARD_FILES}, np.zeros(2, np.int64), 0
    with atomic_path(folder, [*SHARD_FILES, *PRUNED_FILES, MANIFEST]) as scratch:
        scratch.mkdir()
        with ExitStack() as stack:
            files = {name: stack.enter_context(open(scratch / name, "wb")) for name in SHARD_FILES}
            for pairs, sizes, columns in blocks:
                lines = ["\t".join(" ".join(side.split()) for side in pair).encode() + b"\n" for pair in pairs]
                running = ends + np.cumsum([sizes, list(map(len, lines))], axis=1).T
                contents = {name: column.tobytes() for name, column in columns.items()}
                contents |= {ENDS_FILE: running.astype("<i8").tobytes(), PAIRS_FILE: b"".join(lines)}
                for name, content in contents.items():
                    if name not in files:
                        files[name], digests[name] = stack.enter_context(open(scratch / name, "wb")), sha256()
                    files[name].write(content)
                    digests[name].update(content)
                ends, stored = running[-1], stored + len(pairs)
        manifest = make_manifest(
            SHARD_KIND,
            SHARD_FORMAT if POSITIONS_FILE in files else WHOLE_SHARD_FORMAT,
            ["torch"],
            model=model.name,
            fingerprint=model.fingerprint,
            tokenizer=model.tokenizer_fingerprint,
            precision=model.precision,
            width=model.network.architecture.width,
            pairs=stored,
            entries=int(ends[0]),
            text_bytes=int(ends[1]),
            **facts,
            inputs={"pairs": digests[PAIRS_FILE].hexdigest()},
            checksums={name: checksum_of(scratch / name, digest.hexdigest()) for name, digest in digests.items()},
            seconds=round(monotonic() - started, 1),
        )
        write_manifest(scratch / MANIFEST, manifest)


def compute_keys(model: Model, sources: Sentences, targets: Sentences) -> list[NDArray[np.float16]]:
    """Each pair's keys [target tokens, width]."""
    return forced_keys(model.network, model.vocabulary.start, sources, targets)


def _finite_keys(model: Model, sources: Sentences, targets: Sentences) -> NDArray[np.float16]:
    keys = np.concatenate(compute_keys(model, sources, targets))
    if _largest_bits(keys).max() >= _HALF_INFINITY:
        raise GecflowError(
            f"{model.name}: the model's numbers are not finite, or too large for the float16 that keys are stored in; "
            "its weights are damaged, or its training diverged"
        )
    return keys


def _largest_bits(keys: NDArray[np.float16]) -> NDArray[np.uint16]:
    """Each key's largest magnitude, as bits. These order as the numbers do, and NumPy compares them far faster."""
    return (keys.view(np.uint16) & _HALF_MAGNITUDE).max(1)


class Shard:
    """Reads a shard in place. Its keys may have been deleted, so they are checked only when they are asked for."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = read_shard_manifest(folder)
        self.entries: int = self.manifest["entries"]
        self.pairs: int = self.manifest["pairs"]
        self.width: int = self.manifest["width"]
        self.is_pruned: bool = self.manifest["format"] > WHOLE_SHARD_FORMAT
        self.files_beside_keys = (VALUES_FILE, ENDS_FILE, PAIRS_FILE, *(PRUNED_FILES if self.is_pruned else ()))
        for name in self.files_beside_keys:
            self._sized(name)

    def checksums(self, *names: str) -> dict[Path, Checksum]:
        """The recorded checksums of the named files. The oldest shards have none."""
        recorded = self.manifest["checksums"]
        return {path: recorded[path.name] for path in map(self._sized, names) if path.name in recorded}

    @cached_property
    def values(self) -> NDArray[np.int32]:
        return np.memmap(self.folder / VALUES_FILE, "<i4", "r")

    @cached_property
    def counts(self) -> NDArray[np.int32]:
        """Only a pruned shard has them."""
        return np.memmap(self.folder / COUNTS_FILE, "<i4", "r")

    def iter_half_keys(self, rows: int) -> Iterator[NDArray[np.float16]]:
        """Blocks of keys, read rather than mapped, so that they leave resident memory after use."""
        path, digest = self._sized(KEYS_FILE), sha256()
        expected = self.manifest["checksums"].get(KEYS_FILE, {}).get("sha256")
        with open(path, "rb") as file:
            for _ in range(0, self.entries, rows):
                block = np.fromfile(file, "<f2", rows * self.width).reshape(-1, self.width)
                if expected:
                    digest.update(block.data)
                else:
                    self._check_plausible(block)
                yield block
        if expected and digest.hexdigest() != expected:
            raise not_as_built(path)

    def keys_at(self, places: NDArray[np.int64]) -> NDArray[np.float16]:
        """[places, width]."""
        keys = self._keys.take(places, 0)
        self._check_plausible(keys)
        return keys

    def pairs_at(self, places: NDArray[np.int64]) -> list[StoredPair]:
        """The distinct pairs that the entries at those places came from."""
        numbers = {int(np.searchsorted(self._ends[:, 0], place, side="right")) for place in places.tolist()}
        return list(map(self.stored_pair, sorted(numbers)))

    def stored_pair(self, number: int) -> StoredPair:
        if number >= self.pairs:
            raise not_as_built(self.folder / ENDS_FILE)
        first_entry, first_byte = self._ends[number - 1].tolist() if number else (0, 0)
        end_entry, end_byte = self._ends[number].tolist()
        if not (0 <= first_entry < end_entry <= self.entries and 0 <= first_byte < end_byte <= self._sizes[PAIRS_FILE]):
            raise not_as_built(self.folder / ENDS_FILE)
        with open(self.folder / PAIRS_FILE, "rb") as file:
            file.seek(first_byte)
            line = file.readline(end_byte - first_byte)
        sides = line.decode(errors="replace").removesuffix("\n").split("\t")
        if len(sides) != 2 or len(line) != end_byte - first_byte or not line.endswith(b"\n"):
            raise GecflowError(f"{self.folder}: {PAIRS_FILE} and {ENDS_FILE} disagree; build the datastore again")
        positions = self._positions[first_entry:end_entry] if self.is_pruned else np.arange(end_entry - first_entry)
        return StoredPair(Pair(*sides), range(first_entry, end_entry), positions)

    @cached_property
    def _positions(self) -> NDArray[np.int32]:
        return np.asarray(np.memmap(self.folder / POSITIONS_FILE, "<i4", "r"))

    @cached_property
    def _keys(self) -> NDArray[np.float16]:
        return np.asarray(np.memmap(self._sized(KEYS_FILE), "<f2", "r")).reshape(-1, self.width)

    @cached_property
    def _ends(self) -> NDArray[np.int64]:
        return np.asarray(np.memmap(self.folder / ENDS_FILE, "<i8", "r")).reshape(-1, 2)

    @cached_property
    def _sizes(self) -> dict[str, int]:
        return {
            KEYS_FILE: 2 * self.entries * self.width,
            **dict.fromkeys([VALUES_FILE, *PRUNED_FILES], 4 * self.entries),
            ENDS_FILE: 16 * self.pairs,
            PAIRS_FILE: self.manifest["text_bytes"],
        }

    def _sized(self, name: str) -> Path:
        """The file, provided that it has the size that the manifest implies."""
        path, expected = self.folder / name, self._sizes[name]
        if not path.is_file():
            raise GecflowError(f"{path}: missing; build the datastore again")
        if (size := path.stat().st_size) != expected:
            raise GecflowError(f"{path}: {size} bytes where {expected} belong; build the datastore again")
        return path

    def _check_plausible(self, keys: NDArray[np.float16]) -> None:
        """A key that is all zeros or not finite shows damage, as no build stores one."""
        largest = _largest_bits(keys)
        if ((largest == 0) | (largest >= _HALF_INFINITY)).any():
            raise not_as_built(self.folder / KEYS_FILE)
