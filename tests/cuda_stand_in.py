"""A stand-in for a CUDA card. It computes on the CPU, but refuses what CUDA refuses.

It marks the storages that are on the card, and counts their bytes and the times that the host waits for the card. It
cannot show speed, CUDA's own kernels and rounding, or anything inside a backward pass, another thread or FAISS.

The host waits when it reads from the card, when a result's size depends on what is there, and for every copy but one
that is queued from or to pinned memory. A queued copy to the host holds junk until the next wait.
"""

import time
import weakref
from contextlib import ExitStack, contextmanager
from functools import partialmethod
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

_CARD = torch.device("cuda", 0)
_ANSWERS = {"device": _CARD, "is_cuda": True, "is_cpu": False, "get_device": 0}
# These may be given tensors of both devices.
_CROSSING = {"copy_", "__set__", "_has_compatible_shallow_copy_type", "view_as", "expand_as"}
_INDEXING = {"__getitem__", "__setitem__"}
_READING = {"item", "tolist", "__bool__", "__int__", "__float__", "__index__", "equal", "allclose", "__contains__"}
_SIZED_BY_CONTENT = {"nonzero", "argwhere", "masked_select", "unique", "unique_consecutive", "bincount"}
_CPU_ONLY = {"numpy", "__array__", "to_mkldnn"}
_CPU_LIBRARIES = ("torch._ops.mkldnn", "torch._ops.onednn", "torch._ops.quantized")


class StandIn(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.capability, self.memory = (9, 0), 80 << 30
        self.taken = 0  # the bytes that other processes hold
        self.allocated = self.peak = self.waits = self.waits_before_backward = 0
        self.cudnn_was_allowed = set()  # in the calls of attention
        self._arriving = []  # queued copies to the host, each with its content

    def wait(self):
        self.waits += 1
        while self._arriving:
            Tensor.copy_(*self._arriving.pop())

    def __torch_function__(self, function, types, arguments=(), options=None):
        options, name = options or {}, function.__name__
        if name == "__get__":
            name = function.__self__.__name__
        if name in ("to", "cpu", "cuda", "type_as"):
            return self._move(name, *arguments, **options)
        if name == "pin_memory":
            pinned = arguments[0].clone()
            pinned.untyped_storage().is_page_locked = True
            return pinned
        if name == "_parse_to":
            return function(*arguments, **options)
        given = _tensors([arguments, tuple(options.values())])
        on_host = [tensor for tensor in given if not _is_on_card(tensor)]
        uses_card = len(on_host) < len(given)
        if uses_card:
            if name in _ANSWERS:
                return _ANSWERS[name]
            self._check(function, name, given, on_host)
            if _makes_host_wait(name, arguments, options, on_host):
                self.wait()
        if (device := options.get("device")) is not None and (uses_card := _names_card(device)):
            options = options | {"device": "cpu"}
            if name in ("tensor", "as_tensor"):
                self.wait()
        result = function(*arguments, **options)
        if uses_card and name != "copy_":
            for tensor in _tensors([result]):
                # `as_tensor` hands back its argument, where a real card would get a copy.
                if name == "as_tensor" and not _is_on_card(tensor):
                    return self._place(tensor.clone())
                self._place(tensor)
        return result

    def _check(self, function, name, given, on_host):
        if name in _CPU_ONLY or str(getattr(function, "__module__", "")).startswith(_CPU_LIBRARIES):
            raise TypeError(f"{name} cannot take a tensor on {_CARD}")
        strays = [tensor for tensor in on_host if tensor.dim()]  # a single number may come from the host
        if name in _INDEXING and _is_on_card(given[0]):  # and so may an index
            strays = [tensor for tensor in strays if tensor.is_floating_point()]
        if strays and name not in _CROSSING:
            raise RuntimeError(f"Expected all tensors to be on the same device, but {name} found {_CARD} and cpu")
        if name == "scaled_dot_product_attention":
            self.cudnn_was_allowed.add(torch.backends.cuda.cudnn_sdp_enabled())
        if name == "backward":
            self.waits_before_backward = self.waits

    def _move(self, name, tensor, *arguments, copy=False, non_blocking=False, **options):
        if name in ("cpu", "cuda"):
            device, dtype = torch.device(name), None
        elif arguments and isinstance(other := arguments[0], Tensor):
            device, dtype = _CARD if _is_on_card(other) else other.device, other.dtype
        else:
            device, dtype, *_ = torch._C._nn._parse_to(*arguments, **options)
        was_on_card = _is_on_card(tensor)
        to_card = was_on_card if device is None else _names_card(device)
        moved = tensor.to("cpu" if to_card else device, dtype, copy=copy or to_card != was_on_card)
        if to_card != was_on_card:
            if not non_blocking or (to_card and not hasattr(tensor.untyped_storage(), "is_page_locked")):
                self.wait()
            elif was_on_card:
                self._arriving.append((moved, moved.clone()))
                moved.fill_(77)
        return self._place(moved) if to_card else moved

    def _place(self, tensor):
        storage = tensor.untyped_storage()
        if not hasattr(storage, "is_on_card"):
            if self.taken + self.allocated + (size := storage.nbytes()) > self.memory:
                raise torch.OutOfMemoryError(f"CUDA out of memory. Tried to allocate {size} bytes")
            storage.is_on_card = True
            self.allocated += size
            self.peak = max(self.peak, self.allocated)
            weakref.finalize(storage, self._free, size)
        return tensor

    def _free(self, size):
        self.allocated -= size


def _makes_host_wait(name, arguments, options, on_host):
    if name in _INDEXING:
        indexes = arguments[1] if isinstance(arguments[1], tuple) else arguments[1:2]
        lists = [index for index in indexes if isinstance(index, (Tensor, np.ndarray, list))]
        if any(not isinstance(index, Tensor) or index.dtype == torch.bool or not index.dim() for index in lists):
            return True
        # A number that is assigned to listed places is copied to the card first.
        return bool(on_host) or bool(lists and name == "__setitem__" and not isinstance(arguments[2], Tensor))
    if name == "repeat_interleave":
        return "output_size" not in options and len(_tensors([arguments, tuple(options.values())])) > 1
    is_copy = name == "new_tensor" or (name == "copy_" and bool(on_host))
    return is_copy or name in _READING | _SIZED_BY_CONTENT or (name == "where" and len(arguments) == 1)


class _Event:
    """The stand-in's work is done at once, so an event is the time at which it was made."""

    def __init__(self, card, enable_timing):
        self._card, self._waits, self._time = card, card.waits, time.perf_counter()

    def synchronize(self):
        if self._card.waits == self._waits:  # otherwise it has passed
            self._card.wait()

    def elapsed_time(self, later):
        return 1000 * (later._time - self._time)


def _tensors(nested):
    found = []
    for item in nested:
        if isinstance(item, Tensor):
            found.append(item)
        elif isinstance(item, (list, tuple)):
            found += _tensors(item)
    return found


def _is_on_card(tensor):
    return tensor.layout == torch.strided and hasattr(tensor.untyped_storage(), "is_on_card")


def _names_card(device):
    return isinstance(device, int) or torch.device(device).type == "cuda"


@contextmanager
def stand_in():
    """Within this, torch has one card, which answers as an H100 would."""
    card, start_autocast, group = StandIn(), torch.autocast.__init__, torch._C._group_tensors_by_device_and_dtype
    answers = {
        "device_count": lambda: 1,
        "current_device": lambda: 0,
        "get_device_name": lambda device=None: "stand-in",
        "get_device_capability": lambda device=None: card.capability,
        "get_device_properties": lambda device=None: SimpleNamespace(total_memory=card.memory),
        "get_arch_list": lambda: ["sm_75", "sm_80", "sm_90", "sm_100", "compute_120"],
        "is_bf16_supported": lambda including_emulation=True: True,
        "is_current_stream_capturing": lambda: False,
        "memory_allocated": lambda device=None: card.allocated,
        "current_stream": lambda device=None: SimpleNamespace(synchronize=card.wait, record_event=lambda event: event),
        "Event": type("Event", (_Event,), {"__init__": partialmethod(_Event.__init__, card)}),
    }

    def autocast_on_the_cpu(self, device_type, *arguments, **options):
        start_autocast(self, "cpu" if device_type == "cuda" else device_type, *arguments, **options)

    def group_by_device(lists, with_indices):
        """Optimisers ask C++ where their tensors are, and it would say the CPU."""
        groups = group(lists, with_indices)
        return {(members[0][0][0].device, dtype): members for (_, dtype), members in groups.items()}

    with ExitStack() as stack:
        stack.enter_context(patch.object(torch._C, "_group_tensors_by_device_and_dtype", group_by_device))
        stack.enter_context(patch.multiple(torch.cuda, **answers))
        stack.enter_context(patch.object(torch.autocast, "__init__", autocast_on_the_cpu))
        yield stack.enter_context(card)
