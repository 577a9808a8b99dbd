"""A whole study's config."""

from pydantic import Field, SerializeAsAny

from gecflow.results.materials.materials import Materials
from gecflow.results.materials.section import Name
from gecflow.study.experiments import Experiment, Findings, System


class Study(Materials):
    experiments: dict[Name, SerializeAsAny[Experiment]] = Field(min_length=1, description="What to run and compare.")

    def tuner_of(self, experiment: str, model: str) -> Experiment | None:
        """The experiment that chooses this one's settings for that model."""
        name = self.experiments[experiment].tuner
        return self.experiments[name] if name and model in self.experiments[name].models else None

    def foreseen_systems(self, experiment: str, model: str) -> list[System]:
        """The systems that it will decode, as far as the config says: a grid's first point stands for its best."""
        spec, findings = self.experiments[experiment], Findings()
        if tuner := self.tuner_of(experiment, model):
            tried = {system.name: system.as_record(model) for system in tuner.systems(model, Findings())}
            findings = tuner.findings_for(spec, tried, tuner.choose(tried, dict.fromkeys(tried, 0.0)))
        return list(spec.systems(model, findings))
