"""One self-contained HTML page of a study. It quotes corpus text, so it stays out of git."""

from base64 import b64encode
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from gecflow import __version__
from gecflow.files import write_text
from gecflow.report.experiment import experiment_tables, figure_caption
from gecflow.report.main_result import main_lines, main_table
from gecflow.report.overview import overview_tables
from gecflow.report.page.browser import browser_data
from gecflow.report.page.forest import forest_of
from gecflow.report.page.terms import terms_in
from gecflow.report.summary import headline_tables
from gecflow.report.warnings import warnings_table
from gecflow.results.claims import Evidence
from gecflow.results.layout import with_suffixes
from gecflow.results.records import DatasetRecord
from gecflow.results.table import Row, Table, counted
from gecflow.study.config.schema import Study
from gecflow.study.plan.plan import Plan
from gecflow.study.plan.provenance import older_code_note


class Verdict(NamedTuple):
    claim: Row
    comparisons: Table
    experiments: list[str]  # those of the kind that states the claim


class Figure(NamedTuple):
    png: str  # in base 64
    caption: str


def write_page(plan: Plan) -> None:
    evidence = plan.study.evidence()
    lines = main_lines(plan.study, evidence)
    sentences = browser_data(plan, evidence, lines[0].results.name if lines else None)
    write_text(plan.layout.page, render_page(plan, evidence, sentences))


def render_page(plan: Plan, evidence: Evidence, sentences: dict[str, Any]) -> str:
    """`sentences` is from `browser_data`. All the rest comes from the committed statistics."""
    study, lines = plan.study, main_lines(plan.study, evidence)
    overview = overview_tables(plan, evidence)
    verdicts, *behind_verdicts = overview.pop("claims")
    sections = {name: experiment_tables(study, results) for name, results in evidence.results.items()} | overview
    sections = {name: tables for name, tables in sections.items() if any(table.rows for table in tables)}
    figures = {
        experiment: Figure(_encoded(plan.layout.figure(figure)), figure_caption(study, evidence.results[experiment]))
        for figure, experiment in plan.figures().items()
    }
    templates = FileSystemLoader(Path(__file__).with_name("templates"))
    environment = Environment(loader=templates, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return environment.get_template("page.html").render(
        study=plan.study,
        version=__version__,
        older_code=older_code_note(plan),
        private_corpora=plan.private_corpora(),
        forest=forest_of(lines),
        main_table=main_table(study, lines) if lines else None,
        warnings=warnings_table(plan),
        headlines=headline_tables(study, evidence),
        claims=verdicts,
        behind_claims=behind_verdicts[:-1],
        verdicts=[_verdict(study, claim, behind_verdicts[-1]) for claim in verdicts.rows],
        sections=sections,
        titles={name: spec.heading for name, spec in study.experiments.items()},
        figures=figures,
        sentences=sentences,
        stages=_stages(plan, evidence),
        terms_in=terms_in,
    )


def _encoded(figure: Path) -> str:
    return b64encode(with_suffixes(figure, ("png",))[0].read_bytes()).decode()


def _verdict(study: Study, claim: Row, comparisons: Table) -> Verdict:
    own = [row for row in comparisons.rows if row["Claim"] == claim["Claim"]]
    experiments = [
        name for name, spec in study.experiments.items() if any(one.number == claim["Claim"] for one in spec.claims)
    ]
    return Verdict(claim, replace(comparisons, rows=own), experiments)


def _stages(plan: Plan, evidence: Evidence) -> dict[str, str]:
    """What each stage of the study did, in the order in which they feed one another."""
    study = plan.study
    cells = [cell for results in evidence.results.values() for cell in results.cells]
    pairs = {name: DatasetRecord.read(plan.layout.record("datasets", name)).pairs for name in plan.used_datasets()}
    decoded = sum(len(cell.systems) * len(cell.runs) for cell in cells if cell.is_model)
    tests = sum(result.p_value is not None for results in evidence.results.values() for result in results.scores)
    contents = {
        "Corpora": _listed(plan.used_corpora()),
        "Sets": _listed(f"{cell.set} ({counted(cell.runs[0].sentences, 'sentence')})" for cell in cells),
        "Datasets": _listed(f"{name} ({counted(count, 'pair')})" for name, count in pairs.items()),
        "Training": _listed(name for name in plan.used_models() if study.models[name].data),
        "Datastores": _listed(store for _, store in plan.used_datastores()),
        "Decoding": f"{counted(decoded, 'output')} of a whole set" if decoded else "",
        "Other systems": _listed(cell.model for cell in cells if not cell.is_model),
        "Scoring": _listed(cell.title(metric) for cell in cells for metric in cell.metrics),
        "Tests": counted(tests, "comparison") if tests else "",
    }
    return {name: content for name, content in contents.items() if content}


def _listed(names: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(names))
