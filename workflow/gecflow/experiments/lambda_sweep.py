"""True and false positives against λ: Vasselli and Watanabe (2023), Figures 1 and 2."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import Field

from gecflow.experiments.papers import knn_claims
from gecflow.experiments.shared import KINDS, KindWithStores, Lambdas
from gecflow.results.comparisons import Results
from gecflow.results.figures import as_text, panels, store_colours, whole_ticks
from gecflow.results.systems import Findings, System, knn_system, plain_system
from gecflow.results.table import Table


@KINDS.register("lambda")
class Lambda(KindWithStores):
    """True and false positives against λ, with a figure."""

    lambdas: Lambdas = Field(default=[step / 10 for step in range(10)], description="The weights of the datastore.")

    title = "The effect of λ"
    figure_note = "The right and the wrong edits that ERRANT counts, as the neighbours' share λ grows."
    own_metrics = ("errant",)
    is_sweep = True
    takes_other_systems = False
    claims = knn_claims.LAMBDA

    def systems(self, model: str, findings: Findings) -> Iterator[System]:
        yield plain_system(self.decoding)
        for store in self.datastores_for(model):
            yield from (knn_system(self.decoding, store, share) for share in sorted(self.lambdas) if share)

    def tables(self, results: Results) -> list[Table]:
        return []  # the table of every score and test says it all

    def draw(self, results: Results, stem: Path) -> None:
        columns = max(len(self.datastores_for(model)) for model in self.models)
        with panels(stem, len(results.cells), columns, (4.6, 3.3), sharey="row") as axes:
            for cell, row in zip(results.cells, axes, strict=True):
                for store, panel in zip(self.datastores_for(cell.model), row, strict=False):
                    by_lambda = knn_claims.systems_by_lambda(cell, store)
                    counts = {share: cell.summary(name) for share, name in by_lambda.items()}
                    true, false = ([summary[key] for summary in counts.values()] for key in ("tp", "fp"))
                    colour = store_colours(results.study)[store]
                    panel.plot(list(counts), true, "o-", color=colour)
                    panel.plot(list(counts), false, "s--", color=colour, mfc="white")
                    # The panels share a legend, although their stores differ in colour.
                    panel.plot([], [], "o-", color="black", label="True positives")
                    panel.plot([], [], "s--", color="black", mfc="white", label="False positives")
                    panel.set(
                        title=f"{as_text(cell.model_name)}, kNN with {store}\non {cell.set}",
                        xlabel="λ",
                        ylabel="Edits (ERRANT)",
                    )
                    whole_ticks(panel.yaxis)
                row[0].set_ylim(bottom=0)
