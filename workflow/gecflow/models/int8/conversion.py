"""Turning a float32 network into an int8 one.

Its matrices become int8 products. Its norms, activations and attention stay in float32, but become loops whose
result for a row does not depend on the other rows.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from gecflow.models.int8 import loops
from gecflow.models.int8.products import Int8Linear, RectifiedLinear, use_pytorchs_thread_count
from gecflow.models.network.architecture import Architecture
from gecflow.models.network.base import Network
from gecflow.models.network.kernels import Linear
from gecflow.models.network.layers import Gated, Layer

# Each activation as x · sigmoid(a·x + b·x³). GELU is within 0.0005 of its tanh form, far less than int8's step.
_GELU = (math.sqrt(8 / math.pi), 0.044715 * math.sqrt(8 / math.pi))
_COEFFICIENTS = {"relu": (0.0, 0.0), "gelu": _GELU, "gelu_new": _GELU, "silu": (1.0, 0.0), "swish": (1.0, 0.0)}
# transformers' classes for those. Its ReLU is exact as it is.
_ACTIVATION_CLASSES = {
    **dict.fromkeys(("SiLU", "SiLUActivation"), "silu"),
    **dict.fromkeys(("GELU", "GELUActivation", "GELUTanh", "NewGELUActivation", "FastGELUActivation"), "gelu"),
}


def convert_to_int8(network: Network) -> None:
    """Convert in place. Embeddings, the states between layers, the cache and the copy head stay in float32."""
    use_pytorchs_thread_count()
    _replace_parts(network)
    network.row_attention = RowAttention


def _replace_parts(module: nn.Module) -> None:
    if isinstance(module, Layer):
        _replace_activation(module)
    for name, part in list(module.named_children()):
        if isinstance(part, Linear):
            setattr(module, name, Int8Linear(part))
        elif norm := _as_pytorchs_norm(part):
            setattr(module, name, RowNorm(norm))
        elif activation := _ACTIVATION_CLASSES.get(type(part.activation if isinstance(part, Gated) else part).__name__):
            setattr(module, name, RowActivation(activation, isinstance(part, Gated)))
        else:
            _replace_parts(part)


def _as_pytorchs_norm(module: nn.Module) -> nn.LayerNorm | nn.RMSNorm | None:
    """Each of transformers' families has an RMSNorm of its own, and we take those that compute what PyTorch's does."""
    weight = getattr(module, "weight", None)
    if not isinstance(weight, Tensor) or weight.ndim != 1:
        return None
    if type(module) is nn.LayerNorm or type(module) is nn.RMSNorm:
        return module
    epsilon = getattr(module, "variance_epsilon", getattr(module, "eps", None))
    if not type(module).__name__.endswith("RMSNorm") or not isinstance(epsilon, float):
        return None
    norm, sample = nn.RMSNorm(len(weight), epsilon), torch.linspace(-1, 3, len(weight))[None, None]
    for scale in (weight, weight + 1):  # Gemma's weights are added to 1
        norm.weight = nn.Parameter(scale, requires_grad=False)
        if torch.allclose(norm(sample), module(sample), rtol=1e-4):
            return norm
    return None


def _replace_activation(layer: Layer) -> None:
    if layer.architecture.activation == "relu" and not layer.architecture.gated:
        layer.activate, layer.feed_out = nn.Identity(), RectifiedLinear(layer.feed_out)  # type: ignore[assignment]
    else:
        layer.activate = RowActivation(layer.architecture.activation, layer.architecture.gated)


class RowNorm(nn.Module):
    def __init__(self, norm: nn.LayerNorm | nn.RMSNorm) -> None:
        super().__init__()
        weight, centres = norm.weight.detach().numpy(), isinstance(norm, nn.LayerNorm)
        bias = np.zeros_like(weight) if (given := getattr(norm, "bias", None)) is None else given.detach().numpy()
        self._settings = centres, norm.eps, weight, bias

    def forward(self, rows: Tensor) -> Tensor:
        out = np.empty(rows.shape, np.float32)
        loops.normalise(_flat(rows), *self._settings, out.reshape(-1, out.shape[-1]))
        return torch.from_numpy(out)


class RowActivation(nn.Module):
    def __init__(self, name: str, gated: bool = False) -> None:
        super().__init__()
        self._coefficients, self._halves = _COEFFICIENTS[name], 2 if gated else 1

    def forward(self, rows: Tensor) -> Tensor:
        out = np.empty((*rows.shape[:-1], rows.shape[-1] // self._halves), np.float32)
        loops.activate(_flat(rows), *self._coefficients, out.reshape(-1, out.shape[-1]))
        return torch.from_numpy(out)


def activate(architecture: Architecture, rows: Tensor) -> Tensor:
    return RowActivation(architecture.activation, architecture.gated)(rows)


class RowAttention:
    """Row r attends over the rows `indexes[m][r]` of each memory m, under `bias` [rows, H or 1, listed in all]."""

    def __init__(self, indexes: Sequence[Tensor], bias: Tensor) -> None:
        self._indexes, self._bias = _arrays(indexes), bias.contiguous().numpy()

    def __call__(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        return self.attend(query, (key, value))

    def attend(self, query: Tensor, *memories: tuple[Tensor, Tensor], cap: float | None = None) -> Tensor:
        keys, values = map(_arrays, zip(*memories, strict=True))
        out = np.empty(query.shape, np.float32)
        loops.attend(query.contiguous().numpy(), keys, values, self._indexes, self._bias, out, float(cap or 0))
        return torch.from_numpy(out)


def _arrays(tensors: Sequence[Tensor]) -> tuple[np.ndarray, ...]:
    return tuple(np.ascontiguousarray(tensor.numpy()) for tensor in tensors)


def _flat(rows: Tensor) -> np.ndarray:
    """From [..., width] to [rows, width]."""
    return np.ascontiguousarray(rows.numpy()).reshape(-1, rows.shape[-1])
