"""What a kind of experiment states a claim with: the comparisons that would bear it out in a study."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from gecflow.decoding.setting import Setting
from gecflow.metrics.formulas import Values
from gecflow.report.cells import Cell
from gecflow.report.results import Results
from gecflow.study.plan import Plan
from gecflow.study.records import read_record


class Contrast(NamedTuple):
    """One comparison, turned so that a positive value favours its claim."""

    model: str
    set: str
    what: str
    values: Values  # the observed value and then its resamples, as from `Cell.measure`

    def with_allowance(self, points: int) -> "Contrast":
        """For a claim that one system is not worse than another by more than so many points."""
        return self._replace(what=f"{self.what} + {points}", values=self.values + points)


class Evidence:
    """The results of all of a study's experiments, since a claim may rest on several."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.study = plan, plan.study
        self.results = {name: Results(plan, name) for name in self.study.experiments}

    def experiments(self, *kinds: str) -> list[Results]:
        return [results for results in self.results.values() if results.spec.kind in kinds]

    def cells(self, *kinds: str) -> Iterator[Cell]:
        """The scored cells of the study's own models, in experiments of these kinds."""
        for results in self.experiments(*kinds):
            yield from (cell for cell in results.cells if cell.metrics and cell.is_model)

    def knn_systems(self, cell: Cell, synthetic: bool) -> list[str]:
        """Those with the paper's settings and a wholly synthetic or wholly authentic store, smallest store first."""
        sizes = {}
        for name, system in cell.systems.items():
            store = system["setting"]["datastore"]
            if store and Setting(**system["setting"]) == Setting(datastore=store) and not name.endswith("-tuned"):
                datasets = [self.study.datasets[dataset] for dataset in self.plan.store_datasets(store)]
                if all(dataset.is_synthetic == synthetic for dataset in datasets):
                    record = read_record(self.plan.layout.record("datastores", cell.runs[0].name, store))
                    sizes[name] = record["entries"]
        return sorted(sizes, key=sizes.__getitem__)


class Claim(NamedTuple):
    number: str
    statement: str
    contrasts: Callable[[Evidence], Iterator[Contrast]]


def difference(cell: Cell, first: str, second: str, metric: str = "", quantity: str = "score") -> Contrast:
    """The first system's quantity less the second's."""
    what = f"{cell.title(metric) if quantity == 'score' else quantity}: ({cell.label(first)}) − ({cell.label(second)})"
    values = cell.measure(first, metric, quantity) - cell.measure(second, metric, quantity)
    return Contrast(cell.model, cell.set, what, values)
