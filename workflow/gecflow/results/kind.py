"""The base class of every kind of experiment, ours and users' alike."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import Field

from gecflow.decoding.hypothesis import Hypothesis
from gecflow.decoding.setting import Setting
from gecflow.metrics.statistics import Statistics
from gecflow.results.cells import Cell
from gecflow.results.claims import Claim, Evidence
from gecflow.results.comparisons import Results
from gecflow.results.materials.materials import Materials
from gecflow.results.materials.section import LISTED, Name, Names, Section, Seeds
from gecflow.results.materials.seeds import runs_of, seed_of
from gecflow.results.names import Naming
from gecflow.results.score_tables import starred_scores
from gecflow.results.systems import Findings, Grid, System, changed
from gecflow.results.table import Row, Table
from gecflow.text.language import ENGLISH, Language

if TYPE_CHECKING:
    from gecflow.models.model import Model


@dataclass
class Outputs:
    """All that one model wrote for one set in one experiment, as `Kind.analyse` gets it."""

    source: Path
    references: list[Path]  # with those of the set's `more_references`
    systems: dict[str, System]
    hypotheses: dict[str, list[list[Hypothesis]]]  # by system and sentence, the best first
    open_model: Callable[[], "Model"]
    store_path: Callable[[str], Path]

    # `analyse` adds to these three. Only the folder may hold text of the corpus, since the others go into git.
    folder: Path
    statistics: dict[str, Statistics]  # by "SYSTEM/METRIC"
    facts: dict[str, Any]

    language: Language = ENGLISH


class Kind(Section):
    """A subclass's fields are its config keys. It must define `systems`; all else has a default."""

    kind: str = Field(description="The kind of experiment. The default is the experiment's name.")
    models: Annotated[list[Name], *LISTED] = Field(default_factory=list, description="The models that decode.")
    sets: Names = Field(description="The sets that every system corrects.")
    outside: Annotated[list[Name], *LISTED] = Field(
        default_factory=list, alias="systems", description="Names under `outputs` or `ensembles`, to show beside them."
    )
    baseline: str | None = Field(
        default=None,
        description="The system to test all others against: one of `systems`, MODEL, MODEL/SYSTEM, or `best` on dev.",
    )
    decoding: Setting = Field(default=Setting(), description="The decoding keys that all its systems share.")
    reuses: Name | None = Field(
        default=None, description="An experiment whose output is taken wherever model, set and setting are the same."
    )
    seeds: Seeds | None = Field(
        default=None, description="Decode with only these of its models' seeds, as for stores that are costly to build."
    )
    caption: str | None = Field(default=None, description="Your own title for its table and its figure.")

    # What its table is called unless the config gives a `caption`. It must be true of any systems that the kind allows.
    title: ClassVar[str] = "Scores"
    # What its figure shows, in a sentence or two.
    figure_note: ClassVar[str] = ""
    claims: ClassVar[tuple[Claim, ...]] = ()
    # These replace the sets' own metrics.
    own_metrics: ClassVar[tuple[str, ...]] = ()
    # The titles of what `analyse` measures in place of a registered metric. These need the model, and no gold.
    analysed_metrics: ClassVar[Mapping[str, str]] = {}
    # If false, a set without gold gets output files to upload, and no scores.
    needs_gold: ClassVar[bool] = True
    # If false, the keys `systems` and `baseline` are refused.
    takes_other_systems: ClassVar[bool] = True
    # If true, its many systems stay off the results page and out of the sentence browser.
    is_sweep: ClassVar[bool] = False

    # What to decode

    def systems(self, model: str, findings: Findings) -> Iterator[System]:
        """What to decode with one model."""
        raise NotImplementedError(f"the kind {self.kind!r} has no method `systems`")

    def setting(self, **changes: Any) -> Setting:
        """The experiment's `decoding`, with these keys changed."""
        return changed(self.decoding, **changes)

    def datastores_for(self, model: str) -> list[str]:
        """Every store that its systems use. By default those of its key `datastores` or `datastore`, if it has one."""
        stores = getattr(self, "datastores", None) or getattr(self, "datastore", None) or []
        stores = stores.get(model, []) if isinstance(stores, dict) else stores
        return [stores] if isinstance(stores, str) else list(stores)

    def grids(self, model: str) -> Iterator[Grid]:
        """The grids among its systems. Their keys and sizes are checked, and on a dev set the best of each is kept."""
        yield from ()

    @property
    def tuner(self) -> str | None:
        """The experiment whose grids choose settings for it: its key `tuned_by`, if it has one."""
        return getattr(self, "tuned_by", None)

    def runs(self, study: Materials, name: str, set_name: str | None = None) -> list[str]:
        """Those of a model or outside system that take part."""
        runs = runs_of(study, name, set_name)
        if self.seeds and name in self.models:
            return [run for run in runs if seed_of(study, run) in self.seeds]
        return runs

    def faults(self, study: Materials, tuner: "Kind | None") -> Iterator[str]:
        """Mistakes in its config that only this kind can see, each as "KEY: what is wrong"."""
        yield from ()

    # What to measure

    def metrics(self, of_set: Sequence[str]) -> list[str]:
        return list(self.own_metrics or self.analysed_metrics or of_set)

    def analyse(self, outputs: Outputs) -> None:
        """Measure more than the metrics, once they are scored."""

    # What to show

    @property
    def heading(self) -> str:
        return self.caption or self.title

    @property
    def ranks_systems(self) -> bool:
        """Whether its question is which system scores best. If so it shows ties, and feeds the page's main table."""
        return self.takes_other_systems and not (self.is_sweep or self.own_metrics or self.analysed_metrics)

    def results(self, study: Materials, name: str, tuner: "Kind | None") -> Results:
        """Read what the jobs of the experiment with that name have scored."""
        is_plugin = not type(self).systems.__module__.startswith("gecflow.")
        cells = []
        for model in [*self.models, *self.outside]:
            grids = tuner.grids(model) if tuner and model in tuner.models else ()
            naming = Naming({grid.family: grid for grid in grids}, keeps_labels=is_plugin)
            cells += [
                Cell(study, name, model, one, self.runs(study, model, one), self.analysed_metrics, naming)
                for one in self.sets
            ]
        return Results(study, name, self.kind, cells, self.baseline, self.tuner)

    def tables(self, results: Results) -> list[Table]:
        """Its own tables. One with every score and test always follows them."""
        return [
            starred_scores(
                self.heading, results, ["System"], lambda score: f"{score.set} {results.title(score.metric)}"
            )
        ]

    def csv_rows(self, results: Results) -> Iterator[Row]:
        """More than anyone would read in a table, for its CSV file alone."""
        yield from ()

    def draw(self, results: Results, stem: Path) -> None:
        """Its figure, drawn inside `panels`."""

    def figure_name(self, name: str) -> str | None:
        """For the experiment of that name, or None if it has no figure."""
        return name if type(self).draw is not Kind.draw else None

    def quotations(self, results: Results) -> list[Table]:
        """Tables that quote a corpus, and so stay out of git."""
        return []

    @classmethod
    def headline(cls, evidence: Evidence) -> list[Table]:
        """What all experiments of this kind add to the results page, after its main result."""
        return []

    @classmethod
    def behind_claims(cls, evidence: Evidence) -> list[Table]:
        """Tables that a reader of its claims' verdicts needs too."""
        return []
