"""A study's results page, in Markdown. It holds no corpus text, so it is committed beside the tables."""

from collections.abc import Iterable, Iterator
from html import escape

from gecflow.experiments.papers.published import PAPERS, published_scale
from gecflow.files import write_text
from gecflow.report.experiment import experiment_tables, figure_caption
from gecflow.report.main_result import draw_differences, main_experiments, main_lines, main_table
from gecflow.report.verdicts import NOT_TESTABLE
from gecflow.report.warnings import warnings_table
from gecflow.results.claims import Evidence
from gecflow.results.comparisons import Results
from gecflow.results.materials.seeds import runs_of
from gecflow.results.records import DatasetRecord, StoreRecord, shown_path
from gecflow.results.score_tables import differences
from gecflow.results.table import Table, paragraph_to_markdown, to_markdown
from gecflow.study.config.schema import Study
from gecflow.study.plan.plan import Plan
from gecflow.study.plan.provenance import older_code_note

_MAIN_FIGURE = "differences"


def write_summary(plan: Plan, verdicts: Table, evidence: Evidence) -> None:
    """The author's sentences, one figure and one table; then the claims, the other figures and the warnings."""
    study = plan.study
    parts = [f"# Results of the {study.name} study\n", *_paragraphs(study.about), *_main_result(plan, evidence)]
    parts += _paragraphs(*study.caveats)
    if verdicts.rows:
        parts += [to_markdown(_claims(study, verdicts)), "[Every comparison](tables/claims.md) has its interval.\n"]
    parts += _headline_parts(study, evidence)
    parts += ["### Figures\n"] if plan.figures() else []
    for figure, experiment in plan.figures().items():
        parts += _figure(f"figures/{figure}", figure_caption(study, evidence.results[experiment]))
    named = [path for path in plan.table_files() if path.suffix == ".md" and (path.stem != "claims" or verdicts.rows)]
    links = ", ".join(f"[{path.stem}](tables/{path.name})" for path in named)
    parts += [
        f"### In full\n\nThese tables have every score and test, and each system's whole setting: {links}.\n",
        *([_folded(scale_table(plan, evidence))] if study.papers else []),
        "gecflow computes all tables and figures from the per-sentence counts in `statistics/`.\n",
        *_paragraphs(older_code_note(plan)),
    ]
    parts += [to_markdown(warnings)] if (warnings := warnings_table(plan)).rows else []
    write_text(plan.layout.summary, "\n".join(parts))


def _paragraphs(*texts: str) -> list[str]:
    return [paragraph_to_markdown(text) for text in texts if text.strip()]


def _figure(stem: str, caption: str) -> list[str]:
    return [f"![The figure {stem.rpartition('/')[2]}]({stem}.png)\n", paragraph_to_markdown(caption)]


def _main_result(plan: Plan, evidence: Evidence) -> list[str]:
    study = plan.study
    if not (lines := main_lines(study, evidence)):  # a study of sweeps alone has nothing shorter to show
        return [to_markdown(experiment_tables(study, results)[0]) for results in evidence.results.values()]
    caption = draw_differences(study, lines, plan.layout.root / _MAIN_FIGURE)
    return [*(_figure(_MAIN_FIGURE, caption) if caption else []), to_markdown(main_table(study, lines), titled=False)]


def _claims(study: Study, verdicts: Table) -> Table:
    rows = []
    for claim in verdicts.rows:
        row = {"Claim": f"{claim['Claim']}. {claim['Statement']}", "Verdict": claim["Verdict"]}
        counts = ", ".join(f"{claim[side]} {side.lower()}" for side in ("For", "Against", "Open") if claim[side])
        rows.append(row | {"Comparisons": "" if claim["Verdict"] == NOT_TESTABLE else counts, "Note": claim["Note"]})
    return Table(verdicts.title, rows, f"{PAPERS} {verdicts.note}" if study.papers else verdicts.note)


def _headline_parts(study: Study, evidence: Evidence) -> Iterator[str]:
    """Each kind's first table, with its others folded away."""
    for tables in _headlines(study, evidence):
        yield from map(to_markdown, tables[:1])
        yield from map(_folded, tables[1:])


def _folded(table: Table) -> str:
    title = escape(" ".join(table.title.split()))
    return f"<details><summary>{title}</summary>\n\n{to_markdown(table, titled=False)}\n</details>\n"


def headline_tables(study: Study, evidence: Evidence) -> list[Table]:
    """Those of the kinds that have a headline of their own."""
    return [table for tables in _headlines(study, evidence) for table in tables]


def _headlines(study: Study, evidence: Evidence) -> list[list[Table]]:
    kinds = {spec.kind: spec for spec in study.experiments.values()}
    return [[table for table in kind.headline(evidence) if table.rows] for kind in kinds.values()]


def main_differences(study: Study, experiments: list[Results]) -> list[Table]:
    return [
        differences(f"{study.experiments[results.name].heading} ({results.name})", results, sets)
        for results, sets in main_experiments(study, experiments)
    ]


def scale_table(plan: Plan, evidence: Evidence) -> Table:
    study, layout = plan.study, plan.layout
    models = [study.models[name] for name in plan.used_models()]
    trained_on: dict[bool, list[int]] = {False: [], True: []}
    for name in filter(None, (model.data for model in models)):
        trained_on[study.datasets[name].is_synthetic].append(DatasetRecord.read(layout.record("datasets", name)).pairs)
    stores: dict[bool, list[int]] = {False: [], True: []}
    for model, name in plan.used_datastores():
        if (spec := study.datastores[name]).data and not spec.per_tag:
            pairs = StoreRecord.read(layout.record("datastores", model, name)).pairs
            stores[study.datasets[spec.data].is_synthetic].append(pairs)
    cells = [cell for results in evidence.results.values() for cell in results.cells]
    list_sizes = {system.setting.nbest for cell in cells for system in cell.systems.values()}
    ours = {
        "Models start from": _listed(
            shown_path(model.base or "") or model.download or "new weights" for model in models if not model.continues
        ),
        "Authentic training pairs, at most": _listed([max(trained_on[False], default=0)]),
        "Synthetic training pairs, at most": _listed([max(trained_on[True], default=0)]),
        "Pairs in an authentic store": _listed(sorted(stores[False])),
        "Pairs in a synthetic store": _listed(sorted(stores[True])),
        "Pairs in a targeted store": _listed(study.datastores[name].per_tag for _, name in plan.used_datastores()),
        "n-best sizes": _listed(sorted(list_sizes - {1})),
    }
    sentences = {cell.set: cell.runs[0].sentences for cell in cells}
    for role in ("test", "dev"):
        sizes = (f"{name} ({count:,})" for name, count in sentences.items() if study.sets[name].role == role)
        ours[f"{role.capitalize()} sets (sentences)"] = _listed(sizes)
    papers = published_scale()
    rows = [{"Measure": name, "This study": value, "The papers": papers[name]} for name, value in ours.items() if value]
    most = max((len(runs_of(study, name)) for name in study.models), default=1)
    seeds = f"Models were trained with up to {most} seeds." if most > 1 else "Every model was trained with one seed."
    return Table("This study's scale beside the papers'", rows, seeds)


def _listed(values: Iterable[str | int | None]) -> str:
    return "; ".join(f"{value:,}" if isinstance(value, int) else value for value in dict.fromkeys(values) if value)
