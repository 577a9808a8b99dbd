"""A small build and search on a device, against the CPU's answer, for `gecflow doctor`."""

from collections.abc import Iterator

import faiss
import numpy as np
import torch
from numpy.typing import NDArray

from gecflow.datastore.exact import ExactIndex
from gecflow.datastore.gpu import gpu_for
from gecflow.datastore.indexing import train_index, with_keys
from gecflow.errors import GecflowError
from gecflow.models.devices import resolve_device

_FACTORY = "IVF16,PQ64np"  # as many subspaces as a real store's, since those strain a GPU's shared memory
_LISTS_READ, _QUERIES, _NEIGHBOURS = 16, 128, 16
# Shares of the neighbours. A GPU's lookup tables are in half precision, which reorders near ties.
_LEAST_AGREEMENT, _LEAST_RECALL = 0.95, 0.7


class _RandomKeys:
    entries, width = 1024, 128

    def iter_half_keys(self, rows: int) -> Iterator[NDArray[np.float16]]:
        yield np.random.default_rng(0).normal(size=(self.entries, self.width)).astype(np.float16)


def try_device(device: str) -> str:
    """What was seen to work, as one line. A wrong answer is a GecflowError."""
    place, gpu, keys = resolve_device(device), gpu_for(device), [_RandomKeys()]
    queries = torch.randn(_QUERIES, _RandomKeys.width, generator=torch.Generator().manual_seed(1))
    truth = torch.cdist(queries, torch.from_numpy(next(keys[0].iter_half_keys(0))).float())
    nearest = truth.topk(_NEIGHBOURS, largest=False).indices.numpy()
    exact = ExactIndex(keys, place).search(queries.to(place), _NEIGHBOURS).entries

    trained = train_index(keys, _FACTORY, 0, device)
    trained.nprobe = _LISTS_READ
    on_cpu, on_device = (with_keys(faiss.clone_index(trained), keys, 0, where) for where in ("cpu", device))
    _, expected = on_cpu.search(queries.numpy(), _NEIGHBOURS)
    _, found = (gpu.copy_of(on_device) if gpu else on_device).search(queries.numpy(), _NEIGHBOURS)

    for what, share, least in (
        ("exact search finds {:.0%} of the true neighbours", _shared(exact, nearest), _LEAST_AGREEMENT),
        ("IVF-PQ finds {:.0%} of the true neighbours", _shared(found, nearest), _LEAST_RECALL),
        ("IVF-PQ finds {:.0%} of the neighbours that it finds on the CPU", _shared(found, expected), _LEAST_AGREEMENT),
    ):
        if share < least:
            raise GecflowError(f"on {device}, {what.format(share)}; check torch, FAISS and the GPU's driver")
    without_gpu = "" if gpu or place.type == "cpu" else "; this FAISS has no GPU support, so it searched on the CPU"
    return f"FAISS {faiss.__version__}: a small build and search on {device} found the right neighbours{without_gpu}"


def _shared(found: NDArray[np.int64], wanted: NDArray[np.int64]) -> float:
    return float((wanted[:, :, None] == found[:, None]).any(2).mean())
