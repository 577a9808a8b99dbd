"""The claims of Vasselli and Watanabe (2023), K1 to K9, as comparisons among a study's systems."""

from collections.abc import Iterator
from functools import reduce
from itertools import combinations, pairwise
from operator import add
from typing import NamedTuple

from gecflow.experiments.papers.settings import has_papers_settings, knn_systems, was_trained_on
from gecflow.metrics.seeds import Measure, tested
from gecflow.results.cells import Cell
from gecflow.results.claims import Claim, Contrast, Evidence, difference, not_lower
from gecflow.results.systems import PLAIN
from gecflow.results.table import Row


class _Retrieval(NamedTuple):
    cell: Cell
    system: str

    @property
    def gain(self) -> Measure:
        return self.cell.measure(self.system) - self.cell.measure(PLAIN)

    @property
    def loses(self) -> bool:
        """By enough to show in a table's two decimals."""
        return round(float(self.gain[0]), 2) < 0

    @property
    def wins(self) -> bool:
        return round(float(self.gain[0]), 2) > 0

    @property
    def store(self) -> str:
        return str(self.cell.systems[self.system].setting.datastore)

    @property
    def place(self) -> tuple[str, str, str]:
        return self.cell.model, self.cell.set, self.store


def _by_size(evidence: Evidence, synthetic: bool) -> Iterator[list[_Retrieval]]:
    """For each model and set that has any, its systems from the smallest store up."""
    for cell in evidence.cells("main"):
        if has_papers_settings(cell, PLAIN) and (systems := knn_systems(evidence.study, cell, synthetic)):
            yield [_Retrieval(cell, system) for system in systems]


def _widest_series(evidence: Evidence) -> Iterator[list[_Retrieval]]:
    """The series of synthetic stores, less any that another experiment extends for the same model and set."""
    series = list(_by_size(evidence, synthetic=True))
    places = [{one.place for one in stores} for stores in series]
    return (stores for stores, own in zip(series, places, strict=True) if not any(own < other for other in places))


def _trained_alike(evidence: Evidence) -> Iterator[list[_Retrieval]]:
    """Models on one set with one authentic store, that were all trained on its data or all not. The weakest first."""
    groups: dict[tuple[str, str, bool], dict[str, _Retrieval]] = {}
    for *_, largest in _by_size(evidence, synthetic=False):
        cell, store = largest.cell, largest.store
        groups.setdefault((cell.set, store, was_trained_on(evidence.study, cell.model, store)), {})[cell.model] = (
            largest
        )
    return (sorted(group.values(), key=lambda one: one.cell.score(PLAIN)) for group in groups.values())


def _with_authentic_store(evidence: Evidence) -> Iterator[_Retrieval]:
    """Those whose metric has a precision and a recall."""
    return (one for own in _by_size(evidence, synthetic=False) for one in own if "recall" in one.cell.summary(PLAIN))


def _raises_precision(evidence: Evidence) -> Iterator[Contrast]:
    return (difference(cell, system, PLAIN, quantity="precision") for cell, system in _with_authentic_store(evidence))


def _lowers_recall(evidence: Evidence) -> Iterator[Contrast]:
    return (difference(cell, PLAIN, system, quantity="recall") for cell, system in _with_authentic_store(evidence))


def _stronger_gain_less(evidence: Evidence) -> Iterator[Contrast]:
    for group in _trained_alike(evidence):
        for weaker, stronger in combinations(group, 2):
            cell, what = weaker.cell, f"gain of {weaker.cell.model_name} − gain of {stronger.cell.model_name}"
            reason = f"sets on which neither {cell.model_name} nor {stronger.cell.model_name} gains by retrieval"
            aside = "" if weaker.wins or stronger.wins else reason
            yield Contrast(cell.model, cell.set, what, weaker.gain - stronger.gain, aside=aside)


def _larger_helps(evidence: Evidence) -> Iterator[Contrast]:
    for stores in _widest_series(evidence):
        if len(stores) > 1:
            contrast = difference(cell := stores[0].cell, stores[-1].system, stores[0].system)
            context = (
                f"On {cell.set} every store lowers {cell.model_name}'s score, so there larger stores at best hurt less."
            )
            yield contrast._replace(context=context) if all(one.loses for one in stores) else contrast


def _synthetic_helps(evidence: Evidence) -> Iterator[Contrast]:
    return (difference(*stores[-1], PLAIN) for stores in _widest_series(evidence))


def systems_by_lambda(cell: Cell, store: str) -> dict[float, str]:
    """Plain search, and the systems that use this store."""
    own = (system for system in cell.systems.values() if system.setting.datastore == store)
    return {0: PLAIN} | {system.setting.lambda_: system.name for system in own}


def _sweeps(evidence: Evidence, *shares: float) -> Iterator[tuple[Cell, str, list[str]]]:
    """Each cell and store with systems at these λ that have the paper's other settings, and those systems."""
    for cell in evidence.cells("lambda"):
        for store in dict.fromkeys(filter(None, (one.setting.datastore for one in cell.systems.values()))):
            by_lambda = systems_by_lambda(cell, store)
            keys = {share: {"datastore": store, "lambda": share} if share else {} for share in shares}
            if all(share in by_lambda and has_papers_settings(cell, by_lambda[share], **keys[share]) for share in keys):
                yield cell, store, [by_lambda[share] for share in shares]


def _moderate_is_best(evidence: Evidence) -> Iterator[Contrast]:
    for cell, store, (moderate, *extremes) in _sweeps(evidence, 0.4, 0, 0.8):
        yield from (difference(cell, moderate, extreme)._replace(jointly=store) for extreme in extremes)


def _false_positives_climb(evidence: Evidence) -> Iterator[Contrast]:
    return (difference(cell, high, half, quantity="fp") for cell, _, (high, half) in _sweeps(evidence, 0.8, 0.5))


def targeted_tags(cell: Cell) -> dict[str, str]:
    """Each targeted system's tag."""
    return {name: system.label for name, system in cell.systems.items() if name != PLAIN}


def _added(cell: Cell, system: str, tag: str, quantity: str) -> Measure:
    return cell.measure(system, quantity=quantity, tags=[tag]) - cell.measure(PLAIN, quantity=quantity, tags=[tag])


def _is_as_published(cell: Cell, system: str) -> bool:
    return has_papers_settings(cell, system, datastore=cell.systems[system].setting.datastore)


def _overcorrects(evidence: Evidence) -> Iterator[Contrast]:
    for cell in evidence.cells("targeted"):
        excess = [
            _added(cell, name, tag, "fp") - _added(cell, name, tag, "tp") for name, tag in targeted_tags(cell).items()
        ]
        if excess and all(_is_as_published(cell, system) for system in cell.systems):
            yield Contrast(cell.model, cell.set, "added FP − added TP, summed over tags", reduce(add, excess))


def _joining_hurts(evidence: Evidence) -> Iterator[Contrast]:
    for cell in evidence.cells("targeted-mix"):
        _plain, authentic, *joined = cell.systems
        if authentic in knn_systems(
            evidence.study, cell, synthetic=False
        ):  # the others differ from it in their store alone
            yield from (difference(cell, authentic, system) for system in joined)


def _finetuning_wins(evidence: Evidence) -> Iterator[Contrast]:
    for results in evidence.experiments("finetune-vs-knn"):
        finetuned, pretrained = dict.fromkeys(cell.model for cell in results.cells if cell.is_model)
        *_, last = results.cell(pretrained, results.sets[0]).systems.values()
        if was_trained_on(evidence.study, pretrained, store := str(last.setting.datastore)):
            continue
        for set_name in results.sets:
            tuned, retrieving = results.cell(finetuned, set_name), results.cell(pretrained, set_name)
            for knn in retrieving.systems if retrieving.metrics and has_papers_settings(tuned, PLAIN) else ():
                if has_papers_settings(retrieving, knn, datastore=store):
                    values = tuned.measure(PLAIN) - retrieving.measure(knn)
                    yield Contrast(finetuned, set_name, f"({tuned.name(PLAIN)}) − ({retrieving.name(knn)})", values)


def _synthetic_explains(evidence: Evidence) -> Iterator[Contrast]:
    for cell in evidence.cells("example-match"):
        for authentic in knn_systems(evidence.study, cell, synthetic=False)[-1:]:
            for synthetic in knn_systems(evidence.study, cell, synthetic=True):
                yield not_lower(cell, synthetic, authentic, "same-tag", by=5)


_IN_A_SWEEP = "in a lambda experiment with the paper's other settings"
_AS_PUBLISHED = "at the paper's settings"
_AUTHENTIC = f"an authentic store {_AS_PUBLISHED}, and a metric of edits"
# By the kind of experiment that tests them.
MAIN = (
    Claim("K1a", "kNN raises precision", _raises_precision, _AUTHENTIC),
    Claim("K1b", "kNN lowers recall", _lowers_recall, _AUTHENTIC),
    Claim(
        "K2",
        "Stronger base models gain less",
        _stronger_gain_less,
        f"two models with one authentic store {_AS_PUBLISHED}, both trained on its data or neither, of which one gains",
    ),
    Claim("K3", "Larger datastores help", _larger_helps, f"two synthetic stores {_AS_PUBLISHED}"),
    Claim("K4", "Synthetic examples can help", _synthetic_helps, f"a synthetic store {_AS_PUBLISHED}"),
)
LAMBDA = (
    Claim("K5a", "A moderate λ is best: 0.4 beats both 0 and 0.8", _moderate_is_best, f"λ = 0.4 and 0.8 {_IN_A_SWEEP}"),
    Claim("K5b", "False positives climb above λ = 0.5", _false_positives_climb, f"λ = 0.5 and 0.8 {_IN_A_SWEEP}"),
)
TARGETED = (
    Claim(
        "K6",
        "A targeted store adds more false than true positives for its tag",
        _overcorrects,
        "a targeted experiment at the paper's settings",
    ),
)
TARGETED_MIX = (
    Claim(
        "K7",
        "Adding targeted examples to an authentic store lowers F0.5",
        _joining_hurts,
        "a targeted-mix experiment at the paper's settings, whose first store is authentic",
    ),
)
FINETUNING = (
    Claim(
        "K8",
        "Fine-tuning on data beats retrieving from it",
        _finetuning_wins,
        "a finetune-vs-knn experiment at the paper's settings, whose second model never learned the store's data",
    ),
)
EXAMPLES = (
    Claim(
        "K9",
        "Synthetic examples show the edit's tag about as often as authentic ones: at most 5 points less",
        _synthetic_explains,
        "an example-match experiment with an authentic and a synthetic store at the paper's settings",
    ),
)


def steps_in_size(evidence: Evidence) -> Iterator[Row]:
    """What each step from one synthetic store to the next gains, and what it costs."""
    most_seeds_last = sorted(_by_size(evidence, synthetic=True), key=lambda stores: len(stores[0].cell.runs))
    steps = {(one.place, other.place): (one, other) for stores in most_seeds_last for one, other in pairwise(stores)}
    for smaller, larger in sorted(steps.values(), key=lambda step: (step[0].cell.model, step[0].cell.set)):
        before, after = (one.cell.store_record(one.system) for one in (smaller, larger))
        cell, test = larger.cell, tested(larger.gain - smaller.gain)
        row: Row = {"Model": cell.model, "Set": cell.set, "From pairs": before.pairs, "To pairs": after.pairs}
        row |= {"Seeds": len(cell.runs), "Gain": test.delta, "Low": test.ci[0], "High": test.ci[1]}
        row["More MB"] = (after.bytes - before.bytes) / 1e6
        yield row | {"More building, s": after.seconds - before.seconds}
