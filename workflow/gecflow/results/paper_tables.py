"""An experiment's scores as a paper prints them: a table for each baseline, with P and R, and the best in bold."""

from dataclasses import replace

from gecflow.metrics.scorer import METRICS
from gecflow.results.comparisons import Results, Score
from gecflow.results.score_tables import starred, stars_note
from gecflow.results.table import Heading, Row, Starred, Table


def paper_tables(title: str, results: Results) -> list[Table]:
    by_row: dict[str, list[Score]] = {}
    rivals: dict[str, list[str]] = {}  # for each baseline, the rows that are tested against it
    for result in results.scores:
        by_row.setdefault(result.name, []).append(result)
        if result.baseline:
            rivals.setdefault(result.baseline, []).append(result.name)
    tables = [
        _table(title, results, {name: by_row[name] for name in [baseline, *names]}, baseline)
        for baseline, names in rivals.items()
    ]
    compared = {*rivals, *(name for names in rivals.values() for name in names)}
    alone = {name: found for name, found in by_row.items() if name not in compared}
    return tables + ([_table(title, results, alone, None)] if alone else [])


def _table(title: str, results: Results, by_row: dict[str, list[Score]], baseline: str | None) -> Table:
    rows: list[Row] = []
    headings: dict[str, Heading] = {}
    metrics: dict[str, str] = {}  # by column
    shown: list[Score] = []
    for name, found in by_row.items():
        rows.append({"System": name})
        for result in found:
            # A test against another baseline is not this table's.
            shown.append(result if result.baseline == baseline else replace(result, baseline=None, p_holm=None))
            for heading, score in _scores(results, shown[-1]):
                column = " ".join(heading)
                rows[-1][column], headings[column], metrics[column] = score, heading, result.metric
    for column, metric in metrics.items():
        _mark_best(rows, column, METRICS[metric].higher_is_better if metric in METRICS else True)
    note = f"The best in each column is bold. {stars_note(results, shown)}"
    return Table(title, rows, note, in_csv=False, headings=headings)


def _scores(results: Results, result: Score) -> list[tuple[Heading, Starred | None]]:
    title, summary = results.title(result.metric), result.summary
    if not {"precision", "recall"} <= summary.keys():
        return [(Heading(result.set, title), starred(result))]
    scorer, _, measure = title.rpartition(" ")  # such as "M2" and "F0.5"
    group = f"{result.set} {scorer}".strip()
    return [
        (Heading(group, "P"), Starred(summary["precision"], "")),
        (Heading(group, "R"), Starred(summary["recall"], "")),
        (Heading(group, measure), starred(result)),
    ]


def _mark_best(rows: list[Row], column: str, higher_is_better: bool | None) -> None:
    """Scores that print alike are bold alike."""
    scored = [row for row in rows if row.get(column)]
    if len(scored) > 1 and higher_is_better is not None:
        best = (max if higher_is_better else min)(round(row[column].score, 2) for row in scored)
        for row in scored:
            row[column] = replace(row[column], is_best=round(row[column].score, 2) == best)
