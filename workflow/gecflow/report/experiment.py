"""Writing one experiment's tables, figure and quotations."""

from gecflow.report.kind import kind_of
from gecflow.report.paper_tables import paper_tables
from gecflow.report.published import published_tables
from gecflow.report.results import Results
from gecflow.report.score_tables import choices, details, votes_needed
from gecflow.report.table import Table, write_tables
from gecflow.report.weights import mixed_weights
from gecflow.study.plan.plan import Plan


def experiment_tables(results: Results) -> list[Table]:
    """The kind's first table, the published one beside it, the kind's others, what dev chose, and every test."""
    kind = kind_of(results.spec)
    tables = [*kind.tables(results), *_tuned(results)]
    published = published_tables(kind.kind) if results.study.papers else []
    if not tables:
        return [details(kind.title, results), *published]
    return [tables[0], *published, *tables[1:], details("Every score and test", results)]


def write_experiment_tables(plan: Plan, name: str) -> None:
    results = Results(plan, name)
    mixed_weights(plan, filter(None, [name, results.spec.tuner]))
    for_paper = [] if results.spec.is_sweep else paper_tables(kind_of(results.spec).title, results)
    write_tables(plan.layout.table(name), experiment_tables(results), for_paper)


def write_figure(plan: Plan, figure: str) -> None:
    results = Results(plan, plan.figures()[figure])
    kind_of(results.spec).draw(results, plan.layout.figure(figure))


def write_quotations(plan: Plan, name: str) -> None:
    results = Results(plan, name)
    write_tables(plan.layout.quotations(name), kind_of(results.spec).quotations(results))


def _tuned(results: Results) -> list[Table]:
    spec, tables = results.spec, []
    if spec.tuner:
        tuning = Results(results.plan, spec.tuner)
        tables.append(choices("What was tuned on dev", tuning, kind_of(tuning.spec).order_of_choices, spec.models))
    if (votes := votes_needed(results)).rows:
        tables.append(votes)
    for table in tables if any(results.study.sets[name].role == "dev" for name in spec.sets) else []:
        table.note += " On the dev set that chose them, their scores are optimistic."
    return tables
