"""What a kind of experiment states a claim with: the comparisons that would bear it out in a study."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from gecflow.metrics.seeds import Measure
from gecflow.results.cells import Cell
from gecflow.results.comparisons import Results
from gecflow.results.materials.materials import Materials


class Contrast(NamedTuple):
    """One comparison, turned so that a positive value favours its claim."""

    model: str
    set: str
    what: str
    values: Measure
    # What the verdict must be read with, as a sentence.
    context: str = ""
    # If it is shown but not counted: the reason, to follow "Not counted:".
    aside: str = ""
    # Comparisons on one model and set that share this name count as one, which is for the claim only if all are.
    jointly: str = ""

    def with_allowance(self, points: int) -> "Contrast":
        """For a claim that one system is not worse than another by more than so many points."""
        return self._replace(what=f"{self.what} + {points}", values=self.values + points)


@dataclass
class Evidence:
    """The results of all of a study's experiments, since a claim may rest on several."""

    study: Materials
    results: dict[str, Results]  # by experiment

    def experiments(self, *kinds: str) -> list[Results]:
        return [results for results in self.results.values() if results.kind in kinds]

    def cells(self, *kinds: str) -> Iterator[Cell]:
        """The scored cells of the study's own models, in experiments of these kinds."""
        for results in self.experiments(*kinds):
            yield from (cell for cell in results.cells if cell.metrics and cell.is_model)


class Claim(NamedTuple):
    number: str
    statement: str
    contrasts: Callable[[Evidence], Iterator[Contrast]]
    # What a study must have for any comparison, to follow "It needs".
    needs: str = "an experiment with the systems that it compares"


def difference(cell: Cell, first: str, second: str, metric: str = "", quantity: str = "score") -> Contrast:
    """The first system's quantity less the second's."""
    what = f"{cell.title(metric) if quantity == 'score' else quantity}: ({cell.name(first)}) − ({cell.name(second)})"
    values = cell.measure(first, metric, quantity) - cell.measure(second, metric, quantity)
    return Contrast(cell.model, cell.set, what + cell.seed_caveat, values)


def not_lower(cell: Cell, first: str, second: str, metric: str = "", *, by: int) -> Contrast:
    """For a claim that the first system scores no more than so many points below the second."""
    contrast = difference(cell, first, second, metric).with_allowance(by)
    if (score := cell.score(second, metric)) > by:
        return contrast
    reason = f"{cell.set}, where {cell.name(second)} scores {score:.2f} and so nothing could fail"
    return contrast._replace(aside=reason)
