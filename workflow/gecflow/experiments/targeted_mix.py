"""An authentic datastore joined with targeted ones: Vasselli and Watanabe (2023), Table 5."""

from collections.abc import Iterator

from gecflow.experiments.with_stores import KindWithStores
from gecflow.report.claims import Claim, Contrast, Evidence, difference
from gecflow.report.results import Results
from gecflow.report.table import Table
from gecflow.study.experiments import KINDS, Findings, System


def _joining_hurts(evidence: Evidence) -> Iterator[Contrast]:
    for cell in evidence.cells("targeted-mix"):
        _plain, authentic, *joined = cell.systems
        if authentic in evidence.knn_systems(cell, synthetic=False):  # the others differ from it in their store alone
            yield from (difference(cell, authentic, system) for system in joined)


@KINDS.register("targeted-mix")
class TargetedMix(KindWithStores):
    """The first store, an authentic one, against none; and the others, which join it, against the first."""

    title = "An authentic datastore joined with targeted ones"
    own_metrics = ("errant",)
    takes_other_systems = False
    claims = (
        Claim(
            "K7",
            "Adding targeted examples to an authentic store lowers F0.5",
            _joining_hurts,
            "a targeted-mix experiment at the paper's settings, whose first store is authentic",
        ),
    )

    def systems(self, model: str, findings: Findings) -> Iterator[System]:
        first, *joined = self.datastores_for(model)
        authentic = self.knn_system(first, self.decoding.lambda_)
        yield self.plain_system()
        yield authentic
        yield from (self.knn_system(store, self.decoding.lambda_, authentic.name) for store in joined)

    def tables(self, results: Results) -> list[Table]:
        return []  # the table of every score and test has the paper's columns
