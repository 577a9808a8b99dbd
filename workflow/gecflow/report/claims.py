"""What a kind of experiment states a claim with: the comparisons that would bear it out in a study."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from gecflow.decoding.setting import Setting
from gecflow.metrics.formulas import Values
from gecflow.report.cells import Cell
from gecflow.report.results import Results
from gecflow.results.materials.specs import Dataset
from gecflow.results.records import read_record
from gecflow.study.experiments import TUNED
from gecflow.study.plan.plan import Plan


class Contrast(NamedTuple):
    """One comparison, turned so that a positive value favours its claim."""

    model: str
    set: str
    what: str
    values: Values  # the observed value and then its resamples, as from `Cell.measure`
    # What the verdict must be read with, as a sentence.
    context: str = ""
    # If it is shown but not counted: the reason, to follow "Not counted:".
    aside: str = ""
    # Comparisons on one model and set that share this name count as one, which is for the claim only if all are.
    jointly: str = ""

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
            is_as_published = store and has_papers_settings(cell, name, datastore=store) and not name.endswith(TUNED)
            if is_as_published and all(dataset.is_synthetic == synthetic for dataset in self._datasets(store)):
                sizes[name] = self.store_record(cell, name)["entries"]
        return sorted(sizes, key=sizes.__getitem__)

    def store_record(self, cell: Cell, system: str) -> dict[str, Any]:
        store = cell.systems[system]["setting"]["datastore"]
        return read_record(self.plan.layout.record("datastores", cell.runs[0].name, store))

    def was_trained_on(self, model: str, store: str) -> bool:
        """Whether any stage of its training in this study had pairs of the same origin as the store's."""
        specs = (self.study.models[name] for name in self.study.lineage(model))
        return not _origins(self._datasets(store)).isdisjoint(
            _origins(self.study.datasets[spec.data] for spec in specs if spec.data)
        )

    def _datasets(self, store: str) -> list[Dataset]:
        return [self.study.datasets[dataset] for dataset in self.plan.store_datasets(store)]


def _origins(datasets: Iterable[Dataset]) -> set[tuple[str, str]]:
    return {(part.corpus, dataset.make) for dataset in datasets for part in dataset.corpora}


class Claim(NamedTuple):
    number: str
    statement: str
    contrasts: Callable[[Evidence], Iterator[Contrast]]
    # What a study must have for any comparison, to follow "It needs".
    needs: str = "an experiment with the systems that it compares"


def has_papers_settings(cell: Cell, system: str, **keys: Any) -> bool:
    """Whether every seed decoded it with these keys, and with the papers' values for all others."""
    expected = Setting(**keys).effective()
    return all(run.setting(system).effective() == expected for run in cell.runs)


def is_tuned_knn(cell: Cell, system: str) -> bool:
    """Whether it is kNN-GEC in every seed, at the setting that dev chose. That may put a spell-checker before it."""
    settings = (run.setting(system) for run in cell.runs)
    return system.endswith(TUNED) and all(setting.datastore and not setting.is_beyond_papers for setting in settings)


def difference(cell: Cell, first: str, second: str, metric: str = "", quantity: str = "score") -> Contrast:
    """The first system's quantity less the second's."""
    what = f"{cell.title(metric) if quantity == 'score' else quantity}: ({cell.label(first)}) − ({cell.label(second)})"
    values = cell.measure(first, metric, quantity) - cell.measure(second, metric, quantity)
    return Contrast(cell.model, cell.set, what + cell.seed_caveat, values)


def not_lower(cell: Cell, first: str, second: str, metric: str = "", *, by: int) -> Contrast:
    """For a claim that the first system scores no more than so many points below the second."""
    contrast = difference(cell, first, second, metric).with_allowance(by)
    if (score := cell.score(second, metric)) > by:
        return contrast
    reason = f"{cell.model} on {cell.set}, where {cell.label(second)} scores {score:.2f} and so nothing could fail"
    return contrast._replace(aside=reason)
