"""Doing FAISS's work on a GPU. What is saved is always an index for the CPU."""

import logging
from functools import cache
from typing import Any

import faiss

from gecflow.errors import GecflowError
from gecflow.models.devices import resolve_device

log = logging.getLogger(__name__)
_faiss: Any = faiss  # faiss-cpu's types lack the GPU's names


class Gpu:
    """Get one from `gpu_for`: each reserves up to 1.5 GiB of scratch memory, which all of its indexes can share."""

    def __init__(self, number: int) -> None:
        if number >= faiss.get_num_gpus():
            raise GecflowError(f"device cuda:{number} was asked for, but FAISS sees {faiss.get_num_gpus()} GPUs")
        self._number, self._resources = number, _faiss.StandardGpuResources()

    def assigner(self, width: int) -> Any:
        """An exact index, for k-means to assign keys with."""
        return self.copy_of(faiss.IndexFlatL2(width), cloner_options(half_tables=False))

    def copy_of(self, index: Any, options: Any = None) -> Any:
        try:
            return _faiss.index_cpu_to_gpu(self._resources, self._number, index, options or cloner_options())
        except RuntimeError as error:
            raise GecflowError(f"FAISS cannot put this index on the GPU: {error}") from None


def cloner_options(half_tables: bool = True) -> Any:
    options = _faiss.GpuClonerOptions()
    options.useFloat16 = half_tables  # the lookup tables of 64 subspaces fit shared memory only so
    options.indicesOptions = _faiss.INDICES_64_BIT
    options.allowCpuCoarseQuantizer = True  # HNSW has no GPU form
    options.use_cuvs = False
    return options


def gpu_for(device: str) -> Gpu | None:
    """The process's one `Gpu` for this device, or None where FAISS has to use the CPU."""
    place = resolve_device(device)
    return None if place.type == "cpu" else _shared_gpu(place.index or 0)


@cache
def _shared_gpu(number: int) -> Gpu | None:
    if not hasattr(faiss, "StandardGpuResources"):
        log.warning(
            "this FAISS has no GPU support, so indexes are trained and searched on the CPU; "
            "envs/gpu.yaml has one that does"
        )
        return None
    return Gpu(number)
