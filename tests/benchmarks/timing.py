"""Clocking work, and finding a baseline's best batch size."""

import time


def timed(work, *arguments):
    started = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - started, result


def at_best_batch_size(timed_run, count):
    """From 16, double or else halve the size for as long as that is faster. Returns it with its seconds and result."""
    tried = {16: timed_run(16)}
    for step in (2, 0.5):
        size = 16
        while size == min(tried, key=lambda size: tried[size][0]) and (size < count if step > 1 else size > 1):
            size = int(size * step)
            tried[size] = timed_run(size)
    return min(tried.items(), key=lambda item: item[1][0])
