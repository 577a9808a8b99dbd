"""An authentic datastore joined with targeted ones: Vasselli and Watanabe (2023), Table 5."""

from collections.abc import Iterator

from gecflow.experiments.papers import knn_claims
from gecflow.experiments.shared import KINDS, KindWithStores
from gecflow.results.comparisons import Results
from gecflow.results.systems import Findings, System, knn_system, plain_system
from gecflow.results.table import Table


@KINDS.register("targeted-mix")
class TargetedMix(KindWithStores):
    """The first store, an authentic one, against none; and the others, which join it, against the first."""

    title = "An authentic datastore joined with targeted ones"
    own_metrics = ("errant",)
    takes_other_systems = False
    claims = knn_claims.TARGETED_MIX

    def systems(self, model: str, findings: Findings) -> Iterator[System]:
        first, *joined = self.datastores_for(model)
        authentic = knn_system(self.decoding, first, self.decoding.lambda_)
        yield plain_system(self.decoding)
        yield authentic
        yield from (knn_system(self.decoding, store, self.decoding.lambda_, authentic.name) for store in joined)

    def tables(self, results: Results) -> list[Table]:
        return []  # the table of every score and test has the paper's columns
