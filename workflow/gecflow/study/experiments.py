"""What a study needs of any kind of experiment in order to check, plan and run it.

The kinds are in `gecflow.experiments`. Each subclasses `report.kind.Kind`, which adds how an experiment shows itself.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple

from pydantic import Field

from gecflow.decoding.setting import Setting, decoding_keys
from gecflow.plugins import Registry
from gecflow.results.layout import Layout
from gecflow.results.materials.materials import Materials
from gecflow.results.materials.section import LISTED, Name, Names, Section, Seeds
from gecflow.results.materials.seeds import runs_of, seed_of
from gecflow.study.outputs import Outputs

KINDS: Registry[type["Experiment"]] = Registry("kind of experiment", "gecflow.experiments")

PLAIN = "plain"
# Ends the name of a system whose setting was chosen on dev.
TUNED = "-tuned"
Lambdas = Annotated[list[Annotated[float, Field(ge=0, le=1)]], Field(min_length=1), *LISTED]
Grid = Annotated[dict[str, Annotated[list[Any], Field(min_length=1), *LISTED]], Field(min_length=1)]
# As a record holds them: by name, each system's label, setting and baseline.
RecordedSystems = Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class System:
    name: str  # safe as a file name
    label: str
    setting: Setting
    # The system that it is tested against, and that one's model if it is another.
    baseline: str | None = None
    baseline_model: str | None = None

    def as_record(self, model: str) -> dict[str, Any]:
        baseline = self.baseline and [self.baseline_model or model, self.baseline]
        return {"label": self.label, "setting": self.setting.model_dump(by_alias=True), "baseline": baseline}


@dataclass(frozen=True)
class Findings:
    """What earlier jobs found out, and so is unknown when jobs are planned."""

    # For each datastore, or for None, the decoding keys of the setting that tuning chose.
    tuned: Mapping[str | None, Mapping[str, Any]] = field(default_factory=dict)
    # The tags that have enough pairs.
    tags: Sequence[str] = ()
    # The decoding keys of each method's best setting on dev, the best method first.
    methods: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)


class GridUse(NamedTuple):
    """A grid, its place in the experiment's config, and the datastore that its settings get."""

    key: str
    grid: Grid
    datastore: str | None


def targeted_store(family: str, tag: str) -> str:
    return f"{family}/{tag.replace(':', '-')}"


class Experiment(Section):
    """A subclass's fields are its config keys. It must define `systems`; every other method has a default."""

    kind: str = Field(description="The kind of experiment. The default is the experiment's name.")
    models: Annotated[list[Name], *LISTED] = Field(default_factory=list, description="The models that decode.")
    sets: Names = Field(description="The sets that every system corrects.")
    outside: Annotated[list[Name], *LISTED] = Field(
        default_factory=list, alias="systems", description="Names under `outputs` or `ensembles`, to show beside them."
    )
    baseline: str | None = Field(
        default=None, description="The system to test all others against: one of `systems`, MODEL or MODEL/SYSTEM."
    )
    decoding: Setting = Field(default=Setting(), description="The decoding keys that all its systems share.")
    reuses: Name | None = Field(
        default=None, description="An experiment whose output is taken wherever model, set and setting are the same."
    )

    seeds: Seeds | None = Field(
        default=None, description="Decode with only these of its models' seeds, as for stores that are costly to build."
    )

    # Replaces the sets' own metrics.
    own_metrics: ClassVar[tuple[str, ...]] = ()
    # The titles of what `analyse` measures in place of a registered metric. These need the model, and no gold.
    analysed_metrics: ClassVar[Mapping[str, str]] = {}
    # If false, a set without gold gets output files to upload, and no scores.
    needs_gold: ClassVar[bool] = True
    # If false, the keys `systems` and `baseline` are refused.
    takes_other_systems: ClassVar[bool] = True
    # Whether its stores are those with `per_tag`.
    takes_targeted_stores: ClassVar[bool] = False
    # The kind that its `tuned_by` key, if it has one, must name.
    tuned_by_kind: ClassVar[str] = "tune"
    # Its many systems would swamp the results page and the sentence browser.
    is_sweep: ClassVar[bool] = False

    def systems(self, model: str, findings: Findings) -> Iterator[System]:
        """What to decode with one model."""
        raise NotImplementedError(f"the kind {self.kind!r} has no method `systems`")

    def datastores_for(self, model: str) -> list[str]:
        """Every store that its systems use. By default those of its key `datastores` or `datastore`, if it has one."""
        stores = getattr(self, "datastores", None) or getattr(self, "datastore", None) or []
        if isinstance(stores, dict):
            return list(stores.get(model, []))
        return [stores] if isinstance(stores, str) else list(stores)

    def metrics(self, of_set: Sequence[str]) -> list[str]:
        return list(self.own_metrics or self.analysed_metrics or of_set)

    def grids(self, model: str) -> Iterator[GridUse]:
        """Its grids, so that their keys and sizes are checked."""
        yield from ()

    def faults(self, study: Materials, tuner: "Experiment | None") -> Iterator[str]:
        """Mistakes in its config that only this kind can see, each as "KEY: what is wrong"."""
        yield from ()

    def findings(self, layout: Layout, model: str) -> Findings:
        """What `systems` needs from earlier jobs, if it is not tuned."""
        return Findings()

    def analyse(self, outputs: Outputs) -> None:
        """Measure more than the metrics, once they are scored."""

    def further_records(self, study: Materials, layout: Layout, model: str, set_name: str) -> list[Path]:
        """Other jobs' records that its tables read."""
        return []

    def choose(self, systems: RecordedSystems, merits: Mapping[str, float]) -> list[dict[str, Any]]:
        """For a kind that tunes: its choices on a dev set, each with the key "system". A higher merit is better."""
        return []

    def findings_for(self, other: "Experiment", systems: RecordedSystems, chosen: list[dict[str, Any]]) -> Findings:
        """For a kind that tunes: what an experiment that names it in `tuned_by` gets of those choices."""
        return Findings()

    def figure_name(self, name: str) -> str | None:
        return None

    def runs(self, study: Materials, name: str, set_name: str | None = None) -> list[str]:
        """Those of a model or outside system that take part."""
        runs = runs_of(study, name, set_name)
        return (
            [run for run in runs if seed_of(study, run) in self.seeds] if self.seeds and name in self.models else runs
        )

    @property
    def quotes_corpus(self) -> bool:
        return False

    @property
    def tuner(self) -> str | None:
        return getattr(self, "tuned_by", None)

    # What kinds make their systems of.

    def setting(self, **changes: Any) -> Setting:
        """The experiment's `decoding`, with these keys changed."""
        return Setting.model_validate(self.decoding.model_dump(by_alias=True) | changes)

    def plain_system(self) -> System:
        return System(PLAIN, PLAIN, self.setting())

    def knn_system(self, store: str, share: float, baseline: str = PLAIN) -> System:
        setting = self.setting(datastore=store, **{"lambda": share})
        return System(f"{store}-lambda{share:g}", f"{store}, λ={share:g}", setting, baseline)

    def grid_systems(self, grid: Grid, family: str | None, store: str | None) -> Iterator[System]:
        """A system for each point of the grid, with `family` at the start of its name."""
        for values in product(*grid.values()):
            point, opening = dict(zip(grid, values, strict=True)), [family] if family else []
            name = "-".join([*opening, *(f"{key}{value}" for key, value in point.items())])
            label = ", ".join([*opening, *(f"{key}={value}" for key, value in point.items())])
            yield System(name, label, self.setting(datastore=store, **point), PLAIN)

    def keys_of_winner(self, setting: Mapping[str, Any], grid: Grid) -> dict[str, Any]:
        """The whole setting that won on dev, but for the keys that this experiment's `decoding` gives all its systems.

        The grid's keys are always the winner's, since they are what was tuned.
        """
        winner = {key: option.default for key, option in decoding_keys().items()} | dict(setting)
        shared = self.decoding.model_dump(by_alias=True, exclude_unset=True)
        return {key: value for key, value in winner.items() if key in grid or key not in shared}
