"""Turning a float32 network into an int8 one.

Its matrices become int8 products. Its norms, activations and attention stay in float32, but become loops whose
result for a row does not depend on the other rows.
"""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from gecflow.models.int8 import loops
from gecflow.models.int8.products import Int8Linear, RectifiedLinear, use_pytorchs_thread_count
from gecflow.models.network.architecture import Architecture
from gecflow.models.network.base import Network
from gecflow.models.network.kernels import Linear
from gecflow.models.network.layers import Layer

# Each activation as x · sigmoid(a·x + b·x³). GELU is within 0.0005 of its tanh form, far less than int8's step.
_GELU = (math.sqrt(8 / math.pi), 0.044715 * math.sqrt(8 / math.pi))
_COEFFICIENTS = {"relu": (0.0, 0.0), "gelu": _GELU, "gelu_new": _GELU, "silu": (1.0, 0.0), "swish": (1.0, 0.0)}


def convert_to_int8(network: Network) -> None:
    """Convert in place. Embeddings, the states between layers, the cache and the copy head stay in float32."""
    use_pytorchs_thread_count()
    output_embeddings = network.output.weight
    _replace_parts(network)
    if network.copy_head:  # in a decoder-only model, the copy head reads the output embeddings
        network.output.weight = output_embeddings
    network.row_attention = RowAttention


def _replace_parts(module: nn.Module) -> None:
    if isinstance(module, Layer):
        _replace_activation(module)
    for name, part in list(module.named_children()):
        if isinstance(part, Linear):
            setattr(module, name, Int8Linear(part))
        elif isinstance(part, nn.LayerNorm | nn.RMSNorm):
            setattr(module, name, RowNorm(part))
        else:
            _replace_parts(part)


def _replace_activation(layer: Layer) -> None:
    if layer.architecture.activation == "relu" and not layer.architecture.gated:
        layer.activate, layer.feed_out = nn.Identity(), RectifiedLinear(layer.feed_out)  # type: ignore[assignment]
    else:
        layer.activate = partial(activate, layer.architecture)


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
