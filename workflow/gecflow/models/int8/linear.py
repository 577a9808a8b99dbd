"""A matrix product in int8, by oneDNN.

Each row of the input and of the weights has a scale of its own, so no row affects another. Both are first rotated
alike, which leaves their product as it is and evens out outliers (Ashkboos et al. 2024).
"""

from functools import cache

import numba
import numpy as np
import torch
from torch import Tensor, nn

from gecflow.models.int8 import loops

_NO_WEIGHT_OFFSET = torch.zeros(1, dtype=torch.long)
_USUAL_ROWS = 64


class Int8Linear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weights, scales = _quantised(linear.weight.detach(), _weight_levels(), len(linear.weight))
        self._packed = _pack((weights ^ loops.ZERO_POINT).view(torch.int8))
        self._scales = torch.from_numpy(scales) / 2**loops.MIXING_PASSES
        self._bias = np.zeros(len(weights), np.float32) if linear.bias is None else linear.bias.detach().numpy()

    def forward(self, rows: Tensor) -> Tensor:
        quantised, scales = _quantised(rows, 127, _rounded_up(len(rows)))
        products = _multiply(quantised, self._packed, self._scales)[: len(rows)]
        loops.rescale(products.numpy(), scales, self._bias)
        return products


def use_pytorchs_thread_count() -> None:
    numba.set_num_threads(min(torch.get_num_threads(), numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]


def _quantised(rows: Tensor, levels: int, height: int) -> tuple[Tensor, loops.Floats]:
    """[height, width made even], of which the rows past those given are arbitrary, and the given rows' scales."""
    out, scales = np.empty((height, rows.shape[1] + rows.shape[1] % 2), np.uint8), np.empty(len(rows), np.float32)
    loops.quantise(rows.contiguous().numpy(), levels, out, scales)
    return torch.from_numpy(out), scales


def _rounded_up(rows: int) -> int:
    """To one of eight sizes in each doubling, since oneDNN compiles a kernel for every number of rows."""
    step = 1 << max(0, rows.bit_length() - 4)
    return -(-rows // step) * step


def _pack(weights: Tensor) -> Tensor:
    return torch.ops.onednn.qlinear_prepack(weights, [_USUAL_ROWS, weights.shape[1]])


def _multiply(rows: Tensor, packed: Tensor, scales: Tensor) -> Tensor:
    return torch.ops.onednn.qlinear_pointwise.default(
        rows, 1.0, loops.ZERO_POINT, packed, scales, _NO_WEIGHT_OFFSET, None, 1.0, 0, torch.float32, "none", [], ""
    )


@cache
def _weight_levels() -> int:
    """Without VNNI, a processor adds two products in 16 bits. They then overflow unless weights keep to 7 bits."""
    rows, weights = torch.full((8, 64), 255, dtype=torch.uint8), torch.full((64, 64), 127, dtype=torch.int8)
    return 127 if (_multiply(rows, _pack(weights), torch.ones(64)) == 64 * 127 * 127).all() else 63
