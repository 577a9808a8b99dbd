"""A whole study's config, and what follows from its experiments together."""

from collections.abc import Mapping
from dataclasses import replace

from pydantic import Field, SerializeAsAny

from gecflow.decoding.setting import Setting
from gecflow.manifest import MANIFEST
from gecflow.results.cells import ScoredRun
from gecflow.results.claims import Evidence
from gecflow.results.comparisons import Results
from gecflow.results.kind import Kind
from gecflow.results.layout import Layout
from gecflow.results.materials.materials import Materials
from gecflow.results.materials.section import Name
from gecflow.results.materials.seeds import owner_of
from gecflow.results.records import read_record
from gecflow.results.systems import Findings, System, changed, tuned_keys


class Study(Materials):
    experiments: dict[Name, SerializeAsAny[Kind]] = Field(min_length=1, description="What to run and compare.")

    def tuner_of(self, experiment: str, model: str) -> Kind | None:
        """The experiment that chooses this one's settings for that model."""
        name = self.experiments[experiment].tuner
        return self.experiments[name] if name and model in self.experiments[name].models else None

    def foreseen_systems(self, experiment: str, model: str) -> list[System]:
        """The systems that it will decode, as far as the config says: a grid's first point stands for its best."""
        return self._systems(experiment, model, self._first_points(experiment, model), [])

    def possible_settings(self, experiment: str, model: str) -> list[Setting]:
        """Between them they have every method, dataset and fit that it may need, whichever points win on dev."""
        tuner, firsts = self.tuner_of(experiment, model), self._first_points(experiment, model)
        unlike = {
            (grid.family, *point.setting.methods, *point.setting.datasets, *point.setting.fits): {grid.family: point}
            for grid in (tuner.grids(model) if tuner else ())
            for point in grid.systems(tuner.decoding if tuner else Setting())
        }
        outcomes = [firsts, *(winner | firsts | winner for winner in unlike.values())]  # the best grid comes first
        return [system.setting for winners in outcomes for system in self._systems(experiment, model, winners, [])]

    def _first_points(self, experiment: str, model: str) -> dict[str | None, System]:
        tuner = self.tuner_of(experiment, model)
        return {grid.family: next(grid.systems(tuner.decoding)) for grid in tuner.grids(model)} if tuner else {}

    def systems_to_decode(self, experiment: str, run: str, set_name: str) -> list[System]:
        """Those that it decodes, once its tuner has chosen on dev and its datastores are built."""
        spec, model, layout = self.experiments[experiment], owner_of(run), Layout(self.name)
        winners = {}
        if self.tuner_of(experiment, model):
            tuning = ScoredRun(layout, str(spec.tuner), run, str(self.dev_of(set_name)))
            winners = {choice.family: tuning.systems[choice.system] for choice in tuning.chosen}
        targeted = [store for store in spec.datastores_for(model) if self.datastores[store].per_tag]
        tags = [tag for store in targeted for tag in read_record(layout.datastore(run, store) / MANIFEST)["full_tags"]]
        return self._systems(experiment, model, winners, tags)

    def _systems(
        self, experiment: str, model: str, winners: Mapping[str | None, System], tags: list[str]
    ) -> list[System]:
        spec, tuner = self.experiments[experiment], self.tuner_of(experiment, model)
        grids = {grid.family: grid for grid in tuner.grids(model)} if tuner else {}
        tuned = {family: tuned_keys(one.setting, grids[family], spec.decoding) for family, one in winners.items()}
        systems = spec.systems(model, Findings(tuned, tags))
        return [_as_served(one, spec.decoding) if self.models[model].server else one for one in systems]

    def results(self, experiment: str) -> Results:
        """Read what the experiment's jobs have scored."""
        spec = self.experiments[experiment]
        return spec.results(self, experiment, self.experiments[spec.tuner] if spec.tuner else None)

    def evidence(self) -> Evidence:
        return Evidence(self, {name: self.results(name) for name in self.experiments})


def _as_served(system: System, shared: Setting) -> System:
    """A server's plain search is greedy. A system that asks for a beam of its own is left, and so is refused."""
    setting = system.setting
    is_plain = not setting.draws_samples and (setting.beam, setting.nbest) == (shared.beam, 1)
    return replace(system, setting=changed(setting, beam=1)) if is_plain else system
