"""True and false positives against λ: Vasselli and Watanabe (2023), Figures 1 and 2."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import Field

from gecflow.experiments.with_stores import KindWithStores
from gecflow.report.cells import Cell
from gecflow.report.claims import Claim, Contrast, Evidence, difference, has_papers_settings
from gecflow.report.figures import BLUE, RED, panels, whole_ticks
from gecflow.report.results import Results
from gecflow.report.table import Table
from gecflow.study.experiments import KINDS, PLAIN, Findings, Lambdas, System

_IN_A_SWEEP = "in a lambda experiment with the paper's other settings"


def _systems_by_lambda(cell: Cell, store: str) -> dict[float, str]:
    settings = {name: system["setting"] for name, system in cell.systems.items()}
    return {0: PLAIN} | {setting["lambda"]: name for name, setting in settings.items() if setting["datastore"] == store}


def _sweeps(evidence: Evidence, *shares: float) -> Iterator[tuple[Cell, str, list[str]]]:
    """Each cell and store with systems at these λ that have the paper's other settings, and those systems."""
    for cell in evidence.cells("lambda"):
        for store in dict.fromkeys(filter(None, (one["setting"]["datastore"] for one in cell.systems.values()))):
            by_lambda = _systems_by_lambda(cell, store)
            keys = {share: {"datastore": store, "lambda": share} if share else {} for share in shares}
            if all(share in by_lambda and has_papers_settings(cell, by_lambda[share], **keys[share]) for share in keys):
                yield cell, store, [by_lambda[share] for share in shares]


def _moderate_is_best(evidence: Evidence) -> Iterator[Contrast]:
    for cell, store, (moderate, *extremes) in _sweeps(evidence, 0.4, 0, 0.8):
        yield from (difference(cell, moderate, extreme)._replace(jointly=store) for extreme in extremes)


def _false_positives_climb(evidence: Evidence) -> Iterator[Contrast]:
    return (difference(cell, high, half, quantity="fp") for cell, _, (high, half) in _sweeps(evidence, 0.8, 0.5))


@KINDS.register("lambda")
class Lambda(KindWithStores):
    """True and false positives against λ, with a figure."""

    lambdas: Lambdas = Field(default=[step / 10 for step in range(10)], description="The weights of the datastore.")

    title = "The effect of λ"
    own_metrics = ("errant",)
    is_sweep = True
    takes_other_systems = False
    claims = (
        Claim("K5a", "A moderate λ is best", _moderate_is_best, f"λ = 0.4 and 0.8 {_IN_A_SWEEP}"),
        Claim("K5b", "False positives climb above λ = 0.5", _false_positives_climb, f"λ = 0.5 and 0.8 {_IN_A_SWEEP}"),
    )

    def systems(self, model: str, findings: Findings) -> Iterator[System]:
        yield self.plain_system()
        for store in self.datastores_for(model):
            yield from (self.knn_system(store, share) for share in sorted(self.lambdas) if share)

    def tables(self, results: Results) -> list[Table]:
        return []  # the table of every score and test says it all

    def draw(self, results: Results, stem: Path) -> None:
        columns = max(len(self.datastores_for(model)) for model in self.models)
        with panels(stem, len(results.cells), columns, (4.6, 3.3), sharey="row") as axes:
            for cell, row in zip(results.cells, axes, strict=True):
                for store, panel in zip(self.datastores_for(cell.model), row, strict=False):
                    counts = {share: cell.summary(name) for share, name in _systems_by_lambda(cell, store).items()}
                    true, false = ([summary[key] for summary in counts.values()] for key in ("tp", "fp"))
                    panel.plot(list(counts), true, "o-", color=BLUE, label="True positives")
                    panel.plot(list(counts), false, "s--", color=RED, label="False positives")
                    panel.set(title=f"{cell.model} with {store}\non {cell.set}", xlabel="λ", ylabel="Edits (ERRANT)")
                    whole_ticks(panel.yaxis)
                row[0].set_ylim(bottom=0)
