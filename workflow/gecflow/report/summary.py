"""A study's results page, in Markdown. It holds no corpus text, so it is committed beside the tables."""

from gecflow.files import write_text
from gecflow.report.headline import opening_tables
from gecflow.report.scale import scale_table
from gecflow.report.verdicts import NOT_COUNTED, NOT_TESTABLE
from gecflow.results.claims import Evidence
from gecflow.results.table import Row, Table, paragraph_to_markdown, to_markdown
from gecflow.study.plan.plan import Plan
from gecflow.study.plan.provenance import study_warnings


def write_summary(plan: Plan, verdicts: Table, comparisons: Table, evidence: Evidence) -> None:
    """`comparisons` are those behind the claims' `verdicts`."""
    study = plan.study
    tables = [*opening_tables(study, evidence), warnings_table(plan)]
    tables += [_claims(verdicts, comparisons)] if verdicts.rows else []
    tables += [scale_table(plan, evidence)] if study.papers else []
    named = [path for path in plan.table_files() if path.suffix == ".md" and (path.stem != "claims" or verdicts.rows)]
    links = [f"[{path.stem}](tables/{path.name})" for path in named]
    figures = [f"[{name}](figures/{name}.png)" for name in plan.figures()]
    has_seeds = any(len(cell.runs) > 1 for results in evidence.results.values() for cell in results.cells)
    covered = (
        "the sentences and, where a system has several, its seeds" if has_seeds else "the sentences but not the seed"
    )
    parts = [
        f"# Results of the {study.name} study\n",
        *([f"{study.about.strip()}\n"] if study.about else []),
        *map(paragraph_to_markdown, study.caveats),
        "gecflow computes this page from the per-sentence counts in `statistics/`. Intervals and p-values come from "
        f"a paired bootstrap with {study.resamples:,} resamples, so they cover {covered}.\n",
        *(to_markdown(table) for table in tables if table.rows),
        f"### In full\n\nTables: {', '.join(links)}.\n",
        *([f"Figures: {', '.join(figures)}.\n"] if figures else []),
    ]
    write_text(plan.layout.summary, "\n".join(parts))


def warnings_table(plan: Plan) -> Table:
    warnings = study_warnings(plan)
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
            | {key: row[key] for key in ("Effect", "Low", "High")}
            for row in own[:1] + own[1:][-1:]
        ]
        rows += [opening | (extremes[0] if extremes else {}), *extremes[1:]]
    note = "Each claim shows its most and its least favourable comparison, measured in widths of the interval."
    return Table(verdicts.title, rows, f"{note} {comparisons.note} {verdicts.note}")


def _favour(comparison: Row) -> float:
    return float(comparison["Effect"] / max(comparison["High"] - comparison["Low"], 1e-9))
