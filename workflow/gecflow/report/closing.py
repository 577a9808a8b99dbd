"""What a study's run prints last: the main differences, the warnings, and where to read on."""

import textwrap

from gecflow.report.summary import main_differences
from gecflow.report.warnings import warnings_table
from gecflow.results.table import Table
from gecflow.study.plan.job import Input
from gecflow.study.plan.plan import Plan
from gecflow.study.plan.provenance import study_warnings
from gecflow.study.plan.schedule import due_jobs
from gecflow.study.plan.stamps import Stamps

_MOST_WARNINGS = 20
_NOTE_WIDTH = 100


def closing_lines(plan: Plan) -> list[str]:
    """A run that made only part of the study shows no page that is out of date."""
    layout, lines = plan.layout, []
    stamps = Stamps(plan)

    def is_current(stage: str) -> bool:
        return not due_jobs(stamps, [Input((stage,))])

    warnings = study_warnings(plan)
    if is_current("overview"):
        warnings = [row["Warning"] for row in warnings_table(plan).rows]
        tables = main_differences(plan.study, list(plan.study.evidence().results.values()))
        lines += [line for table in tables[:1] for line in _aligned(table)]
    lines += _shown(warnings)
    pages = [str(path) for job, path in (("overview", layout.summary), ("page", layout.page)) if is_current(job)]
    return lines + ([f"gecflow: the results are in {' and '.join(pages)}"] if pages else [])


def warning_lines(plan: Plan) -> list[str]:
    """As the jobs gave them, since a run that has failed may lack the records that systems are named from."""
    return _shown(study_warnings(plan))


def _shown(warnings: list[str]) -> list[str]:
    if len(warnings) > _MOST_WARNINGS:
        warnings[_MOST_WARNINGS:] = [f"and {len(warnings) - _MOST_WARNINGS} more, which the results page lists"]
    return [f"gecflow: warning: {warning}" for warning in warnings]


def _aligned(table: Table) -> list[str]:
    rows = table.texts()
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    sides = [str.rjust if table.is_numeric(column) else str.ljust for column in table.columns]
    lines = ["  ".join(side(cell, width) for side, cell, width in zip(sides, row, widths, strict=True)) for row in rows]
    return ["", table.title, *(line.rstrip() for line in lines), *textwrap.wrap(table.note, _NOTE_WIDTH), ""]
