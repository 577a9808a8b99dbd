"""Norms, activations and attention in float32, whose result for a row does not depend on the other rows."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from gecflow.models.int8 import loops
from gecflow.models.network.architecture import Architecture

# Each activation as x · sigmoid(a·x + b·x³). GELU is within 0.0005 of its tanh form, far less than int8's step.
_GELU = (math.sqrt(8 / math.pi), 0.044715 * math.sqrt(8 / math.pi))
_COEFFICIENTS = {"relu": (0.0, 0.0), "gelu": _GELU, "gelu_new": _GELU, "silu": (1.0, 0.0), "swish": (1.0, 0.0)}


class RowNorm(nn.Module):
    def __init__(self, norm: nn.LayerNorm | nn.RMSNorm) -> None:
        super().__init__()
        weight, centres = norm.weight.detach().numpy(), isinstance(norm, nn.LayerNorm)
        bias = norm.bias.detach().numpy() if isinstance(norm, nn.LayerNorm) else np.zeros_like(weight)
        self._settings = centres, norm.eps, weight, bias

    def forward(self, rows: Tensor) -> Tensor:
        out = np.empty(rows.shape, np.float32)
        loops.normalise(rows.contiguous().numpy(), *self._settings, out)
        return torch.from_numpy(out)


def activate(architecture: Architecture, rows: Tensor) -> Tensor:
    out = np.empty((len(rows), rows.shape[1] // (2 if architecture.gated else 1)), np.float32)
    loops.activate(rows.numpy(), *_COEFFICIENTS[architecture.activation], out)
    return torch.from_numpy(out)


class RowAttention:
    """Row r attends over the rows `indexes[m][r]` of each memory m, under `bias` [rows, H or 1, listed in all]."""

    def __init__(self, indexes: Sequence[Tensor], bias: Tensor) -> None:
        self._indexes, self._bias = _arrays(indexes), bias.contiguous().numpy()

    def __call__(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        return self.attend(query, (key, value))

    def attend(self, query: Tensor, *memories: tuple[Tensor, Tensor]) -> Tensor:
        keys, values = map(_arrays, zip(*memories, strict=True))
        out = np.empty(query.shape, np.float32)
        loops.attend(query.contiguous().numpy(), keys, values, self._indexes, self._bias, out)
        return torch.from_numpy(out)


def _arrays(tensors: Sequence[Tensor]) -> tuple[np.ndarray, ...]:
    return tuple(tensor.contiguous().numpy() for tensor in tensors)
