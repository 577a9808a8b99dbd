"""Progress on standard error, for terminals and for log files."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

_IN_A_LOG = "{desc} {percentage:.0f}%, {remaining} left"
_IN_A_LOG_WITHOUT_TOTAL = "{desc}: {n_fmt}{unit}"


def progress_bar(
    description: str,
    unit: str,
    total: int | None = None,
    initial: int = 0,
    shown: bool = True,
    items: Iterable[Any] | None = None,
) -> Any:
    """A bar that stays silent for quick work, and is redrawn rarely when it goes to a log. It can wrap `items`."""
    interval = 0.5 if sys.stderr.isatty() else 20
    return tqdm(
        items,
        desc=description,
        unit=f" {unit}",
        total=total,
        initial=initial,
        delay=3,
        mininterval=interval,
        maxinterval=interval,
        disable=not shown,
        # A study's console shows the last line of each running job's log, so there the line is short.
        bar_format=None if sys.stderr.isatty() else _IN_A_LOG if total else _IN_A_LOG_WITHOUT_TOTAL,
    )
