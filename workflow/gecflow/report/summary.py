"""A study's results page, in Markdown. It holds no corpus text, so it is committed beside the tables."""

from collections.abc import Iterable

from gecflow.experiments.papers.published import published_scale
from gecflow.files import write_text
from gecflow.report.experiment import experiment_tables
from gecflow.report.verdicts import NOT_COUNTED, NOT_TESTABLE
from gecflow.results.claims import Evidence
from gecflow.results.comparisons import Results
from gecflow.results.materials.seeds import runs_of
from gecflow.results.records import DatasetRecord, StoreRecord, shown_path, without_absolute_paths
from gecflow.results.score_tables import differences
from gecflow.results.table import Row, Table, paragraph_to_markdown, to_markdown
from gecflow.study.config.schema import Study
from gecflow.study.plan.plan import Plan
from gecflow.study.plan.provenance import older_code_note, study_warnings


def write_summary(plan: Plan, verdicts: Table, comparisons: Table, evidence: Evidence) -> None:
    """`comparisons` are those behind the claims' `verdicts`."""
    study = plan.study
    tables = [*opening_tables(study, evidence), warnings_table(plan)]
    tables += [_claims(verdicts, comparisons)] if verdicts.rows else []
    tables += [scale_table(plan, evidence)] if study.papers else []
    named = [path for path in plan.table_files() if path.suffix == ".md" and (path.stem != "claims" or verdicts.rows)]
    links = [f"[{path.stem}](tables/{path.name})" for path in named]
    figures = [f"[{name}](figures/{name}.png)" for name in plan.figures()]
    parts = [
        f"# Results of the {study.name} study\n",
        *map(paragraph_to_markdown, filter(str.strip, [study.about, *study.caveats, older_code_note(plan)])),
        "gecflow computes this page from the per-sentence counts in `statistics/`.\n",
        *(to_markdown(table) for table in tables if table.rows),
        f"### In full\n\nTables: {', '.join(links)}.\n",
        *([f"Figures: {', '.join(figures)}.\n"] if figures else []),
    ]
    write_text(plan.layout.summary, "\n".join(parts))


def warnings_table(plan: Plan) -> Table:
    """A warning that version 0.1.0 stored may name an absolute path, which must not be published."""
    warnings = [without_absolute_paths(warning, plan.study) for warning in study_warnings(plan)]
    return Table("Warnings", [{"Warning": warning} for warning in warnings], "The jobs' logs have the details.")


def _claims(verdicts: Table, comparisons: Table) -> Table:
    rows, counted = [], [row for row in comparisons.rows if NOT_COUNTED not in row["Verdict"]]
    for claim in verdicts.rows:
        own = sorted((row for row in counted if row["Claim"] == claim["Claim"]), key=_favour, reverse=True)
        verdict = f"{claim['Verdict']} ({claim['For']} for, {claim['Against']} against, {claim['Open']} open)"
        is_judged = claim["Verdict"] != NOT_TESTABLE
        verdict = f"{verdict if is_judged else claim['Verdict']}. {claim['Note']}".removesuffix(". ")
        opening = {"Claim": f"{claim['Claim']}. {claim['Statement']}", "Verdict": verdict}
        extremes = [
            {"Comparison": f"{row['Model']} on {row['Set']}, {row['Comparison']}"}
            | {key: row[key] for key in ("Effect", "Low", "High", "p (Holm)")}
            for row in own[:1] + own[1:][-1:]
        ]
        rows += [opening | (extremes[0] if extremes else {}), *extremes[1:]]
    note = "Each claim shows its most and its least favourable comparison, measured in widths of the interval."
    return Table(verdicts.title, rows, f"{note} {comparisons.note} {verdicts.note}")


def _favour(comparison: Row) -> float:
    return float(comparison["Effect"] / max(comparison["High"] - comparison["Low"], 1e-9))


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
        differences(f"{study.experiments[results.name].heading} ({results.name})", results, sets)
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
    return Table("Scale", rows, seeds)


def _listed(values: Iterable[str | int | None]) -> str:
    return "; ".join(f"{value:,}" if isinstance(value, int) else value for value in dict.fromkeys(values) if value)
