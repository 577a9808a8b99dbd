"""Clocking work, and finding a baseline's best batch size."""

import resource
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import NamedTuple


class Timed(NamedTuple):
    seconds: float
    cpu_seconds: float | None  # of all threads; None for work that another program clocked
    outputs: list


def timed(work, *arguments):
    wall, cpu = time.perf_counter(), time.process_time()
    outputs = work(*arguments)
    return Timed(time.perf_counter() - wall, time.process_time() - cpu, outputs)


def in_own_process(work, *arguments):
    """The seconds that the work took, its process's peak memory in MB, and its result."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_with_peak_memory, work, *arguments).result()


def _with_peak_memory(work, *arguments):
    run = timed(work, *arguments)
    return run.seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, run.outputs


def best_batch_size(seconds_at, count):
    """From 16, double or else halve the size for as long as that is faster."""
    first = min(16, count)
    tried = {first: seconds_at(first)}
    for step in (2, 0.5):
        size = first
        while size == min(tried, key=tried.get) and (size < count if step > 1 else size > 1):
            size = int(size * step)
            tried[size] = seconds_at(size)
    return min(tried, key=tried.get)


def with_spread(seconds):
    spread = f"{min(seconds):.2f} to {max(seconds):.2f}" if len(seconds) > 1 else "one run"
    return f"{statistics.median(seconds):.2f} ({spread})"
