"""The tables that open a study's results page and its report."""

from gecflow.report.claims import Evidence
from gecflow.report.experiment import experiment_tables
from gecflow.report.kind import kind_of
from gecflow.report.results import Results
from gecflow.report.score_tables import differences
from gecflow.report.table import Table


def headline_tables(evidence: Evidence) -> list[Table]:
    """Those of the kinds that have a headline of their own."""
    return [table for tables in _headlines(evidence).values() for table in tables]


def conclusions(evidence: Evidence) -> list[str]:
    kinds = {spec.kind: kind_of(spec) for spec in evidence.study.experiments.values()}
    return [paragraph for kind in kinds.values() for paragraph in kind.conclusions(evidence)]


def opening_tables(evidence: Evidence) -> list[Table]:
    """The kinds' own headlines, and then the main differences of the other experiments."""
    headlines = _headlines(evidence)
    others = [results for results in evidence.results.values() if not headlines[results.spec.kind]]
    tables = [*(table for own in headlines.values() for table in own), *main_differences(others)]
    # A study of sweeps alone has nothing shorter to show.
    return tables or [experiment_tables(results)[0] for results in others]


def main_differences(experiments: list[Results]) -> list[Table]:
    return [
        differences(f"{kind_of(results.spec).title} ({results.name})", results, sets)
        for results, sets in main_experiments(experiments)
    ]


def main_experiments(experiments: list[Results]) -> list[tuple[Results, list[str]]]:
    """All but the sweeps, each with its test sets. Dev sets stand in only where none of them has a test set."""
    for role in ("test", "dev"):
        found = []
        for results in experiments:
            sets = [name for name in results.spec.sets if results.study.sets[name].role == role]
            if not results.spec.is_sweep and results.main_scores(sets):
                found.append((results, sets))
        if found:
            return found
    return []


def _headlines(evidence: Evidence) -> dict[str, list[Table]]:
    kinds = {spec.kind: kind_of(spec) for spec in evidence.study.experiments.values()}
    return {name: kind.headline(evidence) for name, kind in kinds.items()}
