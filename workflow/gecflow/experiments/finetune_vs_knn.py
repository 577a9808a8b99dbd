"""Fine-tuning on data against retrieving from it: Vasselli and Watanabe (2023), Table 6."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from gecflow.experiments.papers import knn_claims
from gecflow.experiments.shared import KINDS
from gecflow.results.kind import Kind
from gecflow.results.materials.section import Name, Names
from gecflow.results.systems import PLAIN, Findings, System, knn_system, plain_system


@KINDS.register("finetune-vs-knn")
class FinetuneVsKnn(Kind):
    """A fine-tuned model against the same before fine-tuning, which gets that data as a datastore."""

    models: Annotated[Names, Field(min_length=2, max_length=2)] = Field(
        description="The fine-tuned model, and then the one before fine-tuning."
    )
    datastore: Name = Field(description="The store of the fine-tuning data.")

    title = "Fine-tuning on data against retrieving from it"
    needs_gold = False
    claims = knn_claims.FINETUNING

    def datastores_for(self, model: str) -> list[str]:
        return [] if model == self.models[0] else [self.datastore]

    def systems(self, model: str, findings: Findings) -> Iterator[System]:
        if model == self.models[0]:
            yield plain_system(self.decoding)
            return
        for system in (plain_system(self.decoding), knn_system(self.decoding, self.datastore, self.decoding.lambda_)):
            yield replace(system, baseline=PLAIN, baseline_model=self.models[0])
