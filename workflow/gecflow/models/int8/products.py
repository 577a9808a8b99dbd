"""Matrix products in int8.

Each row of the input and of the weights has a scale of its own, so no row affects another. Both are first rotated
alike, which leaves their product as it is and evens out outliers (Ashkboos et al. 2024).
"""

from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numba
import numpy as np
import torch
from torch import Tensor, nn

from gecflow.models.int8 import loops
from gecflow.onednn import ConvolutionProduct, MatrixProduct


class Int8Linear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        # Without VNNI the weights get only 7 bits, so that the processor's 16-bit sums cannot overflow.
        product, levels = (MatrixProduct, 127) if has_vnni() else (ConvolutionProduct, 63)
        unsigned, scales = _quantised(linear.weight.detach(), levels, len(linear.weight))
        weights = (unsigned ^ loops.ZERO_POINT).view(torch.int8)
        self._multiply = product(weights, torch.from_numpy(scales) / 2**loops.MIXING_PASSES)
        # What an input of zeros gives. oneDNN could subtract it too, but would work it out on every call.
        self._offsets = self._multiply(torch.full_like(unsigned[:1], loops.ZERO_POINT))[0].numpy()
        self._bias = _bias_of(linear)

    def forward(self, rows: Tensor) -> Tensor:
        quantised, scales = _quantised(rows, 127, _rounded_up(len(rows)))
        products = self._multiply(quantised)[: len(rows)]
        loops.rescale(products.numpy(), self._offsets, scales, self._bias)
        return products


class RectifiedLinear(nn.Module):
    """ReLU and the product after it. A trained ReLU lets few numbers through, so most weights need not be read."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        by_input = linear.weight.detach().T.contiguous()
        scales = by_input.abs().amax(1).clamp(min=1e-30) / 127
        self._weights, self._scales = (by_input / scales[:, None]).round().to(torch.int8).numpy(), scales.numpy()
        self._bias = _bias_of(linear)

    def forward(self, rows: Tensor) -> Tensor:
        out = np.empty((len(rows), len(self._bias)), np.float32)
        loops.multiply_rectified(rows.numpy(), self._weights, self._scales, self._bias, out)
        return torch.from_numpy(out)


@cache
def has_vnni() -> bool:
    """Whether the largest bytes sum exactly. A processor without VNNI adds products in 16 bits, which overflow."""
    rows, weights = torch.full((8, 64), 255, dtype=torch.uint8), torch.full((64, 64), 127, dtype=torch.int8)
    return bool((MatrixProduct(weights, torch.ones(64))(rows) == 64 * 255 * 127).all())


def use_pytorchs_thread_count() -> None:
    threads = torch.get_num_threads()
    # Numba's first call starts its pool. That changes the calling thread's OpenMP settings, which PyTorch shares:
    # it would use every core, and each of its threads might start as many again. So another thread makes that call.
    with ThreadPoolExecutor(1) as elsewhere:
        elsewhere.submit(numba.get_num_threads).result()
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]


def _bias_of(linear: nn.Linear) -> loops.Floats:
    return np.zeros(linear.out_features, np.float32) if linear.bias is None else linear.bias.detach().numpy()


def _quantised(rows: Tensor, levels: int, height: int) -> tuple[Tensor, loops.Floats]:
    """The rows as bytes [height, width made even], and their scales. The rows that fill it to `height` are junk."""
    out, scales = np.empty((height, rows.shape[1] + rows.shape[1] % 2), np.uint8), np.empty(len(rows), np.float32)
    loops.quantise(rows.contiguous().numpy(), levels, out, scales)
    return torch.from_numpy(out), scales


def _rounded_up(rows: int) -> int:
    """Round up to one of eight sizes in each doubling, since oneDNN compiles a kernel for every number of rows."""
    step = 1 << max(0, rows.bit_length() - 4)
    return -(-rows // step) * step
