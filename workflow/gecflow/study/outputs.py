"""What a kind of experiment gets when it has more to measure than its metrics."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gecflow.decoding.hypothesis import Hypothesis
from gecflow.metrics.statistics import Statistics

if TYPE_CHECKING:
    from gecflow.models.model import Model


@dataclass
class Outputs:
    """All that one model wrote for one set in one experiment."""

    source: Path
    # With those of the set's `more_references`.
    references: list[Path]
    # By system: its label, setting and baseline; and for each sentence its hypotheses, best first.
    systems: dict[str, dict[str, Any]]
    hypotheses: dict[str, list[list[Hypothesis]]]
    open_model: Callable[[], "Model"]
    store_path: Callable[[str], Path]

    # An experiment adds to these three. Only the folder may hold text of the corpus, since the others go into git.
    folder: Path
    statistics: dict[str, Statistics]  # by "SYSTEM/METRIC"
    facts: dict[str, Any]
