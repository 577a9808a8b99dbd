"""A shard: the keys and values of some sentence pairs, as flat little-endian files."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from hashlib import sha256
from itertools import chain
from pathlib import Path
from time import monotonic

import numpy as np
import torch
from numpy.typing import NDArray

from gecflow.batching import batches_by_length, chunks
from gecflow.corpora.pair import Pair
from gecflow.datastore import KEYS_FILE
from gecflow.errors import GecflowError
from gecflow.files import atomic_path
from gecflow.manifest import MANIFEST, make_manifest, read_manifest, write_manifest
from gecflow.models.model import Model
from gecflow.progress import progress_bar

log = logging.getLogger(__name__)

SHARD_FORMAT = 1
_KIND = "key shard"
_PAIRS_PER_WINDOW = 512
_TOKENS_PER_BATCH = {"cpu": 1024, "cuda": 32768}
# `ends.i64` holds two numbers a pair: where its entries end, and where its line of `pairs.tsv` ends.
_FILES = (KEYS_FILE, "values.i32", "ends.i64", "pairs.tsv")


def write_shard(model: Model, pairs: Iterable[Pair], folder: Path) -> None:
    """Stream one entry per target token to `folder`. Memory does not grow with the number of pairs."""
    started, digest = monotonic(), sha256()
    ends, stored, too_long = np.zeros(2, np.int64), 0, 0
    with atomic_path(folder) as scratch, ExitStack() as stack, progress_bar("keys", "pairs") as bar:
        scratch.mkdir()
        keys_file, values_file, ends_file, pairs_file = (stack.enter_context(open(scratch / n, "wb")) for n in _FILES)
        for window in chunks(pairs, _PAIRS_PER_WINDOW):
            encoded = [
                (pair, model.vocabulary.encode_source(pair.source), model.vocabulary.encode_target(pair.target))
                for pair in window
            ]
            fitting = [row for row in encoded if max(len(row[1]), len(row[2])) <= model.max_tokens]
            too_long += len(window) - len(fitting)
            if fitting:
                kept, sources, targets = zip(*fitting, strict=True)
                lines = ["\t".join(" ".join(side.split()) for side in pair).encode() + b"\n" for pair in kept]
                running = ends + np.cumsum([list(map(len, targets)), list(map(len, lines))], axis=1).T
                keys_file.writelines(keys.tobytes() for keys in compute_keys(model, sources, targets))
                values_file.write(np.fromiter(chain.from_iterable(targets), "<i4").tobytes())
                ends_file.write(running.astype("<i8").tobytes())
                pairs_file.writelines(lines)
                digest.update(b"".join(lines))
                ends, stored = running[-1], stored + len(kept)
            bar.update(len(window))
        manifest = make_manifest(
            _KIND,
            SHARD_FORMAT,
            ["torch"],
            model=model.name,
            fingerprint=model.fingerprint,
            width=model.network.architecture.width,
            pairs=stored,
            entries=int(ends[0]),
            text_bytes=int(ends[1]),
            too_long=too_long,
            inputs={"pairs": digest.hexdigest()},
            seconds=round(monotonic() - started, 1),
        )
        write_manifest(scratch / MANIFEST, manifest)
    if too_long:
        log.warning("left out %d pairs longer than the model's %d subwords", too_long, model.max_tokens)


@torch.inference_mode()
def compute_keys(
    model: Model, sources: Sequence[Sequence[int]], targets: Sequence[Sequence[int]]
) -> list[NDArray[np.float16]]:
    """Each pair's keys [target tokens, width]."""
    start = model.vocabulary.start
    lengths = [max(len(source), len(target)) for source, target in zip(sources, targets, strict=True)]
    keys: dict[int, NDArray[np.float16]] = {}
    for batch in batches_by_length(lengths, _TOKENS_PER_BATCH[model.network.device.type]):
        inputs = [[*start, *targets[index][:-1]] for index in batch]
        packed = model.network.teacher_forced_keys([sources[index] for index in batch], inputs).half().cpu()
        for index, rows in zip(batch, packed.split(list(map(len, inputs))), strict=True):
            keys[index] = rows[len(start) - 1 :].numpy()
    return [keys[index] for index in range(len(sources))]


class Shard:
    """Reads a shard in place."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = read_manifest(folder / MANIFEST, _KIND, SHARD_FORMAT)
        self.entries: int = self.manifest["entries"]
        self.pairs: int = self.manifest["pairs"]
        self.width: int = self.manifest["width"]
        self._check_size("values.i32", 4 * self.entries)
        self._check_size("ends.i64", 16 * self.pairs)
        self._check_size("pairs.tsv", self.manifest["text_bytes"])

    @cached_property
    def values(self) -> NDArray[np.int32]:
        return np.memmap(self.folder / "values.i32", "<i4", "r")

    def iter_keys(self, rows: int) -> Iterator[NDArray[np.float32]]:
        """Blocks of keys, read rather than mapped, so that they leave resident memory after use."""
        self._check_size(KEYS_FILE, 2 * self.entries * self.width)
        with open(self.folder / KEYS_FILE, "rb") as file:
            for _ in range(0, self.entries, rows):
                halves = np.fromfile(file, "<f2", rows * self.width).reshape(-1, self.width)
                yield torch.from_numpy(halves).float().numpy()

    def locate(self, entry: int) -> tuple[Pair, int]:
        """The pair that an entry came from, and its position among the target's subwords."""
        number = int(np.searchsorted(self._ends[:, 0], entry, side="right"))
        first_entry, first_byte = self._ends[number - 1] if number else (0, 0)
        with open(self.folder / "pairs.tsv", "rb") as file:
            file.seek(first_byte)
            return Pair(*file.readline().decode().removesuffix("\n").split("\t")), int(entry - first_entry)

    @cached_property
    def _ends(self) -> NDArray[np.int64]:
        return np.memmap(self.folder / "ends.i64", "<i8", "r").reshape(-1, 2)

    def _check_size(self, name: str, expected: int) -> None:
        if (size := (self.folder / name).stat().st_size) != expected:
            raise GecflowError(f"{self.folder / name}: {size} bytes where {expected} belong; build the datastore again")
