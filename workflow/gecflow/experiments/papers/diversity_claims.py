"""The claims of Hotate, Kaneko and Komachi (2020), as comparisons among the systems of `diversity` experiments."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from statistics import fmean

from gecflow.experiments.papers.settings import has_papers_settings
from gecflow.results.cells import Cell
from gecflow.results.claims import Claim, Contrast, Evidence, difference, not_lower
from gecflow.results.layout import Layout
from gecflow.results.materials.materials import Materials
from gecflow.results.records import GateRecord
from gecflow.results.systems import PLAIN

# From a cell and the names of local search and of its rival.
Compare = Callable[[Cell, str, str], Contrast]

# The claims' premise is a gate that is higher for kept tokens. One that knows nothing has an AUC of 0.5.
_LEAST_AUC = 0.55


def _contrasts(compare: Compare, rival: str, evidence: Evidence) -> Iterator[Contrast]:
    """One for each cell and length of list at which both searches have the paper's settings."""
    for results in evidence.experiments("diversity"):
        sizes = sorted({system.setting.nbest for system in results.cells[0].systems.values()})
        for cell, size in product(results.cells, sizes):
            names = {search: f"{search}-n{size}" for search in ("local", rival)}
            if all(has_papers_settings(cell, name, search=key, beam=size, nbest=size) for key, name in names.items()):
                contrast = compare(cell, *names.values())
                yield contrast._replace(aside=_why_not_counted(evidence, cell) or contrast.aside)


def _why_not_counted(evidence: Evidence, cell: Cell) -> str:
    """Empty if the model is the one that the claims are about."""
    if _has_supervised_gate(evidence.study, cell.model):
        return f"{cell.model_name}, whose gate has a loss of its own"
    if dev := evidence.study.gate_set(cell.set):
        layout = Layout(evidence.study.name)
        auc = fmean(GateRecord.read(layout.record("gates", run.name, dev)).auc for run in cell.runs)
        if auc < _LEAST_AUC:
            return f"{cell.model_name}, whose gate does not tell kept tokens from edited ones (AUC {auc:.2f} on {dev})"
    return ""


def _has_supervised_gate(study: Materials, model: str) -> bool:
    recipes = (study.models[name].recipe for name in study.lineage(model))
    return any(recipe.gate_loss_weight for recipe in recipes if recipe)


def _is_nearer_references(cell: Cell, local: str, rival: str) -> Contrast:
    references = cell.measure(local.replace("local", "references"), "word-types")
    own, other = (abs(cell.measure(system, "word-types") - references) for system in (local, rival))
    what = f"distance from the references' word types: ({cell.name(rival)}) − ({cell.name(local)})"
    return Contrast(cell.model, cell.set, what, other - own)


def _claim(number: str, statement: str, compare: Compare, rival: str) -> Claim:
    needs = "a diversity experiment at the paper's settings, with a copy gate that has no loss of its own"
    return Claim(number, statement, partial(_contrasts, compare, rival), needs)


def _against_each_rival(number: str, statement: str, compare: Compare) -> Iterator[Claim]:
    for letter, rival in (("a", PLAIN), ("b", "global")):
        yield _claim(number + letter, f"{statement} than {rival} search", compare, rival)


CLAIMS = (
    *_against_each_rival("D1", "Local search covers more references", partial(difference, metric="coverage")),
    *_against_each_rival("D2", "Local search keeps correct text better", partial(difference, metric="df")),
    _claim("D3", "Local search costs almost no 1-best quality: at most 1 point", partial(not_lower, by=1), PLAIN),
    *_against_each_rival("D4", "Local search is nearer the references in word types", _is_nearer_references),
)
