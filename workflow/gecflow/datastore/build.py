"""Making a datastore: a manifest that lists shards, and an index over them if they are large."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from time import monotonic

from gecflow.corpora.pair import Pair
from gecflow.datastore.index_options import IndexOptions
from gecflow.datastore.shard import Shard, write_shard
from gecflow.datastore.store import INDEX_FILE, STORE_FORMAT, STORE_KIND
from gecflow.errors import GecflowError
from gecflow.files import atomic_path
from gecflow.manifest import MANIFEST, make_manifest, read_manifest, write_manifest
from gecflow.models.model import Model


def build_datastore(
    model: Model, pairs: Iterable[Pair], out: Path, options: IndexOptions | None = None, seed: int = 0
) -> None:
    """Build a store that holds its own keys, and so can be moved or copied as one folder."""
    _check_replaceable(out)
    with atomic_path(out) as folder:
        write_shard(model, pairs, folder / "shard")
        _write_store([Shard(folder / "shard")], folder, out, options or IndexOptions(), seed)


def join_shards(shards: Sequence[Path], out: Path, options: IndexOptions | None = None, seed: int = 0) -> None:
    """Make a store of shards that stay where they are, so that several stores can share them."""
    # Snakemake removes the manifest, its output, before it builds a store again.
    _check_replaceable(out, leftovers=[INDEX_FILE])
    with atomic_path(out) as folder:
        folder.mkdir()
        _write_store([Shard(shard) for shard in shards], folder, out, options or IndexOptions(), seed)


def _check_replaceable(out: Path, leftovers: Sequence[str] = ()) -> None:
    if not out.name or out.name == "..":
        raise GecflowError(f"{out}: give the datastore a folder with a name of its own")
    if out.exists() and not (out.is_dir() and {path.name for path in out.iterdir()} <= set(leftovers)):
        try:
            read_manifest(out / MANIFEST, STORE_KIND, STORE_FORMAT)
        except GecflowError:
            raise GecflowError(f"{out}: exists and is not a datastore; choose another place, or remove it") from None


def _write_store(shards: Sequence[Shard], folder: Path, out: Path, options: IndexOptions, seed: int) -> None:
    started = monotonic()
    shards = [shard for shard in shards if shard.entries]
    if not shards:
        raise GecflowError(f"{out}: there are no sentence pairs to store")
    first = shards[0].manifest
    for shard in shards:
        if shard.manifest["fingerprint"] != first["fingerprint"]:
            raise GecflowError(f"{shard.folder}: made by another model than {shards[0].folder}")
    entries = sum(shard.entries for shard in shards)
    if factory := options.factory(entries, first["width"]):
        from gecflow.datastore.quantised import write_index

        write_index(shards, factory, folder / INDEX_FILE, seed)
    key_bytes = (folder / INDEX_FILE).stat().st_size if factory else 2 * entries * first["width"]
    manifest = make_manifest(
        STORE_KIND,
        STORE_FORMAT,
        model=first["model"],
        fingerprint=first["fingerprint"],
        pairs=sum(shard.pairs for shard in shards),
        entries=entries,
        bytes=key_bytes + 4 * entries,
        index=factory or "exact",
        nprobe=options.nprobe,
        seed=seed,
        shards=[
            {"path": Path(os.path.relpath(shard.folder, folder)).as_posix(), "pairs": shard.manifest["inputs"]["pairs"]}
            for shard in shards
        ],
        seconds=round(monotonic() - started + sum(shard.manifest["seconds"] for shard in shards), 1),
    )
    write_manifest(folder / MANIFEST, manifest)
