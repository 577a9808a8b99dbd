"""Our matrix products in place of those in transformers' code.

Matrices that read the same input are stacked, since one product by all of them is quicker than one by each.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers.models.llama.modeling_llama import LlamaMLP
from transformers.pytorch_utils import Conv1D

from gecflow.models.network.kernels import Linear
from gecflow.models.network.layers import Gated

# Other subclasses of Linear, such as routers, do more than multiply.
_PLAIN = ("Linear", "Conv1D", "FalconLinear")
_QUERY_KEY_VALUE = ("q_proj", "k_proj", "v_proj")


def replace_linear_layers(module: nn.Module) -> None:
    """A layer at a time, so that the model is never in memory twice."""
    if _can_be_stacked(module, _QUERY_KEY_VALUE):
        product = _SharedProduct([getattr(module, name) for name in _QUERY_KEY_VALUE])
        module.add_module("query_key_value", product)
        for number, name in enumerate(_QUERY_KEY_VALUE):
            setattr(module, name, _Part(product, number))
    for name, part in list(module.named_children()):
        if type(part).__name__ in _PLAIN:
            setattr(module, name, _Projection([part]))
        elif _has_llamas_code(part) and _can_be_stacked(part, ("gate_proj", "up_proj")):
            setattr(module, name, _GatedFeedForward(part))
        elif not isinstance(part, _Projection):
            replace_linear_layers(part)


class _Projection(nn.Module):
    """From [..., inputs] to [..., the outputs of all `layers`]."""

    def __init__(self, layers: Sequence[Any]) -> None:
        super().__init__()
        self.linear = _linear(layers)
        self.weight = self.linear.weight.new_empty(0)  # transformers asks for its type

    def forward(self, inputs: Tensor) -> Tensor:
        *leading, width = inputs.shape
        return self.linear.forward(inputs.reshape(-1, width)).view(*leading, -1)


class _SharedProduct(_Projection):
    def __init__(self, layers: Sequence[Any]) -> None:
        super().__init__(layers)
        self._widths = [layer.out_features for layer in layers]
        # The parts of the last product that have not been asked for yet, each with the input that it is of.
        self._waiting: dict[int, tuple[Tensor, Tensor]] = {}

    def part(self, inputs: Tensor, number: int) -> Tensor:
        if number not in self._waiting or self._waiting[number][0] is not inputs:
            parts = self.forward(inputs).split_with_sizes(self._widths, -1)
            self._waiting.update(enumerate((inputs, part) for part in parts))
        return self._waiting.pop(number)[1]


class _Part(nn.Module):
    def __init__(self, product: _SharedProduct, number: int) -> None:
        super().__init__()
        self.forward, self.weight = partial(product.part, number=number), product.weight


class _GatedFeedForward(nn.Module):
    def __init__(self, block: Any) -> None:
        super().__init__()
        self.feed_in, self.feed_out = _linear([block.gate_proj, block.up_proj]), _linear([block.down_proj])
        self.activate = Gated(block.act_fn)

    def forward(self, states: Tensor) -> Tensor:
        hidden = self.activate.forward(self.feed_in.forward(states.flatten(0, -2)))
        return self.feed_out.forward(hidden).view(*states.shape[:-1], -1)


def _has_llamas_code(block: nn.Module) -> bool:
    """Most families have a copy of Llama's block. One that adds so much as a clamp is left as it is."""
    own, llamas = getattr(block.forward, "__code__", None), LlamaMLP.forward.__code__
    return own is not None and (own.co_code, own.co_names) == (llamas.co_code, llamas.co_names)


def _can_be_stacked(module: nn.Module, names: Sequence[str]) -> bool:
    layers: list[Any] = [getattr(module, name, None) for name in names]
    are_plain = all(type(layer) is nn.Linear for layer in layers)
    return are_plain and len({(layer.in_features, layer.bias is None) for layer in layers}) == 1


def _linear(layers: Sequence[Any]) -> Linear:
    weight = _stacked([layer.weight.T.contiguous() if isinstance(layer, Conv1D) else layer.weight for layer in layers])
    linear = Linear(weight.shape[1], len(weight), bias=False, device="meta")
    linear.weight = weight
    if layers[0].bias is not None:
        linear.bias = _stacked([layer.bias for layer in layers])
    return linear


def _stacked(tensors: Sequence[Tensor]) -> nn.Parameter:
    """A single tensor is not copied, since the output layer may share it with the embeddings."""
    return nn.Parameter(torch.cat(list(tensors)) if len(tensors) > 1 else tensors[0], requires_grad=False)
