"""The tables that open a study's results page and its report."""

from gecflow.report.experiment import experiment_tables
from gecflow.results.claims import Evidence
from gecflow.results.comparisons import Results
from gecflow.results.score_tables import differences
from gecflow.results.table import Table
from gecflow.study.config.schema import Study


def headline_tables(study: Study, evidence: Evidence) -> list[Table]:
    """Those of the kinds that have a headline of their own."""
    return [table for tables in _headlines(study, evidence).values() for table in tables]


def opening_tables(study: Study, evidence: Evidence) -> list[Table]:
    """The kinds' own headlines, and then the main differences of the other experiments."""
    headlines = _headlines(study, evidence)
    others = [results for results in evidence.results.values() if not headlines[results.kind]]
    tables = [*(table for own in headlines.values() for table in own), *main_differences(study, others)]
    # A study of sweeps alone has nothing shorter to show.
    return tables or [experiment_tables(study, results)[0] for results in others]


def main_differences(study: Study, experiments: list[Results]) -> list[Table]:
    return [
        differences(f"{study.experiments[results.name].title} ({results.name})", results, sets)
        for results, sets in main_experiments(study, experiments)
    ]


def main_experiments(study: Study, experiments: list[Results]) -> list[tuple[Results, list[str]]]:
    """All but the sweeps, each with its test sets. Dev sets stand in only where none of them has a test set."""
    for role in ("test", "dev"):
        found = []
        for results in experiments:
            sets = [name for name in results.sets if study.sets[name].role == role]
            if not study.experiments[results.name].is_sweep and results.main_scores(sets):
                found.append((results, sets))
        if found:
            return found
    return []


def _headlines(study: Study, evidence: Evidence) -> dict[str, list[Table]]:
    kinds = {spec.kind: spec for spec in study.experiments.values()}
    return {name: kind.headline(evidence) for name, kind in kinds.items()}
