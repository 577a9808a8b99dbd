"""What a results page opens with: each system's score on the test sets and its difference from its baseline."""

from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from gecflow.experiments.papers.published import published_note, published_scores
from gecflow.results.cells import Cell
from gecflow.results.claims import Evidence
from gecflow.results.comparisons import Results, Score
from gecflow.results.figures import as_text, panels, store_colours
from gecflow.results.score_tables import add_baseline, method_note, starred
from gecflow.results.systems import PLAIN, Role
from gecflow.results.table import Bounded, Quoted, Row, Table, counted
from gecflow.study.config.schema import Study

# With fewer, the table shows them as quickly.
_FEWEST_FOR_FIGURE = 4


class Line(NamedTuple):
    """One system on one set."""

    results: Results
    score: Score

    @property
    def cell(self) -> Cell:
        return self.results.cell(self.score.model, self.score.set)

    @property
    def column(self) -> str:
        return f"{self.score.set} {self.results.title(self.score.metric)}"

    @property
    def seeds(self) -> int | None:
        """A vote has none of its own."""
        return None if self.score.model in self.results.study.ensembles else len(self.cell.runs)

    @property
    def is_against_plain_search(self) -> bool:
        """That of its own model."""
        return self.cell.is_model and self.results.baseline_of(self.cell, self.score.system) == (self.cell, PLAIN)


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


def main_lines(study: Study, evidence: Evidence) -> list[Line]:
    """From the experiments that rank systems, or else from the first other. A system that several have comes once."""
    found = main_experiments(study, list(evidence.results.values()))
    ranking = [one for one in found if study.experiments[one[0].name].ranks_systems] or found[:1]
    lines = [Line(results, score) for results, sets in ranking for score in results.main_scores(sets)]
    # The best of several methods is one of them again, or one for each seed. The kind's headline tells of it.
    lines = [line for line in lines if line.cell.systems[line.score.system].role is not Role.BEST]
    by_place: dict[tuple[str, str], Line] = {}
    for line in lines:
        # Two experiments may tune the same keys over other values, and those are two systems.
        earlier = by_place.get((line.score.name, line.column))
        if earlier and not _has_same_settings(earlier, line):
            line = line._replace(score=replace(line.score, name=f"{line.score.name} ({line.results.name})"))
        elif earlier and len(earlier.cell.runs) >= len(line.cell.runs):
            continue
        by_place[line.score.name, line.column] = line
    models = list(dict.fromkeys(line.score.model for line in lines))
    return sorted(by_place.values(), key=lambda line: models.index(line.score.model))


def _has_same_settings(first: Line, second: Line) -> bool:
    one, other = ({run.name: run.setting(line.score.system) for run in line.cell.runs} for line in (first, second))
    return all(one[run].effective() == other[run].effective() for run in one.keys() & other.keys())


def main_table(study: Study, lines: list[Line]) -> Table:
    """A row for each system, and after them the published scores on the same sets."""
    tested = [line for line in lines if line.score.baseline]
    baselines = {line.score.baseline for line in tested}
    others = [line for line in tested if not line.is_against_plain_search] if len(baselines) > 1 else []
    has_several_counts = len({len(line.cell.runs) for line in lines if line.seeds}) > 1
    rows: dict[str, Row] = {}
    for line in lines:
        score = line.score
        row = rows.setdefault(score.name, {"System": score.name})
        row |= {"Seeds": line.seeds} if has_several_counts else {}
        row[line.column] = starred(score)
        if tested:
            row[f"Δ on {score.set}"] = Bounded(score.delta or 0.0, *score.ci) if score.ci else None
    for line in others:
        add_baseline(rows[line.score.name], line.score.baseline)

    notes = []
    if tested:
        rival = str(tested[0].score.baseline) if len(baselines) == 1 else "the same model's plain search"
        rival += ", or the system under Against" if others else ""
        notes.append(
            f"Δ is the difference from {rival}, with its unadjusted 95% interval. One, two and three stars: "
            f"p < 0.05, 0.01 and 0.001 after Holm's adjustment for {_family(tested)}."
        )
    if any(line.cell.seed_caveat for line in tested if line.cell.is_model):
        notes.append("A system with fewer seeds than its model is compared with the same seeds of its baseline.")
    notes.append(method_note(study, [line.cell for line in lines], names_seeds=not has_several_counts))
    notes += ["The standard deviation over seeds follows ±."] if any(line.score.by_seed for line in lines) else []
    if any(line.score.signature is None for line in lines):
        notes.append("A set without public gold shows the score entered in the config, and has no test.")
    published = _published_rows(study, lines) if study.papers else {}
    notes += [published_note(published)] if published else []
    return Table("The main scores", [*rows.values(), *published.values()], " ".join(notes))


def _family(lines: list[Line]) -> str:
    first, *others = {line.results.name: line.results for line in lines}.values()
    tests = counted(sum(score.p_holm is not None for score in first.scores), "test")
    return "all tests of the system's experiment" if others else f"the experiment's {tests}"


def _published_rows(study: Study, lines: list[Line]) -> dict[str, Row]:
    rows: dict[str, Row] = {}
    for line in lines:
        spec = study.sets[line.score.set]
        for name, score in published_scores(spec.corpus, line.score.metric).items():
            if spec.sentences == (None, None):
                rows.setdefault(name, {"System": f"Published: {name}"})[line.column] = Quoted(score)
    return rows


def draw_differences(study: Study, lines: list[Line], stem: Path) -> str | None:
    """Return the figure's caption, or None if there is too little to draw."""
    lines = [line for line in lines if line.score.ci]
    if len(lines) < _FEWEST_FOR_FIGURE:
        return None
    baselines = list(dict.fromkeys(str(line.score.baseline) for line in lines))
    lines = sorted(lines, key=lambda line: baselines.index(str(line.score.baseline)))
    rows: list[tuple[str | None, str | None]] = []  # by baseline and system, after a heading for each baseline
    for baseline, group in groupby(lines, lambda line: line.score.baseline):
        rows += [(baseline, None), *dict.fromkeys((baseline, line.score.name) for line in group)]
    labels = [as_text(name or f"Against {baseline}") for baseline, name in rows]
    columns = list(dict.fromkeys(line.column for line in lines))
    size = 3.4 + 0.075 * max(map(len, labels)) / len(columns), 1 + 0.24 * len(rows)
    with panels(stem, 1, len(columns), size, sharey=True) as axes:
        for column, panel in zip(columns, axes.flat, strict=True):
            panel.axvline(0, color="black", linewidth=0.8)
            panel.set(title=column, xlabel="Difference from the baseline", ylim=(len(rows) - 0.5, -0.5))
            for line in (line for line in lines if line.column == column):
                _draw_line(study, panel, line, rows.index((line.score.baseline, line.score.name)))
        axes[0, 0].set_yticks(range(len(rows)), labels, fontsize=9)
        for label, (_, name) in zip(axes[0, 0].get_yticklabels(), rows, strict=True):
            label.set_fontweight("normal" if name else "bold")
    colours = " Each datastore has its colour." if any(map(_store_of, lines)) else ""
    return (
        "Each system's difference from its baseline, with its 95% interval. "
        f"A point is filled if p < 0.05 after Holm's adjustment.{colours}"
    )


def _draw_line(study: Study, panel: Any, line: Line, row: int) -> None:
    colour = store_colours(study).get(_store_of(line) or "", "black")
    panel.plot(line.score.ci, [row, row], color=colour)
    panel.plot(line.score.delta, row, "o", color=colour, markerfacecolor=colour if line.score.stars else "white")


def _store_of(line: Line) -> str | None:
    return line.cell.systems[line.score.system].setting.datastore
