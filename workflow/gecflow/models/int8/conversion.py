"""Turning a float32 network into an int8 one."""

from functools import partial

from torch import nn

from gecflow.models.int8.linear import Int8Linear, RectifiedLinear, use_pytorchs_thread_count
from gecflow.models.int8.rowwise import RowAttention, RowNorm, activate
from gecflow.models.network.base import Network
from gecflow.models.network.kernels import Linear
from gecflow.models.network.layers import Layer


def convert_to_int8(network: Network) -> None:
    """In place. Embeddings, the states between layers, the cache and the copy head stay in float32."""
    use_pytorchs_thread_count()
    output_embeddings = network.output.weight
    _replace_parts(network)
    if network.copy_head:  # which reads them in a decoder-only model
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
