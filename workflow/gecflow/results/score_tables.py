"""Tables of scores that suit any kind of experiment, and the captions that say how they were tested."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

from gecflow.metrics.ties import all_pairs, groups, resamples_for_pairs
from gecflow.results.cells import Cell, ScoredRun
from gecflow.results.comparisons import Results, Score
from gecflow.results.materials.materials import Materials
from gecflow.results.materials.seeds import seed_of
from gecflow.results.names import spelt_out
from gecflow.results.systems import PLAIN
from gecflow.results.table import PValue, Row, Starred, Table, counted

_QUANTITIES = {"precision": "P", "recall": "R", "tp": "TP", "fp": "FP", "fn": "FN"}
_IN_COLUMN = "against the baseline in the column Against"


def seeds_note(cells: Sequence[Cell]) -> str:
    models: dict[str, dict[str, None]] = {}  # by their number of seeds
    for cell in cells:
        models.setdefault(cell.seeds, {})[cell.model_name] = None
    listed = "; ".join(f"{seeds} for {', '.join(names)}" for seeds, names in models.items())
    return f"Scores rest on {listed if len(models) > 1 else ''.join(models)}."


def method_note(study: Materials, cells: Sequence[Cell], resamples: int = 0, names_seeds: bool = True) -> str:
    """The number of seeds behind the cells' scores, and the test that follows from it."""
    if all(len(cell.runs) == 1 for cell in cells):
        test = "The test is a paired bootstrap of the sentences"
    else:
        test = "Several seeds are averaged, and tested by a t test over seeds and sentences"
    seeds = f"{seeds_note(cells)} " if names_seeds else ""
    return f"{seeds}{test} ({resamples or study.resamples:,} resamples)."


def against(results: Results, scores: Sequence[Score]) -> str:
    """Names the scores' baseline. If no phrase can, their table must have the column Against."""
    compared = [(results.cell(score.model, score.set), score) for score in scores if score.baseline]
    if len(names := {score.baseline for _, score in compared}) == 1:
        return f"against {names.pop()}"
    baselines = [(cell, one) for cell, score in compared if (one := results.baseline_of(cell, score.system))]
    labels = {one.cell.label(one.system) for _, one in baselines}
    if len(labels) == 1 and all(one.cell is cell for cell, one in baselines):
        return f"against the same model's {labels.pop()}"
    return _IN_COLUMN


def stars_note(results: Results, scores: Sequence[Score]) -> str:
    """The caption of a table of these scores: their baseline, the adjustment, the seeds and the test."""
    notes = []
    if any(score.baseline for score in scores):
        tests = counted(sum(score.p_holm is not None for score in results.scores), "test")
        notes += [
            f"One, two and three stars: p < 0.05, 0.01 and 0.001 {against(results, scores)}, "
            f"after Holm's adjustment for the experiment's {tests}.",
            method_note(results.study, results.cells),
        ]
        if results.has_best_as_baseline:
            notes.append("The baseline has the best score on dev, so a test on dev itself favours it.")
    if any(score.by_seed for score in scores):
        notes.append("The standard deviation over seeds follows ±, or stands under SD.")
    if any(score.signature is None for score in scores):
        notes.append("A set without public gold shows the score entered in the config, if any, and has no test.")
    return " ".join(notes)


def starred(score: Score) -> Starred | None:
    return Starred(score.summary["score"], score.stars, score.spread) if "score" in score.summary else None


def starred_scores(title: str, results: Results, keys: Sequence[str], column: Callable[[Score], str]) -> Table:
    """`keys`, of Set and System, make a row, and `column` says where in it a score goes."""
    has_several_baselines = against(results, results.scores) == _IN_COLUMN and any(
        one.baseline for one in results.scores
    )
    rows: dict[tuple[Any, ...], Row] = {}
    for score in results.scores:
        identity = {key: _identity(score)[key] for key in keys}
        row = rows.setdefault(tuple(identity.values()), identity)
        if has_several_baselines:
            add_baseline(row, score.baseline)
        row[column(score)] = starred(score)
    return Table(title, list(rows.values()), stars_note(results, results.scores), in_csv=False)


def add_baseline(row: Row, name: str | None) -> None:
    """A row that spans several sets may have another baseline on each."""
    listed = row["Against"].split("; ") if row.get("Against") else []
    row["Against"] = "; ".join(dict.fromkeys(filter(None, [*listed, name])))


def ties(results: Results) -> list[Table]:
    """For each set with three systems or more: their ranking by its first metric, in groups that do not differ."""
    tables = []
    for set_name in results.sets:
        scored = [(cell, system) for cell, system in results.systems_on(set_name) if cell.metrics]
        if len(scored) < 3:
            continue
        ranked = sorted(scored, key=lambda one: -one[0].merit(one[1]))
        resamples = max(results.study.resamples, resamples_for_pairs(len(ranked)))
        pairs = all_pairs([cell.measure_of(cell.by_seed(system), resamples=resamples) for cell, system in ranked])
        rows = [
            {"System": cell.name(system), cell.title(): cell.score(system), "Groups": " ".join(letters)}
            for (cell, system), letters in zip(ranked, groups(pairs, len(ranked)), strict=True)
        ]
        note = (
            "Systems that share a letter cannot be told apart: no two of them have p < 0.05, after Holm's adjustment "
            f"for all {len(pairs):,} pairs. {method_note(results.study, [cell for cell, _ in ranked], resamples)}"
        )
        tables.append(Table(f"Ties on {set_name}", rows, note, in_csv=False))
    return tables


def details(title: str, results: Results) -> Table:
    """Every score, with its counts and its test."""
    has_counts = any(_QUANTITIES.keys() & score.summary for score in results.scores)
    rows = []
    for score in results.scores:
        row: Row = {"Model": score.model} | _identity(score)
        row |= {"Metric": results.title(score.metric), "Score": score.summary.get("score")}
        if score.by_seed:
            row |= {"SD": score.spread, "By seed": " ".join(f"{value:.2f}" for value in score.by_seed)}
        if has_counts:
            row |= {column: score.summary.get(quantity) for quantity, column in _QUANTITIES.items()}
        rows.append(row | _test(score) | ({"Stars": score.stars} if score.baseline else {}))
    return Table(title, rows, _note_with_intervals(results, results.scores))


def differences(title: str, results: Results, sets: Sequence[str]) -> Table:
    """Each system's first metric on these sets, with its difference from its baseline."""
    scores = results.main_scores(sets)
    rows = [
        _identity(score) | {"Metric": results.title(score.metric), "Score": starred(score)} | _test(score)
        for score in scores
    ]
    return Table(title, rows, _note_with_intervals(results, scores))


def _test(score: Score) -> Row:
    if score.ci is None or score.p_value is None or score.p_holm is None:
        return {}
    row = {"Against": score.baseline, "Δ": score.delta, "Δ low": score.ci[0], "Δ high": score.ci[1]}
    return row | {"p": PValue(score.p_value), "p (Holm)": PValue(score.p_holm)}


def _note_with_intervals(results: Results, scores: Sequence[Score]) -> str:
    intervals = " Δ low to Δ high is the 95% interval, which like p is not adjusted."
    return stars_note(results, scores) + (intervals if any(score.ci for score in scores) else "")


def choices(title: str, tuning: Results, models: Sequence[str] | None = None) -> Table:
    """What a tuning experiment chose. Each seed chooses for itself."""
    rows = []
    for cell in tuning.cells:
        for run in cell.runs if models is None or cell.model in models else []:
            seed = {"Seed": seed_of(tuning.study, run.name)} if len(cell.runs) > 1 else {}
            rows += [
                {"Chosen": cell.name(choice.system), **seed, "Set": cell.set} | _choice(cell, run, choice.system)
                for choice in run.chosen
            ]
    note = f"The best of the experiment {tuning.name}. The best of a grid is kept even if plain search beats it."
    return Table(title, rows, note, in_csv=False)


def _choice(cell: Cell, run: ScoredRun, system: str) -> Row:
    columns = {"Score": system, "Plain search": PLAIN} if PLAIN in cell.systems else {"Score": system}
    scores = {column: run.score(name) for column, name in columns.items()}
    return {"Metric": cell.title(), **scores}


def settings(results: Results) -> Table:
    """Each system's whole setting. One that was tuned has a row for each setting that a set or a seed chose."""
    places: dict[str, dict[str, list[str]]] = {}  # by name and setting
    for cell in results.cells:
        for run, system in product(cell.runs, cell.systems):
            place = cell.set if len(cell.runs) == 1 else f"{cell.set} seed {seed_of(results.study, run.name)}"
            places.setdefault(cell.name(system), {}).setdefault(spelt_out(run.systems[system]), []).append(place)
    rows = [
        {"System": name, "Setting": setting} | ({"For": ", ".join(where)} if len(by_setting) > 1 else {})
        for name, by_setting in places.items()
        for setting, where in by_setting.items()
    ]
    return Table("Each system's whole setting", rows, in_csv=False)


def signatures(results: Results) -> Table:
    names: dict[tuple[str, str], dict[str, list[str]]] = {}  # by set and metric, and by signature
    for score in results.scores:
        if score.signature is not None:
            names.setdefault((score.set, score.metric), {}).setdefault(score.signature, []).append(score.name)
    rows = [
        {"Set": set_name, "Metric": results.title(metric), "Signature": signature}
        | ({"For": "; ".join(systems)} if len(by_signature) > 1 else {})
        for (set_name, metric), by_signature in names.items()
        for signature, systems in by_signature.items()
    ]
    return Table("The scorers' signatures", rows, in_csv=False)


def _identity(score: Score) -> Row:
    return {"Set": score.set, "System": score.name}
