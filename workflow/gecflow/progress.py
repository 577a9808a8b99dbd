"""Progress on standard error, for terminals and for log files."""

import sys
from typing import Any

from tqdm import tqdm


def progress_bar(description: str, unit: str, total: int | None = None, initial: int = 0, shown: bool = True) -> Any:
    """A bar that stays silent for quick work, and is redrawn rarely when it goes to a log."""
    interval = 0.5 if sys.stderr.isatty() else 20
    return tqdm(
        desc=description,
        unit=f" {unit}",
        total=total,
        initial=initial,
        delay=3,
        mininterval=interval,
        maxinterval=interval,
        disable=not shown,
    )
