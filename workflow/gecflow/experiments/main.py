"""Every model × datastore × λ against the plain model: Vasselli and Watanabe (2023), Table 3."""

from collections.abc import Iterator
from itertools import combinations, cycle, product
from pathlib import Path
from typing import ClassVar, NamedTuple

from pydantic import Field

from gecflow.experiments.with_stores import KindWithStores
from gecflow.metrics.formulas import Values
from gecflow.report.cells import Cell
from gecflow.report.claims import Claim, Contrast, Evidence, difference
from gecflow.report.figures import COLOURS, panels
from gecflow.report.results import Results, tested
from gecflow.study.experiments import KINDS, PLAIN, Findings, Lambdas, System
from gecflow.study.layout import Layout
from gecflow.study.materials import Materials
from gecflow.study.records import read_record
from gecflow.study.section import Name
from gecflow.study.seeds import owner_of


class _Gain(NamedTuple):
    plain_score: float
    gain: Values


def _precision_up_recall_down(evidence: Evidence) -> Iterator[Contrast]:
    for cell in evidence.cells("main"):
        if "recall" in cell.summary(PLAIN):
            for system in evidence.knn_systems(cell, synthetic=False):
                yield difference(cell, system, PLAIN, quantity="precision")
                yield difference(cell, PLAIN, system, quantity="recall")


def _stronger_gain_less(evidence: Evidence) -> Iterator[Contrast]:
    gains: dict[str, dict[str, _Gain]] = {}  # by set and model, from its largest authentic store
    for cell in evidence.cells("main", "finetune-vs-knn"):
        for system in evidence.knn_systems(cell, synthetic=False)[-1:]:
            gain = _Gain(cell.score(PLAIN), cell.measure(system) - cell.measure(PLAIN))
            gains.setdefault(cell.set, {})[cell.model] = gain
    for set_name, models in gains.items():
        for weaker, stronger in combinations(sorted(models, key=lambda model: models[model].plain_score), 2):
            what = f"gain of {weaker} − gain of {stronger}"
            yield Contrast(weaker, set_name, what, models[weaker].gain - models[stronger].gain)


def _larger_helps(evidence: Evidence) -> Iterator[Contrast]:
    for cell in evidence.cells("main"):
        if len(by_size := evidence.knn_systems(cell, synthetic=True)) > 1:
            yield difference(cell, by_size[-1], by_size[0])


def _synthetic_helps(evidence: Evidence) -> Iterator[Contrast]:
    for cell in evidence.cells("main"):
        for largest in evidence.knn_systems(cell, synthetic=True)[-1:]:
            yield difference(cell, largest, PLAIN)


@KINDS.register("main")
class Main(KindWithStores):
    """Each model with each datastore and λ, against its plain search."""

    lambdas: Lambdas = Field(default=[0.5], description="The weights of the datastore.")
    tuned_by: Name | None = Field(default=None, description="A `tune` experiment, whose choices are decoded too.")

    title = "kNN-GEC against the plain model"
    needs_gold = False
    needs_stores = False
    claims: ClassVar[tuple[Claim, ...]] = (
        Claim("K1", "kNN raises precision and lowers recall", _precision_up_recall_down),
        Claim("K2", "Stronger base models gain less", _stronger_gain_less),
        Claim("K3", "Larger datastores help", _larger_helps),
        Claim("K4", "Synthetic examples can help", _synthetic_helps),
    )

    def systems(self, model: str, findings: Findings) -> Iterator[System]:
        yield self.plain_system()
        if None in findings.tuned:
            yield System("tuned", "tuned on dev", self.setting(**findings.tuned[None]), PLAIN)
        for store in self.datastores_for(model):
            yield from (self.knn_system(store, share) for share in self.lambdas if share)
            if store in findings.tuned:
                setting = self.setting(**{**findings.tuned[store], "datastore": store})
                yield System(f"{store}-tuned", f"{store}, tuned on dev", setting, PLAIN)

    def figure_name(self, name: str) -> str | None:
        has_sizes = any(len(self.datastores_for(model)) > 1 for model in self.models)
        return f"{name}-store-size" if has_sizes else None

    def draw(self, results: Results, stem: Path) -> None:
        """Score against the store's size. The bars are the 95% interval of the difference from plain search."""
        models = [model for model in self.models if len(self.datastores_for(model)) > 1]
        sets = [name for name in self.sets if results.study.has_gold(name)]
        with panels(stem, len(models), max(len(sets), 1), (4.8, 3.6)) as axes:
            for (model, set_name), panel in zip(product(models, sets), axes.flat, strict=False):
                cell = results.cell(model, set_name)
                plain = cell.score(PLAIN)
                panel.axhline(plain, color="black", linestyle="--", linewidth=1, label="no datastore")
                for (label, line), colour in zip(self._by_size(results, cell).items(), cycle(COLOURS)):
                    tests = [tested(cell.measure(system) - cell.measure(PLAIN)) for system in line.values()]
                    panel.plot(list(line), [plain + test.delta for test in tests], "o-", color=colour, label=label)
                    panel.vlines(list(line), *([plain + test.ci[end] for test in tests] for end in (0, 1)), colour)
                panel.set(title=f"{model} on {set_name}", ylabel=cell.title())
                panel.set(xlabel="Sentence pairs in the datastore", xscale="log")

    def _by_size(self, results: Results, cell: Cell) -> dict[str, dict[int, str]]:
        """A line for each source of pairs and each λ, with its systems by their store's size."""
        lines: dict[str, dict[int, str]] = {}
        for store, share in product(self.datastores_for(cell.model), filter(None, self.lambdas)):
            size = read_record(results.plan.layout.record("datastores", cell.runs[0].name, store))["pairs"]
            label = f"{results.study.datastores[store].data or store}, λ={share:g}"
            lines.setdefault(label, {})[size] = self.knn_system(store, share).name
        return {label: dict(sorted(line.items())) for label, line in lines.items()}

    def further_records(self, study: Materials, layout: Layout, model: str, set_name: str) -> list[Path]:
        return [layout.record("datastores", model, store) for store in self.datastores_for(owner_of(model))]
