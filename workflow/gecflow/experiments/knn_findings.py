"""What a study says of kNN-GEC: claims K1 to K4, at the paper's settings, and its findings in plain sentences."""

from collections.abc import Iterable, Iterator
from itertools import combinations, pairwise
from typing import NamedTuple

from gecflow.metrics.formulas import Values
from gecflow.report.cells import Cell
from gecflow.report.claims import Claim, Contrast, Evidence, difference, has_papers_settings, is_tuned_knn
from gecflow.report.results import tested
from gecflow.report.stages import counted
from gecflow.report.table import Row
from gecflow.study.experiments import PLAIN


class _Retrieval(NamedTuple):
    cell: Cell
    system: str

    @property
    def gain(self) -> Values:
        return self.cell.measure(self.system) - self.cell.measure(PLAIN)

    @property
    def loses(self) -> bool:
        """By enough to show in a table's two decimals."""
        return round(float(self.gain[0]), 2) < 0

    @property
    def store(self) -> str:
        return str(self.cell.systems[self.system]["setting"]["datastore"])

    @property
    def place(self) -> tuple[str, str, str]:
        return self.cell.model, self.cell.set, self.store


def _by_size(evidence: Evidence, synthetic: bool) -> Iterator[list[_Retrieval]]:
    """For each model and set that has any, its systems from the smallest store up."""
    for cell in evidence.cells("main"):
        if has_papers_settings(cell, PLAIN) and (systems := evidence.knn_systems(cell, synthetic)):
            yield [_Retrieval(cell, system) for system in systems]


def _widest_series(evidence: Evidence) -> Iterator[list[_Retrieval]]:
    """The series of synthetic stores, less any that another experiment extends for the same model and set."""
    series = list(_by_size(evidence, synthetic=True))
    places = [{one.place for one in stores} for stores in series]
    return (stores for stores, own in zip(series, places, strict=True) if not any(own < other for other in places))


def _best_measured(retrievals: Iterable[_Retrieval]) -> list[_Retrieval]:
    """One for each model, set and store: of those that several experiments have, the one with the most seeds."""
    best: dict[tuple[str, str, str], _Retrieval] = {}
    for one in retrievals:
        best[one.place] = max(best.get(one.place, one), one, key=lambda found: len(found.cell.runs))
    return list(best.values())


def _tuned_on_dev(evidence: Evidence) -> Iterator[_Retrieval]:
    """Tuned kNN-GEC with no other method, whose gain over plain search is therefore retrieval's."""
    for cell in evidence.cells("main", "new-methods"):
        for system in cell.systems:
            if is_tuned_knn(cell, system) and all(run.setting(system).methods.keys() == {"knn"} for run in cell.runs):
                yield _Retrieval(cell, system)


def _trained_alike(evidence: Evidence) -> Iterator[list[_Retrieval]]:
    """Models on one set with one authentic store, that were all trained on its data or all not. The weakest first."""
    groups: dict[tuple[str, str, bool], dict[str, _Retrieval]] = {}
    for *_, largest in _by_size(evidence, synthetic=False):
        cell, store = largest.cell, largest.store
        groups.setdefault((cell.set, store, evidence.was_trained_on(cell.model, store)), {})[cell.model] = largest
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
            cell, what = weaker.cell, f"gain of {weaker.cell.model} − gain of {stronger.cell.model}"
            both_lose = weaker.loses and stronger.loses
            context = f"On {cell.set}, {cell.model} and {stronger.cell.model} both lose by retrieval."
            yield Contrast(cell.model, cell.set, what, weaker.gain - stronger.gain, context if both_lose else "")


def _larger_helps(evidence: Evidence) -> Iterator[Contrast]:
    for stores in _widest_series(evidence):
        if len(stores) > 1:
            contrast = difference(cell := stores[0].cell, stores[-1].system, stores[0].system)
            context = (
                f"On {cell.set} every store lowers {cell.model}'s score, so there larger stores at best hurt less."
            )
            yield contrast._replace(context=context) if all(one.loses for one in stores) else contrast


def _synthetic_helps(evidence: Evidence) -> Iterator[Contrast]:
    return (difference(*stores[-1], PLAIN) for stores in _widest_series(evidence))


_AS_PUBLISHED = "at the paper's settings"
_AUTHENTIC = f"an authentic store {_AS_PUBLISHED}, and a metric of edits"
CLAIMS = (
    Claim("K1a", "kNN raises precision", _raises_precision, _AUTHENTIC),
    Claim("K1b", "kNN lowers recall", _lowers_recall, _AUTHENTIC),
    Claim(
        "K2",
        "Stronger base models gain less",
        _stronger_gain_less,
        f"two models with one authentic store {_AS_PUBLISHED}, both trained on its data or neither",
    ),
    Claim("K3", "Larger datastores help", _larger_helps, f"two synthetic stores {_AS_PUBLISHED}"),
    Claim("K4", "Synthetic examples can help", _synthetic_helps, f"a synthetic store {_AS_PUBLISHED}"),
)


def steps_in_size(evidence: Evidence) -> Iterator[Row]:
    """What each step from one synthetic store to the next gains, and what it costs."""
    most_seeds_last = sorted(_by_size(evidence, synthetic=True), key=lambda stores: len(stores[0].cell.runs))
    steps = {(one.place, other.place): (one, other) for stores in most_seeds_last for one, other in pairwise(stores)}
    for smaller, larger in sorted(steps.values(), key=lambda step: (step[0].cell.model, step[0].cell.set)):
        before, after = evidence.store_record(*smaller), evidence.store_record(*larger)
        cell, test = larger.cell, tested(larger.gain - smaller.gain)
        row: Row = {"Model": cell.model, "Set": cell.set, "From pairs": before["pairs"], "To pairs": after["pairs"]}
        row |= {"Seeds": len(cell.runs)} if len(most_seeds_last[-1][0].cell.runs) > 1 else {}
        row |= {"Gain": test.delta, "Low": test.ci[0], "High": test.ci[1]}
        row["More MB"] = (after["bytes"] - before["bytes"]) / 1e6
        yield row | {"More building, s": float(after["seconds"] - before["seconds"])}


def in_words(evidence: Evidence) -> Iterator[str]:
    """A paragraph for each test set."""
    series = [stores for synthetic in (False, True) for stores in _by_size(evidence, synthetic)]
    for name in (name for name, spec in evidence.study.sets.items() if spec.role == "test"):
        if tried := _best_measured(one for stores in series for one in stores if one.cell.set == name):
            sizes = (stores for stores in _widest_series(evidence) if len(stores) > 1 and stores[0].cell.set == name)
            models = (group for group in _trained_alike(evidence) if len(group) > 1 and group[0].cell.set == name)
            sentences = [_helps_or_hurts(tried)]
            sentences += [_with_size(evidence, stores[0], stores[-1]) for stores in sizes]
            sentences += [_with_strength(group[0], group[-1]) for group in models]
            if tuned := _best_measured(one for one in _tuned_on_dev(evidence) if one.cell.set == name):
                sentences.append(_with_tuning(tuned))
            yield " ".join(sentences)


def _clear_effects(tried: list[_Retrieval]) -> tuple[list[_Retrieval], list[_Retrieval]]:
    """Those whose interval lies above zero, and those whose interval lies below it."""
    helped = [one for one in tried if tested(one.gain).ci[0] > 0]
    hurt = [one for one in tried if tested(one.gain).ci[1] < 0]
    return helped, hurt


def _tally(tried: list[_Retrieval]) -> str:
    helped, hurt = _clear_effects(tried)
    comparisons = counted(len(tried), "comparison")
    return f"clearly helped in {len(helped)} of {comparisons} with plain search, and clearly hurt in {len(hurt)}"


def _helps_or_hurts(tried: list[_Retrieval]) -> str:
    sentences = [f"On {tried[0].cell.set}, retrieval {_AS_PUBLISHED} {_tally(tried)}."]
    for verb, group in zip(("helped", "hurt"), _clear_effects(tried), strict=True):
        if most := max(group, key=lambda one: abs(one.gain[0]), default=None):
            where = f"{most.cell.model} with the store {most.store}"
            size = f"{abs(most.gain[0]):.2f} {most.cell.title()}"
            sentences.append(f"It {verb} most for {where}, by {size}{most.cell.seed_caveat}.")
    return " ".join(sentences)


def _with_size(evidence: Evidence, smallest: _Retrieval, largest: _Retrieval) -> str:
    first, last = (evidence.store_record(*one)["pairs"] for one in (smallest, largest))
    return (
        f"As {largest.cell.model}'s synthetic store grew from {first:,} to {last:,} pairs, its difference from plain "
        f"search went from {smallest.gain[0]:+z.2f} to {largest.gain[0]:+z.2f}{largest.cell.seed_caveat}."
    )


def _with_strength(weakest: _Retrieval, strongest: _Retrieval) -> str:
    weak, strong = (
        f"{one.cell.model}, by {one.gain[0]:+z.2f} from {one.cell.score(PLAIN):.2f}" for one in (weakest, strongest)
    )
    return f"The store {weakest.store} moved the weaker model, {weak}, and the stronger, {strong}."


def _with_tuning(tuned: list[_Retrieval]) -> str:
    least, most = min(one.gain[0] for one in tuned), max(one.gain[0] for one in tuned)
    size = f"differences ran from {least:+z.2f} to {most:+z.2f}" if len(tuned) > 1 else f"difference was {most:+z.2f}"
    return f"Tuned on dev, retrieval {_tally(tuned)}. There the {size}."
