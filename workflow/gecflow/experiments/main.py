"""Every model × datastore × λ against the plain model: Vasselli and Watanabe (2023), Table 3."""

from collections.abc import Iterator
from itertools import cycle, product
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field

from gecflow.experiments.papers import knn_claims
from gecflow.experiments.papers.published import published_by_store_size
from gecflow.experiments.shared import KINDS, RERANKING_CAVEAT, KindWithStores, Lambdas, tuner_faults
from gecflow.metrics.seeds import tested
from gecflow.results.cells import Cell
from gecflow.results.claims import Claim, Evidence
from gecflow.results.comparisons import Results
from gecflow.results.figures import as_text, panels, styles
from gecflow.results.kind import Kind
from gecflow.results.materials.materials import Materials
from gecflow.results.materials.section import Name
from gecflow.results.systems import PLAIN, Findings, System, knn_system, plain_system, tuned_system
from gecflow.results.table import Table


def _draw_published(panel: Any, study: Materials, set_name: str) -> None:
    """The paper's synthetic stores, each model's beside a dotted line at its plain score."""
    spec = study.sets[set_name]
    published = published_by_store_size(spec.corpus, spec.metrics[0]) if spec.sentences == (None, None) else {}
    for (model, scores), marker in zip(published.items(), cycle("s^D")):
        plain = scores.pop(0)
        panel.plot(list(scores), list(scores.values()), f"{marker}-", color="grey", ms=4, label=f"published: {model}")
        panel.hlines(plain, min(scores) / 2, max(scores) * 2, "grey", "dotted", linewidth=1)
    if published:
        panel.plot([], [], color="grey", linestyle="dotted", linewidth=1, label="published: plain search")


@KINDS.register("main")
class Main(KindWithStores):
    """Each model with each datastore and λ, against its plain search."""

    lambdas: Lambdas = Field(default=[0.5], description="The weights of the datastore.")
    tuned_by: Name | None = Field(default=None, description="A `tune` experiment, whose choices are decoded too.")

    title = "Each system against its baseline"
    figure_note = (
        "Score against the number of pairs in the datastore. "
        "A bar is the 95% interval of the difference from plain search, drawn around the system's score."
    )
    needs_gold = False
    claims: ClassVar[tuple[Claim, ...]] = knn_claims.MAIN

    def faults(self, study: Materials, tuner: Kind | None) -> Iterator[str]:
        return tuner_faults(tuner, "tune")

    def systems(self, model: str, findings: Findings) -> Iterator[System]:
        yield plain_system(self.decoding)
        if None in findings.tuned:
            yield tuned_system(self.setting(**findings.tuned[None]), None)
        for store in self.datastores_for(model):
            yield from (knn_system(self.decoding, store, share) for share in self.lambdas if share)
            if store in findings.tuned:
                setting = self.setting(**{**findings.tuned[store], "datastore": store})
                yield tuned_system(setting, store)

    @classmethod
    def behind_claims(cls, evidence: Evidence) -> list[Table]:
        note = "Gain is over the smaller store, in the set's first metric, with its unadjusted 95% interval."
        note += " The costs are the first seed's."
        note += RERANKING_CAVEAT
        rows = list(knn_claims.steps_in_size(evidence))
        return [Table("K3: each step in a synthetic store's size", rows, note, in_csv=False)]

    def figure_name(self, name: str) -> str | None:
        has_sizes = any(len(self.datastores_for(model)) > 1 for model in self.models)
        return f"{name}-store-size" if has_sizes else None

    def draw(self, results: Results, stem: Path) -> None:
        models = [model for model in self.models if len(self.datastores_for(model)) > 1]
        sets = [name for name in self.sets if results.study.has_gold(name)]
        with panels(stem, len(models), max(len(sets), 1), (4.8, 3.6)) as axes:
            for (model, set_name), panel in zip(product(models, sets), axes.flat, strict=False):
                cell = results.cell(model, set_name)
                plain = cell.score(PLAIN)
                panel.axhline(plain, color="black", linestyle="--", linewidth=1, label=as_text(cell.label(PLAIN)))
                lines = self._by_size(results, cell)
                stores = (cell.systems[next(iter(line.values()))].setting.datastore for line in lines.values())
                for (label, line), style in zip(lines.items(), styles(results.study, stores), strict=True):
                    tests = [tested(cell.measure(system) - cell.measure(PLAIN)) for system in line.values()]
                    panel.plot(list(line), [plain + test.delta for test in tests], label=label, **style)
                    panel.vlines(
                        list(line), *([plain + test.ci[end] for test in tests] for end in (0, 1)), style["color"]
                    )
                if results.study.papers:
                    _draw_published(panel, results.study, set_name)
                panel.set(title=f"{as_text(cell.model_name)} on {set_name}{cell.seed_caveat}", ylabel=cell.title())
                panel.set(xlabel="Sentence pairs in the datastore", xscale="log")

    def _by_size(self, results: Results, cell: Cell) -> dict[str, dict[int, str]]:
        """A line for each source of pairs and each λ, with its systems by their store's size."""
        lines: dict[str, dict[int, str]] = {}
        for store, share in product(self.datastores_for(cell.model), filter(None, self.lambdas)):
            system = knn_system(self.decoding, store, share).name
            label = f"kNN with {results.study.datastores[store].data or store}, λ={share:g}"
            lines.setdefault(label, {})[cell.store_record(system).pairs] = system
        return {label: dict(sorted(line.items())) for label, line in lines.items()}
