"""Fine-tuning on data against retrieving from it: Vasselli and Watanabe (2023), Table 6."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from gecflow.report.claims import Claim, Contrast, Evidence, has_papers_settings
from gecflow.report.kind import Kind
from gecflow.results.materials.section import Name, Names
from gecflow.study.experiments import KINDS, PLAIN, Findings, System


def _finetuning_wins(evidence: Evidence) -> Iterator[Contrast]:
    for results in evidence.experiments("finetune-vs-knn"):
        finetuned, pretrained = results.spec.models
        (store,) = results.spec.datastores_for(pretrained)
        if evidence.was_trained_on(pretrained, store):
            continue
        for set_name in results.spec.sets:
            tuned, retrieving = results.cell(finetuned, set_name), results.cell(pretrained, set_name)
            for knn in retrieving.systems if retrieving.metrics and has_papers_settings(tuned, PLAIN) else ():
                if has_papers_settings(retrieving, knn, datastore=store):
                    values = tuned.measure(PLAIN) - retrieving.measure(knn)
                    yield Contrast(finetuned, set_name, f"plain − ({retrieving.full_label(knn)})", values)


@KINDS.register("finetune-vs-knn")
class FinetuneVsKnn(Kind):
    """A fine-tuned model against the same before fine-tuning, which gets that data as a datastore."""

    models: Annotated[Names, Field(min_length=2, max_length=2)] = Field(
        description="The fine-tuned model, and then the one before fine-tuning."
    )
    datastore: Name = Field(description="The store of the fine-tuning data.")

    title = "Fine-tuning on data against retrieving from it"
    needs_gold = False
    claims = (
        Claim(
            "K8",
            "Fine-tuning on data beats retrieving from it",
            _finetuning_wins,
            "a finetune-vs-knn experiment at the paper's settings, whose second model never learned the store's data",
        ),
    )

    def datastores_for(self, model: str) -> list[str]:
        return [] if model == self.models[0] else [self.datastore]

    def systems(self, model: str, findings: Findings) -> Iterator[System]:
        if model == self.models[0]:
            yield self.plain_system()
            return
        for system in (self.plain_system(), self.knn_system(self.datastore, self.decoding.lambda_)):
            yield replace(system, baseline=PLAIN, baseline_model=self.models[0])
