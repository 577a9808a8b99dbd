"""Matrix products by oneDNN, with the weights rearranged for it beforehand."""

import os
from functools import cache

import torch
from torch import Tensor

USUAL_ROWS = 64  # the height of input that weights are packed for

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
    return torch.ops.mkldnn._reorder_linear_weight(weight, USUAL_ROWS)


def packed_linear(rows: Tensor, packed: Tensor, bias: Tensor | None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(rows, packed, bias, "none", [], "")
