"""Training an adapter through a base that is held in int8.

Training takes three products with each matrix: the output, the input's gradient and the weights' gradient. Only the
last suffers from 8 bits (Wortsman et al. 2023), and frozen weights do not need it.
"""

from typing import Any

import torch
from torch import Tensor, nn

from gecflow.models.int8.products import Int8Linear, use_pytorchs_thread_count


class FrozenLinear(nn.Module):
    """Holds the weights twice, since the way back multiplies by their transpose."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        transposed = nn.Linear(linear.out_features, linear.in_features, bias=False, device="meta")
        transposed.weight = nn.Parameter(linear.weight.T, requires_grad=False)
        self.forwards, self.backwards = Int8Linear(linear), Int8Linear(transposed)
        self.weight = torch.empty(0)  # transformers asks for its type

    def forward(self, inputs: Tensor) -> Tensor:
        return _Product.apply(inputs, self)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, linear: FrozenLinear) -> Tensor:
        context.linear = linear
        return _multiply(linear.forwards, inputs)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _multiply(context.linear.backwards, gradient), None


def _multiply(linear: Int8Linear, inputs: Tensor) -> Tensor:
    return linear(inputs.detach().flatten(0, -2)).unflatten(0, inputs.shape[:-1])


def freeze_in_int8(backbone: Any) -> None:
    """Replace every frozen matrix but the output embeddings, whose smallest gradients 8 bits would lose."""
    use_pytorchs_thread_count()
    output = backbone.get_output_embeddings()
    kept = set(output.modules())
    for name in [name for name, module in backbone.named_modules() if type(module) is nn.Linear and module not in kept]:
        linear = backbone.get_submodule(name)
        if not linear.weight.requires_grad:
            backbone.set_submodule(name, FrozenLinear(linear))
