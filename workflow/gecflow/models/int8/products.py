"""oneDNN's product of unsigned bytes [rows, inputs] and signed weights [outputs, inputs], in two forms.

Both sum in int32, and give float32 [rows, outputs] with each output times its scale.
"""

from functools import cache

import torch
from torch import Tensor

from gecflow.onednn import USUAL_ROWS

_NO_WEIGHT_OFFSET = torch.zeros(1, dtype=torch.long)
_PLAIN_FLOAT_OUTPUT: tuple[object, ...] = (1.0, 0, torch.float32, "none", [], "")
_POINTWISE = ([1, 1], [0, 0], [1, 1], 1)  # stride, padding, dilation and groups


class MatrixProduct:
    def __init__(self, weights: Tensor, scales: Tensor) -> None:
        packed = torch.ops.onednn.qlinear_prepack(weights, [USUAL_ROWS, weights.shape[1]])
        self._arguments = (1.0, 0, packed, scales, _NO_WEIGHT_OFFSET, None, *_PLAIN_FLOAT_OUTPUT)

    def __call__(self, rows: Tensor) -> Tensor:
        return torch.ops.onednn.qlinear_pointwise.default(rows, *self._arguments)


class ConvolutionProduct:
    """As a 1 × 1 convolution. Without VNNI, oneDNN's matrix product rearranges the weights anew on every call."""

    def __init__(self, weights: Tensor, scales: Tensor) -> None:
        usual_image = [1, weights.shape[1], 1, USUAL_ROWS]
        packed = torch.ops.onednn.qconv_prepack(weights[:, :, None, None], scales, 1.0, 0, *_POINTWISE, usual_image)
        self._arguments = (1.0, 0, packed, scales, _NO_WEIGHT_OFFSET, None, *_POINTWISE, *_PLAIN_FLOAT_OUTPUT)

    def __call__(self, rows: Tensor) -> Tensor:
        image = rows[None, None].permute(0, 3, 1, 2)  # one line of pixels, with their channels last in memory
        return torch.ops.onednn.qconv_pointwise.default(image, *self._arguments)[0, :, 0].T


@cache
def has_vnni() -> bool:
    """Without those instructions, a processor adds two products in 16 bits, where the largest bytes overflow."""
    rows, weights = torch.full((8, 64), 255, dtype=torch.uint8), torch.full((64, 64), 127, dtype=torch.int8)
    return bool((MatrixProduct(weights, torch.ones(64))(rows) == 64 * 255 * 127).all())
