"""Ending a job's log with what the job used, so that a cluster can be asked for the right amount."""

import logging
import resource
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

log = logging.getLogger(__name__)

_BYTES_PER_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


@contextmanager
def logging_usage() -> Iterator[None]:
    """Silent after a failure, whose own message must stay the log's last."""
    started = monotonic()
    yield
    # The children are workers, or fairseq. The system keeps the peak of the largest alone, and not of their sum.
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    log.info("took %.0f s, and its largest process %.0f MB", monotonic() - started, peak * _BYTES_PER_RSS_UNIT / 1e6)
