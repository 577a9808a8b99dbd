"""The jobs of one experiment: its comparisons, tables, figure and quotations."""

from gecflow.experiments.papers.published import published_tables
from gecflow.results.comparisons import Results, write_comparisons
from gecflow.results.paper_tables import paper_tables
from gecflow.results.score_tables import choices, details, votes_needed
from gecflow.results.table import Table, write_tables
from gecflow.study.config.schema import Study
from gecflow.study.plan.plan import Plan


def experiment_tables(study: Study, results: Results) -> list[Table]:
    """The kind's first table, the published one beside it, the kind's others, what dev chose, and every test."""
    kind = study.experiments[results.name]
    tables = [*kind.tables(results), *_tuned(study, results)]
    published = published_tables(kind.kind) if results.study.papers else []
    if not tables:
        return [details(kind.title, results), *published]
    return [tables[0], *published, *tables[1:], details("Every score and test", results)]


def compare_experiment(plan: Plan, name: str) -> None:
    write_comparisons(plan.study.results(name))


def write_experiment_tables(plan: Plan, name: str) -> None:
    kind, results = plan.study.experiments[name], plan.study.results(name)
    for_paper = [] if kind.is_sweep else paper_tables(kind.title, results)
    write_tables(plan.layout.table(name), experiment_tables(plan.study, results), for_paper)


def write_figure(plan: Plan, figure: str) -> None:
    name = plan.figures()[figure]
    plan.study.experiments[name].draw(plan.study.results(name), plan.layout.figure(figure))


def write_quotations(plan: Plan, name: str) -> None:
    write_tables(plan.layout.quotations(name), plan.study.experiments[name].quotations(plan.study.results(name)))


def _tuned(study: Study, results: Results) -> list[Table]:
    spec, tables = study.experiments[results.name], []
    if spec.tuner:
        tables.append(choices("What was tuned on dev", study.results(spec.tuner), spec.models))
    if (votes := votes_needed(results)).rows:
        tables.append(votes)
    for table in tables if any(results.study.sets[name].role == "dev" for name in spec.sets) else []:
        table.note += " On the dev set that chose them, their scores are optimistic."
    return tables
