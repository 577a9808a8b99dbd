"""Making a datastore: a manifest that lists shards, and an index over them if they are large."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

from gecflow.datastore import KEYS_FILE
from gecflow.datastore.destination import check_destination, new_store
from gecflow.datastore.formats import (
    INDEX_FILE,
    LISTS_FILE,
    OWN_SHARD,
    STORE_FORMAT,
    STORE_KIND,
    checksum_of,
    content_digest,
)
from gecflow.datastore.index_options import IndexOptions
from gecflow.datastore.shard import Shard, write_shard
from gecflow.errors import GecflowError
from gecflow.files import atomic_path, sha256_of
from gecflow.manifest import MANIFEST, make_manifest, write_manifest
from gecflow.models.model import Model
from gecflow.text.pair import Pair


@dataclass(frozen=True)
class Parts:
    """The work that other jobs did for a store on disk: its trained index, and a part for each shard."""

    trained: Path
    files: Sequence[Path]


def build_datastore(
    model: Model, pairs: Iterable[Pair], out: str | Path, options: IndexOptions | None = None, seed: int = 0
) -> None:
    """Build a store that holds its own shard, and so can be moved or copied as one folder."""
    write, device = partial(write_shard, model, pairs), str(model.network.device)
    check_destination(Path(out))
    build_around_shard(write, Path(out), options or IndexOptions(), seed, device)


def build_around_shard(write: Callable[[Path], None], out: Path, options: IndexOptions, seed: int, device: str) -> None:
    """`write` is given the folder for the store's own shard."""
    with new_store(out, with_own_shard=True) as folder:
        write(folder / OWN_SHARD)
        index = _write_store([Shard(folder / OWN_SHARD)], folder, out, options, seed, device)
        if index != "exact" and not options.keep_keys:
            (folder / OWN_SHARD / KEYS_FILE).unlink()


def join_shards(
    shards: Sequence[Path],
    out: Path,
    options: IndexOptions | None = None,
    seed: int = 0,
    device: str = "cpu",
    parts: Parts | None = None,
) -> None:
    """Make a store in a folder that a study owns. The shards stay where they are, so that stores can share them."""
    with new_store(out, with_own_shard=False) as folder:
        _write_store(list(map(Shard, shards)), folder, out, options or IndexOptions(), seed, device, parts)


def write_trained_index(shards: Sequence[Shard], out: Path, options: IndexOptions, seed: int, device: str) -> None:
    """The empty index that every part of a store on disk starts from."""
    from gecflow.datastore.indexing import save_index, train_index

    factory = _factory(shards, options, out)
    with atomic_path(out) as scratch:
        save_index(train_index(shards[: options.training_shards], str(factory), seed, device), scratch)


def _factory(shards: Sequence[Shard], options: IndexOptions, out: Path) -> str | None:
    training = sum(shard.entries for shard in shards[: options.training_shards])
    factory = options.factory(training, shards[0].width)
    if options.on_disk and not factory:
        raise GecflowError(f"{out}: {training} keys are too few to train an index; leave out `on_disk`")
    return factory


def _write_store(
    shards: Sequence[Shard],
    folder: Path,
    out: Path,
    options: IndexOptions,
    seed: int,
    device: str,
    parts: Parts | None = None,
) -> str:
    started, entries = monotonic(), sum(shard.entries for shard in shards)
    if not entries:
        raise GecflowError(f"{out}: there are no sentence pairs to store")
    first = shards[0].manifest
    for shard in shards:
        if shard.manifest["fingerprint"] != first["fingerprint"]:
            raise GecflowError(f"{shard.folder}: made by another model than {shards[0].folder}")
    if len({shard.manifest["tokenizer"] for shard in shards} - {""}) > 1:
        raise GecflowError(f"{out}: its shards were made with different tokenizers")
    checksums = {}
    if factory := _factory(shards, options, out):
        _write_index(shards, factory, folder / INDEX_FILE, options, seed, device, parts)
        checksums[INDEX_FILE] = checksum_of(folder / INDEX_FILE, sha256_of(folder / INDEX_FILE))
        if options.on_disk:
            checksums[LISTS_FILE] = checksum_of(folder / LISTS_FILE)
    key_bytes = sum(path.stat().st_size for path in folder.glob("index.*")) or 2 * entries * first["width"]
    manifest = make_manifest(
        STORE_KIND,
        STORE_FORMAT,
        model=first["model"],
        fingerprint=first["fingerprint"],
        precision=" and ".join(sorted({shard.manifest["precision"] for shard in shards} - {""})),
        pairs=sum(shard.pairs for shard in shards),
        entries=entries,
        bytes=key_bytes + 4 * entries,
        index=factory or "exact",
        on_disk=options.on_disk,
        nprobe=options.nprobe,
        rerank=options.rerank if factory else 0,
        seed=seed,
        shards=[
            {"path": _way_to(shard.folder, folder), "pairs": shard.manifest["inputs"]["pairs"]} for shard in shards
        ],
        shard_digests=[content_digest(shard.folder) for shard in shards],
        checksums=checksums,
        seconds=round(monotonic() - started + sum(shard.manifest["seconds"] for shard in shards), 1),
    )
    write_manifest(folder / MANIFEST, manifest)
    return manifest["index"]


def _way_to(shard: Path, store: Path) -> str:
    """A relative path, so that the two can move together. Links are resolved only if `..` would otherwise go astray."""
    way = os.path.relpath(shard, store)
    if (store / way).resolve() != shard.resolve():
        way = os.path.relpath(shard.resolve(), store.resolve())
    return Path(way).as_posix()


def _write_index(
    shards: Sequence[Shard],
    factory: str,
    path: Path,
    options: IndexOptions,
    seed: int,
    device: str,
    parts: Parts | None,
) -> None:
    from gecflow.datastore.indexing import save_index, train_index, with_keys
    from gecflow.datastore.on_disk import merge_parts, write_part

    if not options.on_disk:
        save_index(with_keys(train_index(shards, factory, seed, device), shards, 0, device), path)
        return
    with TemporaryDirectory(dir=path.parent) as scratch:
        if parts is None:
            parts = Parts(Path(scratch, "trained"), [Path(scratch, str(number)) for number in range(len(shards))])
            write_trained_index(shards, parts.trained, options, seed, device)
            for number, (shard, file) in enumerate(zip(shards, parts.files, strict=True)):
                write_part(parts.trained, shard, number, file, device)
        merge_parts(parts.trained, parts.files, path)
