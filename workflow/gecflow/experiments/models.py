"""Systems side by side: models under plain search, output files and ensembles."""

from collections.abc import Iterator
from dataclasses import replace

from gecflow.experiments.shared import KINDS
from gecflow.results.kind import Kind
from gecflow.results.systems import PLAIN, Findings, System, plain_system


@KINDS.register("models")
class Models(Kind):
    """Each model's plain search and each of `systems` against the first, such as recipes to choose between on dev."""

    title = "Each model against the first"

    def systems(self, model: str, findings: Findings) -> Iterator[System]:
        first, plain = self.models[0], plain_system(self.decoding)
        yield plain if model == first else replace(plain, baseline=PLAIN, baseline_model=first)
