"""Every call of PyTorch's private oneDNN operations: matrix products whose weights are rearranged once, beforehand.

PyTorch's public `linear` rearranges its weights on every call, and its public int8 layers are deprecated. Any release
may change the operations below, so pyproject.toml caps the version of torch. Run tests/models before raising the cap.
"""

import os
from functools import cache

import torch
from torch import Tensor

_USUAL_ROWS = 64  # the number of input rows that weights are rearranged for
_NO_WEIGHT_OFFSET = torch.zeros(1, dtype=torch.long)
_PLAIN_FLOAT_OUTPUT: tuple[object, ...] = (1.0, 0, torch.float32, "none", [], "")
_POINTWISE = ([1, 1], [0, 0], [1, 1], 1)  # stride, padding, dilation and groups

# oneDNN and PyTorch's wrapper around it each keep a kernel for every number of rows they have seen, and decoding
# sees hundreds. At the default capacities, memory grows by a gigabyte over a long file.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "64")
os.environ.setdefault("LRU_CACHE_CAPACITY", "64")


def can_pack(weight: Tensor) -> bool:
    return weight.is_cpu and _is_packable(weight.dtype)


@cache
def _is_packable(dtype: torch.dtype) -> bool:
    if not torch.backends.mkldnn.is_available():
        return False
    return dtype == torch.float32 or (dtype == torch.bfloat16 and torch.ops.mkldnn._is_mkldnn_bf16_supported())


def pack(weight: Tensor) -> Tensor:
    return torch.ops.mkldnn._reorder_linear_weight(weight, _USUAL_ROWS)


def packed_linear(rows: Tensor, packed: Tensor, bias: Tensor | None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(rows, packed, bias, "none", [], "")


class MatrixProduct:
    """Unsigned bytes [rows, inputs] times signed weights [outputs, inputs].

    The sums are taken in int32, and the result is float32 [rows, outputs] with each output multiplied by its scale.
    """

    def __init__(self, weights: Tensor, scales: Tensor) -> None:
        packed = torch.ops.onednn.qlinear_prepack(weights, [_USUAL_ROWS, weights.shape[1]])
        self._arguments = (1.0, 0, packed, scales, _NO_WEIGHT_OFFSET, None, *_PLAIN_FLOAT_OUTPUT)

    def __call__(self, rows: Tensor) -> Tensor:
        return torch.ops.onednn.qlinear_pointwise.default(rows, *self._arguments)


class ConvolutionProduct:
    """The same product as a 1 × 1 convolution, for processors without VNNI.

    On those, oneDNN's matrix product rearranges the weights anew on every call.
    """

    def __init__(self, weights: Tensor, scales: Tensor) -> None:
        usual_image = [1, weights.shape[1], 1, _USUAL_ROWS]
        packed = torch.ops.onednn.qconv_prepack(weights[:, :, None, None], scales, 1.0, 0, *_POINTWISE, usual_image)
        self._arguments = (1.0, 0, packed, scales, _NO_WEIGHT_OFFSET, None, *_POINTWISE, *_PLAIN_FLOAT_OUTPUT)

    def __call__(self, rows: Tensor) -> Tensor:
        image = rows[None, None].permute(0, 3, 1, 2)  # one line of pixels, with their channels last in memory
        return torch.ops.onednn.qconv_pointwise.default(image, *self._arguments)[0, :, 0].T
