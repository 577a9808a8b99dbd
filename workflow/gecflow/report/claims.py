"""The two papers' claims, each as the comparisons that would bear it out in a study.

A measurement is an array of the observed value and then its resamples, so any arithmetic on measurements of one
set is a paired bootstrap. Every contrast is turned so that a positive value favours the claim.
"""

from collections.abc import Callable, Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from gecflow.decoding.setting import Setting
from gecflow.metrics.bootstrap import resampled
from gecflow.metrics.formulas import Values
from gecflow.metrics.statistics import F_SCORES
from gecflow.report.results import METRIC_TITLES, Cell, cells_of
from gecflow.study.experiments import PLAIN
from gecflow.study.plan import Plan
from gecflow.study.records import read_record


class Contrast(NamedTuple):
    model: str
    set: str
    what: str
    values: Values


class Evidence:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.study = plan, plan.study
        self._cells = {name: list(cells_of(plan, name).values()) for name in self.study.experiments}

    def cells(self, *kinds: str) -> Iterator[Cell]:
        for name, spec in self.study.experiments.items():
            if spec.kind in kinds:
                yield from (cell for cell in self._cells[name] if cell.record["metrics"])

    def measure(self, cell: Cell, system: str, metric: str = "", quantity: str = "score", tag: str = "") -> Values:
        statistics = cell.statistics(system, metric or cell.record["metrics"][0])
        statistics = statistics.for_tags(tag) if tag else statistics
        observed = statistics.summary()[quantity]
        return np.append(observed, resampled(statistics, self.study.resamples, self.study.seed, quantity))

    def knn_systems(self, cell: Cell, synthetic: bool) -> list[str]:
        """Those with the paper's settings and a wholly synthetic or wholly authentic store, smallest store first."""
        sizes = {}
        for name, system in cell.systems.items():
            store = system["setting"]["datastore"]
            if store and Setting(**system["setting"]) == Setting(datastore=store) and not name.endswith("-tuned"):
                datasets = [self.study.datasets[dataset] for dataset in self.plan.store_datasets(store)]
                if all(dataset.is_synthetic == synthetic for dataset in datasets):
                    sizes[name] = read_record(self.plan.layout.record("datastores", cell.model, store))["entries"]
        return sorted(sizes, key=sizes.__getitem__)

    def difference(self, cell: Cell, first: str, second: str, metric: str = "", quantity: str = "score") -> Contrast:
        measured = METRIC_TITLES[metric or cell.record["metrics"][0]] if quantity == "score" else quantity
        what = f"{measured}: ({cell.systems[first]['label']}) − ({cell.systems[second]['label']})"
        values = self.measure(cell, first, metric, quantity) - self.measure(cell, second, metric, quantity)
        return Contrast(cell.model, cell.set, what, values)


def _with_allowance(contrast: Contrast, points: int) -> Contrast:
    return contrast._replace(what=f"{contrast.what} + {points}", values=contrast.values + points)


def _precision_up_recall_down(evidence: Evidence) -> Iterator[Contrast]:
    for cell in evidence.cells("main"):
        for system in evidence.knn_systems(cell, synthetic=False) if cell.record["metrics"][0] in F_SCORES else []:
            yield evidence.difference(cell, system, PLAIN, quantity="precision")
            yield evidence.difference(cell, PLAIN, system, quantity="recall")


def _stronger_gain_less(evidence: Evidence) -> Iterator[Contrast]:
    gains: dict[str, dict[str, tuple[float, Values]]] = {}
    for cell in evidence.cells("main", "finetune-vs-knn"):
        for system in evidence.knn_systems(cell, synthetic=False)[-1:]:
            plain = evidence.measure(cell, PLAIN)
            gains.setdefault(cell.set, {})[cell.model] = plain[0], evidence.measure(cell, system) - plain
    for set_name, models in gains.items():
        for weaker, stronger in combinations(sorted(models, key=lambda model: models[model][0]), 2):
            what = f"gain of {weaker} − gain of {stronger}"
            yield Contrast(weaker, set_name, what, models[weaker][1] - models[stronger][1])


def _larger_helps(evidence: Evidence) -> Iterator[Contrast]:
    for cell in evidence.cells("main"):
        if len(systems := evidence.knn_systems(cell, synthetic=True)) > 1:
            yield evidence.difference(cell, systems[-1], systems[0])


def _synthetic_helps(evidence: Evidence) -> Iterator[Contrast]:
    for cell in evidence.cells("main"):
        for system in evidence.knn_systems(cell, synthetic=True)[-1:]:
            yield evidence.difference(cell, system, PLAIN)


def _moderate_lambda(evidence: Evidence) -> Iterator[Contrast]:
    for cell in evidence.cells("lambda"):
        named = {(s["setting"]["datastore"], s["setting"]["lambda"]): name for name, s in cell.systems.items()}
        for store in dict.fromkeys(store for store, _ in named if store):
            for first, second, quantity in ((0.4, 0, "score"), (0.4, 0.8, "score"), (0.8, 0.5, "fp")):
                one, other = named.get((store, first)), named.get((store, second)) if second else PLAIN
                if one and other:
                    yield evidence.difference(cell, one, other, quantity=quantity)


def _targeted_overcorrects(evidence: Evidence) -> Iterator[Contrast]:
    for cell in evidence.cells("targeted"):
        terms = [
            sign * evidence.measure(cell, system, quantity=quantity, tag=facts["label"])
            for name, facts in cell.systems.items()
            if name != PLAIN
            for sign, system, quantity in ((1, name, "fp"), (-1, PLAIN, "fp"), (-1, name, "tp"), (1, PLAIN, "tp"))
        ]
        if terms:
            yield Contrast(cell.model, cell.set, "added FP − added TP, summed over tags", np.sum(terms, axis=0))


def _joining_hurts(evidence: Evidence) -> Iterator[Contrast]:
    for cell in evidence.cells("targeted-mix"):
        _, authentic, *joined = cell.systems
        yield from (evidence.difference(cell, authentic, system) for system in joined)


def _finetuning_wins(evidence: Evidence) -> Iterator[Contrast]:
    cells = list(evidence.cells("finetune-vs-knn"))
    for cell in cells:
        for name, system in cell.systems.items():
            if system["setting"]["datastore"]:
                tuned = next(other for other in cells if (other.model, other.set) == (system["baseline"][0], cell.set))
                values = evidence.measure(tuned, PLAIN) - evidence.measure(cell, name)
                yield Contrast(tuned.model, cell.set, f"plain − ({cell.model}, {system['label']})", values)


def _synthetic_explains(evidence: Evidence) -> Iterator[Contrast]:
    for cell in evidence.cells("example-match"):
        for authentic in evidence.knn_systems(cell, synthetic=False)[-1:]:
            for synthetic in evidence.knn_systems(cell, synthetic=True):
                yield _with_allowance(evidence.difference(cell, synthetic, authentic, "same-tag"), 5)


def _local_and_rivals(evidence: Evidence, *rivals: str) -> Iterator[tuple[Cell, str, str]]:
    for cell in evidence.cells("diversity"):
        for size in dict.fromkeys(system["setting"]["nbest"] for system in cell.systems.values()):
            yield from ((cell, f"local-n{size}", f"{rival}-n{size}") for rival in rivals)


def _local_leads(metric: str) -> Callable[[Evidence], Iterator[Contrast]]:
    return lambda evidence: (
        evidence.difference(*pair, metric) for pair in _local_and_rivals(evidence, PLAIN, "global")
    )


def _local_keeps_quality(evidence: Evidence) -> Iterator[Contrast]:
    return (_with_allowance(evidence.difference(*pair), 1) for pair in _local_and_rivals(evidence, PLAIN))


def _local_nearest_references(evidence: Evidence) -> Iterator[Contrast]:
    for cell, local, rival in _local_and_rivals(evidence, PLAIN, "global"):
        references = evidence.measure(cell, local.replace("local", "references"), "word-types")
        own, other = (abs(evidence.measure(cell, system, "word-types") - references) for system in (local, rival))
        what = f"distance from the references' word types: ({cell.systems[rival]['label']}) − local"
        yield Contrast(cell.model, cell.set, what, other - own)


CLAIMS: dict[str, tuple[str, Callable[[Evidence], Iterator[Contrast]]]] = {
    "K1": ("kNN raises precision and lowers recall", _precision_up_recall_down),
    "K2": ("Stronger base models gain less", _stronger_gain_less),
    "K3": ("Larger datastores help", _larger_helps),
    "K4": ("Synthetic examples can help", _synthetic_helps),
    "K5": ("A moderate λ is best, and false positives climb above 0.5", _moderate_lambda),
    "K6": ("A targeted store adds more false than true positives for its tag", _targeted_overcorrects),
    "K7": ("Adding targeted examples to an authentic store lowers F0.5", _joining_hurts),
    "K8": ("Fine-tuning on data beats retrieving from it", _finetuning_wins),
    "K9": ("Synthetic examples explain edits as well as authentic ones", _synthetic_explains),
    "D1": ("Local search covers more references", _local_leads("coverage")),
    "D2": ("Local search keeps correct text better", _local_leads("df")),
    "D3": ("Local search costs almost no 1-best quality", _local_keeps_quality),
    "D4": ("Local search's word-type count is nearest the references'", _local_nearest_references),
}
