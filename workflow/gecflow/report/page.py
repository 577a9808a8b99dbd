"""One self-contained HTML page of a study. It quotes corpus text, so it stays out of git."""

from base64 import b64encode
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from gecflow import __version__
from gecflow.files import write_text
from gecflow.report.browser import browser_data
from gecflow.report.claims import Evidence
from gecflow.report.experiment import experiment_tables
from gecflow.report.headline import opening_tables
from gecflow.report.job_graph import rule_graph
from gecflow.report.overview_tables import overview_tables
from gecflow.report.summary import warnings_table
from gecflow.study.layout import with_suffixes
from gecflow.study.plan import Plan


def write_page(plan: Plan) -> None:
    evidence, overview = Evidence(plan), overview_tables(plan)
    sections = {"headline": opening_tables(evidence), "warnings": [warnings_table(evidence)]}
    sections["claims"] = overview.pop("claims")
    sections |= {name: experiment_tables(results) for name, results in evidence.results.items()} | overview
    sections = {name: tables for name, tables in sections.items() if any(table.rows for table in tables)}
    figures = {
        experiment: b64encode(with_suffixes(plan.layout.figure(figure), ("png",))[0].read_bytes()).decode()
        for figure, experiment in plan.figures().items()
    }
    templates = FileSystemLoader(Path(__file__).with_name("templates"))
    page = Environment(loader=templates, autoescape=True, undefined=StrictUndefined).get_template("page.html")
    content = {"sections": sections, "figures": figures, "graph": rule_graph(plan.file), "sets": browser_data(plan)}
    write_text(plan.layout.page, page.render(study=plan.study, version=__version__, **content))
