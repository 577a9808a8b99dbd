"""Dealing with a GPU without waiting for it. An ordinary copy, either way, makes the host wait until it is idle."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter

import numpy as np
import torch
from torch import Tensor


def to_device(cells: np.ndarray, device: torch.device) -> Tensor:
    """The copy is queued, and the host goes on."""
    tensor = torch.from_numpy(np.ascontiguousarray(cells))
    return tensor if device.type == "cpu" else tensor.pin_memory().to(device, non_blocking=True)


def to_host(*tensors: Tensor) -> list[np.ndarray]:
    """The host waits once for all of them."""
    copies = [tensor.to("cpu", non_blocking=True) for tensor in tensors]
    for device in {tensor.device for tensor in tensors if tensor.is_cuda}:
        torch.cuda.current_stream(device).synchronize()
    return [copy.numpy() for copy in copies]


class Stopwatch:
    """Sums the time of some work. A GPU clocks its own, since the host only queues it."""

    def __init__(self) -> None:
        self._seconds = 0.0
        self._last_events: list[torch.cuda.Event] = []

    @property
    def seconds(self) -> float:
        self._read_events()
        return self._seconds

    @contextmanager
    def timing(self, device: torch.device) -> Iterator[None]:
        if device.type == "cpu":
            started = perf_counter()
            yield
            self._seconds += perf_counter() - started
        else:
            self._read_events()  # which have passed, if the last work's result was read
            stream = torch.cuda.current_stream(device)
            start = stream.record_event(torch.cuda.Event(enable_timing=True))
            yield
            self._last_events = [start, stream.record_event(torch.cuda.Event(enable_timing=True))]

    def _read_events(self) -> None:
        if self._last_events:
            (start, end), self._last_events = self._last_events, []
            end.synchronize()
            self._seconds += start.elapsed_time(end) / 1000
