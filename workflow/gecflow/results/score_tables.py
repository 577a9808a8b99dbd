"""Tables of scores that suit any kind of experiment."""

from collections.abc import Callable, Sequence
from typing import Any

from gecflow.metrics.bootstrap import stars
from gecflow.results.cells import Cell, ScoredRun
from gecflow.results.comparisons import Results, Score
from gecflow.results.materials.seeds import seed_of
from gecflow.results.systems import PLAIN, Vote
from gecflow.results.table import PValue, Row, Starred, Table

_QUANTITIES = {"precision": "P", "recall": "R", "tp": "TP", "fp": "FP", "fn": "FN"}
SPREAD_NOTE = "A score with ± is the mean over seeds, with their standard deviation."


def starred_scores(title: str, results: Results, keys: Sequence[str], column: Callable[[Score], str]) -> Table:
    """Starred scores. `keys`, of Model, Set and System, make a row, and `column` says where in it a score goes."""
    rows: dict[tuple[Any, ...], Row] = {}
    for result in results.scores:
        identity = {key: _identity(result)[key] for key in keys}
        rows.setdefault(tuple(identity.values()), identity)[column(result)] = starred(result)
    note = "One, two and three stars: p < 0.05, 0.01 and 0.001 against the row's baseline, before Holm's adjustment."
    if any(result.by_seed for result in results.scores):
        note += f" {SPREAD_NOTE}"
    if any(result.signature is None for result in results.scores):
        note += " A set without public gold shows the score entered in the config, if any, and has no test."
    return Table(title, list(rows.values()), note, in_csv=False)


def starred(result: Score) -> Starred | None:
    if "score" not in result.summary:
        return None
    marks = "" if result.p_value is None else stars(result.p_value)
    return Starred(result.summary["score"], marks, result.spread, against=result.baseline)


def details(title: str, results: Results) -> Table:
    """Every score, with its counts and its test."""
    has_counts = any(_QUANTITIES.keys() & result.summary for result in results.scores)
    rows = []
    for result in results.scores:
        row = _identity(result) | {"Metric": results.title(result.metric), "Score": result.summary.get("score")}
        if result.by_seed:
            row |= {"SD": result.spread, "By seed": " ".join(f"{score:.2f}" for score in result.by_seed)}
        if has_counts:
            row |= {column: result.summary.get(quantity) for quantity, column in _QUANTITIES.items()}
        if result.ci and result.p_value and result.p_holm:
            row |= {"Against": result.baseline, "Δ": result.delta, "Δ low": result.ci[0], "Δ high": result.ci[1]}
            row |= {"p": PValue(result.p_value), "p (Holm)": PValue(result.p_holm), "Stars": stars(result.p_value)}
        rows.append(row)
    return Table(title, rows, f"{bootstrap_note(results)} Holm's adjustment takes this table as one family.")


def differences(title: str, results: Results, sets: Sequence[str]) -> Table:
    """Each system's first metric on these sets, with its difference from its baseline."""
    rows = []
    for result in results.main_scores(sets):
        row = _identity(result) | {"Metric": results.title(result.metric)}
        row["Score"] = Starred(result.summary["score"], "", result.spread)
        if result.ci and result.p_value:
            row |= {"Against": result.baseline, "Δ": result.delta, "Δ low": result.ci[0], "Δ high": result.ci[1]}
            row["p"] = PValue(result.p_value)
        rows.append(row)
    has_seeds = any(result.by_seed for result in results.scores)
    return Table(title, rows, bootstrap_note(results) + (f" {SPREAD_NOTE}" if has_seeds else ""))


def bootstrap_note(results: Results) -> str:
    study = results.study
    over = " of sentences and seeds" if any(len(cell.runs) > 1 for cell in results.cells) else ""
    method = f"Paired bootstrap, {study.resamples:,} resamples{over}, seed {study.seed}."
    method += "".join(
        dict.fromkeys(f" It has {cell.model}{cell.seed_caveat}." for cell in results.cells if cell.seed_caveat)
    )
    return f"{method} Δ low to Δ high is the 95% interval."


def choices(title: str, tuning: Results, models: Sequence[str] | None = None) -> Table:
    """What a tuning experiment chose. Each seed chooses for itself."""
    rows = []
    for cell in tuning.cells:
        for run in cell.runs if models is None or cell.model in models else []:
            seed = {"Seed": seed_of(tuning.study, run.name)} if len(cell.runs) > 1 else {}
            rows += [
                {"Model": cell.model, **seed, "Set": cell.set} | _choice(cell, run, choice.system)
                for choice in run.chosen
            ]
    note = f"The best of the experiment {tuning.name}. The best of a grid is kept even if plain search beats it."
    return Table(title, rows, note, in_csv=False)


def _choice(cell: Cell, run: ScoredRun, system: str) -> Row:
    columns = {"Score": system, "Plain search": PLAIN} if PLAIN in cell.systems else {"Score": system}
    scores = {column: run.score(name) for column, name in columns.items()}
    return {"Chosen": cell.label(system), "Metric": cell.title(), **scores}


def votes_needed(results: Results) -> Table:
    """For each ensemble with several `min_votes`, the one that dev chose."""
    rows = [
        {"Ensemble": cell.model, "Set": cell.set, "min_votes": system.origin.min_votes}
        for cell in results.cells
        if cell.model in results.study.ensembles and len(results.study.ensembles[cell.model].min_votes) > 1
        for system in cell.systems.values()
        if isinstance(system.origin, Vote)
    ]
    return Table("The votes that an edit needs", rows, "Each was the best on the set's dev set.", in_csv=False)


def _identity(result: Score) -> Row:
    return {"Model": result.model, "Set": result.set, "System": result.label}
