"""A study's results page, in Markdown. It holds no corpus text, so it is committed beside the tables."""

from gecflow.files import write_text
from gecflow.report.claims import Evidence
from gecflow.report.headline import headline_tables
from gecflow.report.scale import scale_table
from gecflow.report.table import Row, Table, to_markdown
from gecflow.study.plan import Plan


def write_summary(plan: Plan, verdicts: Table, comparisons: Table) -> None:
    evidence, study = Evidence(plan), plan.study
    tables = [*headline_tables(evidence), _examples(evidence), _claims(verdicts, comparisons), scale_table(plan)]
    links = [f"[{path.stem}](tables/{path.name})" for path in plan.table_files() if path.suffix == ".md"]
    figures = [f"[{name}](figures/{name}.png)" for name in plan.figures()]
    parts = [
        f"# Results of the {study.name} study\n",
        "gecflow computes this page from the per-sentence counts in `statistics/`. Intervals and p-values come from "
        f"a paired bootstrap with {study.resamples:,} resamples, so they cover the sentences but not the seed.\n",
        *(to_markdown(table) for table in tables if table.rows),
        f"### In full\n\nTables: {', '.join(links)}.\n",
        *([f"Figures: {', '.join(figures)}.\n"] if figures else []),
    ]
    write_text(plan.layout.summary, "\n".join(parts))


def _examples(evidence: Evidence) -> Table:
    rows: dict[tuple[str, str], Row] = {}
    for cell in evidence.cells("example-match"):
        for system, facts in cell.systems.items():
            row = rows.setdefault((cell.model, system), {"Model": cell.model, "Retrieval": facts["label"]})
            row[cell.set] = cell.statistics(system, "same-tag").summary()["score"]
    note = "In % of all edits, so one without an example is a miss. No retrieval looks at tags."
    return Table("Edits whose example has the same tag", list(rows.values()), note)


def _claims(verdicts: Table, comparisons: Table) -> Table:
    rows = []
    for claim in verdicts.rows:
        own = sorted((row for row in comparisons.rows if row["Claim"] == claim["Claim"]), key=_favour, reverse=True)
        verdict = f"{claim['Verdict']} ({claim['For']} for, {claim['Against']} against, {claim['Open']} open)"
        opening = {"Claim": f"{claim['Claim']}. {claim['Statement']}", "Verdict": verdict if own else claim["Verdict"]}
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
