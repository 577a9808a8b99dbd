"""Training, filling and searching an IVF-PQ index on a GPU. What is saved is always an index for the CPU.

FAISS does the k-means and the search. Its GPU index would leave most of the work of adding keys on the CPU, namely
the OPQ rotation and an HNSW quantiser, so `Encoder` does that work in torch.
"""

import logging
from functools import cache
from typing import Any

import faiss
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gecflow.errors import GecflowError
from gecflow.models.devices import resolve_device

log = logging.getLogger(__name__)
_faiss: Any = faiss  # faiss-cpu's types lack the GPU's names

_SCORES_PER_BLOCK = 1 << 28  # a gibibyte of float32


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
    options.useFloat16 = half_tables  # the lookup tables of 64 subspaces fit in shared memory only in float16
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


class Encoder:
    """Assigns keys to a trained index's lists and quantises them. Unlike HNSW, it always finds the nearest list."""

    def __init__(self, index: Any, device: torch.device) -> None:
        inverted: Any = faiss.downcast_index(faiss.extract_index_ivf(index))
        width, subspaces = inverted.d, inverted.pq.M

        def matrix(vector: Any, *shape: int) -> Tensor:
            return torch.from_numpy(faiss.vector_to_array(vector)).view(shape).to(device)

        self._rotation = None  # [width, width]
        if isinstance(index, faiss.IndexPreTransform):
            rotation: Any = faiss.downcast_VectorTransform(index.chain.at(0))
            self._rotation = matrix(rotation.A, width, width)
        self._centroids = torch.from_numpy(inverted.quantizer.reconstruct_n(0, inverted.nlist)).to(device)
        self._codebooks = matrix(inverted.pq.centroids, subspaces, inverted.pq.ksub, width // subspaces)
        self._byte_shifts = 8 * torch.arange(inverted.coarse_code_size(), device=device)
        self._rows_per_block = max(1, _SCORES_PER_BLOCK // max(inverted.nlist, subspaces * inverted.pq.ksub))

    def encode(self, keys: NDArray[np.float16]) -> NDArray[np.uint8]:
        """What FAISS's `sa_encode` gives: for each key its list's number, little-endian, and a byte per subspace."""
        blocks = torch.from_numpy(keys).to(self._centroids.device).split(self._rows_per_block)
        return torch.cat([self._encode(block.float()) for block in blocks]).cpu().numpy()

    def _encode(self, keys: Tensor) -> Tensor:
        if self._rotation is not None:
            keys = keys @ self._rotation.T
        lists = _nearest(keys[None], self._centroids[None])[0]
        residuals = (keys - self._centroids[lists]).unflatten(1, (len(self._codebooks), -1))  # [keys, subspaces, part]
        codes = _nearest(residuals.transpose(0, 1), self._codebooks).T
        return torch.cat([lists[:, None] >> self._byte_shifts & 0xFF, codes], 1).to(torch.uint8)


def _nearest(points: Tensor, centres: Tensor) -> Tensor:
    """[groups, points] from [groups, points, width] and [groups, centres, width]: the least |c|² − 2 p·c."""
    return torch.baddbmm(centres.square().sum(2)[:, None], points, centres.mT, alpha=-2).argmin(2)
