"""The jobs of one experiment: its comparisons, tables, figure and quotations."""

from gecflow.experiments.papers.published import published_tables
from gecflow.results.comparisons import Results, write_comparisons
from gecflow.results.paper_tables import paper_tables
from gecflow.results.score_tables import choices, details, seeds_note, settings, signatures, ties
from gecflow.results.table import Table, write_tables
from gecflow.study.config.schema import Study
from gecflow.study.plan.plan import Plan


def experiment_tables(study: Study, results: Results) -> list[Table]:
    """The kind's first table has the published one beside it. The last three are for looking things up."""
    kind = study.experiments[results.name]
    tables = [*kind.tables(results), *(ties(results) if kind.ranks_systems else []), *_tuned(study, results)]
    published = published_tables(kind.kind) if results.study.papers else []
    tables.append(details("Every score and test" if tables else kind.heading, results))
    return [tables[0], *published, *tables[1:], settings(results), signatures(results)]


def figure_caption(study: Study, results: Results) -> str:
    """For the figure of that experiment, wherever it is shown."""
    kind = study.experiments[results.name]
    return " ".join(filter(None, [f"{kind.heading.rstrip('.')}.", kind.figure_note, seeds_note(results.cells)]))


def compare_experiment(plan: Plan, name: str) -> None:
    write_comparisons(plan.study.results(name))


def write_experiment_tables(plan: Plan, name: str) -> None:
    kind, results = plan.study.experiments[name], plan.study.results(name)
    for_paper = [] if kind.is_sweep else paper_tables(kind.heading, results)
    write_tables(plan.layout.table(name), experiment_tables(plan.study, results), for_paper, kind.csv_rows(results))


def write_figure(plan: Plan, figure: str) -> None:
    name = plan.figures()[figure]
    plan.study.experiments[name].draw(plan.study.results(name), plan.layout.figure(figure))


def write_quotations(plan: Plan, name: str) -> None:
    write_tables(plan.layout.quotations(name), plan.study.experiments[name].quotations(plan.study.results(name)))


def _tuned(study: Study, results: Results) -> list[Table]:
    spec = study.experiments[results.name]
    if not spec.tuner:
        return []
    table = choices("What was tuned on dev", study.results(spec.tuner), spec.models)
    if any(study.sets[name].role == "dev" for name in spec.sets):
        table.note += " On the dev set that chose them, their scores are optimistic."
    return [table]
