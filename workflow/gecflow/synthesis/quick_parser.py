"""Parsing faster, for synthetic data.

spaCy's matrix products go through oneDNN, which is about three times as fast as the BLIS that spaCy brings. The two
round differently, so a parse can differ at a near tie. Scoring therefore keeps to BLIS, as ERRANT does.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch
from thinc.api import Model, NumpyOps
from torch import Tensor

from gecflow.onednn import can_pack, pack, packed_linear
from gecflow.text.annotation import load_spacy


class _OneDnnOps(NumpyOps):
    """For one network, whose weights stay where they are in memory."""

    def __init__(self) -> None:
        super().__init__()
        self._packed: dict[int, Tensor] = {}  # by the weights' address

    def gemm(self, x: Any, y: Any, out: Any = None, trans1: bool = False, trans2: bool = False) -> Any:
        rows, weights = torch.from_numpy(x), torch.from_numpy(y)
        is_layer = trans2 and not trans1 and len(x) > 0
        if not (is_layer and can_pack(weights)):
            return super().gemm(x, y, out=out, trans1=trans1, trans2=trans2)
        if weights.data_ptr() not in self._packed:
            self._packed[weights.data_ptr()] = pack(weights)
        product = packed_linear(rows, self._packed[weights.data_ptr()], None).numpy()
        if out is None:
            return product
        out[:] = product
        return out


_ops = cache(_OneDnnOps)


@contextmanager
def quick_parser() -> Iterator[None]:
    """Changes `load_spacy`'s pipeline for one chunk of work.

    It also holds off the garbage collector, which the chunk's many small objects would send through all of memory.
    """
    networks = [getattr(step, "model", None) for _, step in load_spacy().pipeline]
    usual = {layer: layer.ops for network in networks if isinstance(network, Model) for layer in network.walk()}
    was_collecting = gc.isenabled()
    try:
        gc.disable()
        for layer in usual:
            layer.ops = _ops()
        yield
    finally:
        for layer, ops in usual.items():
            layer.ops = ops
        if was_collecting:
            gc.enable()
