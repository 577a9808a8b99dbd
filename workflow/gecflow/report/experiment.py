"""Writing one experiment's tables and figures."""

from gecflow.report.experiment_tables import experiment_tables
from gecflow.report.table import write_tables
from gecflow.study.plan import Plan


def write_experiment_tables(plan: Plan, name: str) -> None:
    write_tables(plan.layout.table(name), experiment_tables(plan, name))


def write_figure(plan: Plan, figure: str) -> None:
    from gecflow.report.figures import DRAWERS

    name = plan.figures()[figure]
    DRAWERS[plan.study.experiments[name].kind](plan, name, plan.layout.figure(figure))
