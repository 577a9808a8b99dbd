"""The base class of a kind of experiment: `study.experiments.Experiment`, and how the experiment shows itself."""

from pathlib import Path
from typing import ClassVar

from gecflow.errors import GecflowError
from gecflow.report.claims import Claim, Evidence
from gecflow.report.results import Results
from gecflow.report.score_tables import digest
from gecflow.report.table import Table
from gecflow.study.experiments import Experiment


class Kind(Experiment):
    """Every method here is optional."""

    title: ClassVar[str] = "Scores"
    claims: ClassVar[tuple[Claim, ...]] = ()
    # For a kind that tunes: what ends the note "The best of the experiment NAME".
    order_of_choices: ClassVar[str] = ""
    # Whether the time that its jobs spent on searching counts for a datastore's cost.
    measures_store_costs: ClassVar[bool] = True

    def tables(self, results: Results) -> list[Table]:
        """Its own tables. One with every score and test always follows them."""
        return [digest(self.title, results, ["Model", "System"], lambda one: f"{one.set} {results.title(one.metric)}")]

    def draw(self, results: Results, stem: Path) -> None:
        """Its figure, drawn inside `report.figures.panels`."""

    def quotations(self, results: Results) -> list[Table]:
        """Tables that quote a corpus, and so stay out of git."""
        return []

    @classmethod
    def headline(cls, evidence: Evidence) -> list[Table]:
        """What all experiments of this kind put at the top of the results page, in place of their differences."""
        return []

    @classmethod
    def conclusions(cls, evidence: Evidence) -> list[str]:
        """What all experiments of this kind have found, as plain paragraphs that open the results page."""
        return []

    @classmethod
    def behind_claims(cls, evidence: Evidence) -> list[Table]:
        """Tables that a reader of its claims' verdicts needs too."""
        return []

    def figure_name(self, name: str) -> str | None:
        return name if type(self).draw is not Kind.draw else None

    @property
    def quotes_corpus(self) -> bool:
        return type(self).quotations is not Kind.quotations


def kind_of(experiment: Experiment) -> Kind:
    if not isinstance(experiment, Kind):
        raise GecflowError(f"the kind {experiment.kind!r} must be a subclass of gecflow.experiments.Kind")
    return experiment
