"""A pass holds all its exact stores at once, so each must cost no more memory than its keys."""

import subprocess
import sys

# Prints the memory that 64 stores take, as a multiple of their keys in float32.
OPEN_STORES = """
import numpy as np, psutil, torch
from gecflow.datastore.exact import ExactIndex

SMALL = []

class Keys:
    def __init__(self, count):
        self.count = count

    def iter_half_keys(self, rows):
        for first in range(0, self.count, rows):
            # Small things that stay, as a real store's do, and so pin the heap's holes in place.
            SMALL.extend(np.empty(size, np.uint8) for size in range(8, 128, 8) for _ in range(30))
            yield np.ones((min(rows, self.count - first), 512), np.float16)

def opened(counts):
    return [ExactIndex([Keys(count)], torch.device("cpu")) for count in counts]

counts = [4096] * 64
opened(counts[:1])
before = psutil.Process().memory_info().rss
stores = opened(counts)
print((psutil.Process().memory_info().rss - before) / (sum(counts) * 512 * 4))
"""


def test_exact_stores_leave_no_holes_in_the_heap(monkeypatch):
    monkeypatch.setenv("MALLOC_MMAP_THRESHOLD_", str(2**30))  # as in a study's jobs
    monkeypatch.setenv("MALLOC_TRIM_THRESHOLD_", str(2**31))
    share = float(subprocess.check_output([sys.executable, "-c", OPEN_STORES]))
    assert 0.8 < share < 1.4
