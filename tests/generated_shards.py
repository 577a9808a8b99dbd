"""Shards of generated vectors, for stores larger than a tiny model would make in time."""

from types import SimpleNamespace

import numpy as np
import torch

from gecflow.manifest import MANIFEST, make_manifest, write_manifest

# All that a datastore asks of its model.
MODEL = SimpleNamespace(
    vocabulary=None, name="none", fingerprint="generated", network=SimpleNamespace(device=torch.device("cpu"))
)
_BLOCK, _CLUSTERS = 50_000, 2_000


def generated_keys(entries, width, seed):
    """Blocks of points around centres that all shards share."""
    centres, generator = np.random.default_rng(0).normal(size=(_CLUSTERS, width)), np.random.default_rng([1, seed])
    for first in range(0, entries, _BLOCK):
        count = min(_BLOCK, entries - first)
        noise = generator.standard_normal((count, width), np.float32)
        yield torch.from_numpy(centres[generator.integers(_CLUSTERS, size=count)] + 0.5 * noise).half().numpy()


def write_generated_shard(folder, entries, width, seed, with_keys=True):
    """One pair, whose target is the seed. Its values are a sparse file of zeros, but the last is the seed."""
    folder.mkdir(parents=True)
    with open(folder / "keys.f16", "wb") as file:
        file.writelines(keys.tobytes() for keys in generated_keys(entries if with_keys else 0, width, seed))
    with open(folder / "values.i32", "wb") as file:
        file.seek(4 * (entries - 1))
        file.write(np.int32(seed).tobytes())
    size = (folder / "pairs.tsv").write_bytes(f"source\t{seed}\n".encode())
    np.array([entries, size], "<i8").tofile(folder / "ends.i64")
    facts = {"model": MODEL.name, "fingerprint": MODEL.fingerprint, "width": width, "pairs": 1, "entries": entries}
    facts |= {"text_bytes": size, "inputs": {"pairs": str(seed)}, "seconds": 0}
    write_manifest(folder / MANIFEST, make_manifest("key shard", 1, **facts))
    return folder
