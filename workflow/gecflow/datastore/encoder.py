"""Assigning keys to an IVF-PQ index's lists and quantising them, in torch, so that a GPU can do all of it.

FAISS's own GPU index leaves the OPQ rotation and an HNSW quantiser, which are most of the work, on the CPU.
"""

from typing import Any

import faiss
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

_SCORES_PER_BLOCK = 1 << 28  # a gibibyte of float32


class Encoder:
    """Holds a trained index's matrices. A key goes to its truly nearest list, where an HNSW quantiser can miss it."""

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
