"""Calling a setting's methods in their order, and refusing results that would spoil a search in silence."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gecflow.datastore.store import Datastore
from gecflow.decoding.hypothesis import Hypothesis
from gecflow.decoding.method import Finished, Fit, Loaded, Method, Prompting, Weights, describe
from gecflow.decoding.setting import Setting
from gecflow.decoding.step import NO_ENTRY, Candidates, Floats, Step
from gecflow.errors import GecflowError
from gecflow.models.model import Model
from gecflow.text.pair import Pair


@dataclass(frozen=True)
class Resources:
    """What all settings of a pass draw on. There is no `model` if it is served."""

    model: Model | None = None
    datastores: Mapping[str, Datastore] = field(default_factory=dict)
    weights: dict[Fit, Weights] = field(default_factory=dict)

    def for_method(self, name: str, method: Method) -> Loaded:
        weights = self.weights.get(Fit(name, method.as_fitted())) if method.has_hook("fit") else None
        return Loaded(self.model, self.datastores.get(method.datastore) if method.datastore else None, weights)


class Hooks:
    def __init__(self, setting: Setting, resources: Resources) -> None:
        methods = {name: one.with_loaded(resources.for_method(name, one)) for name, one in setting.methods.items()}
        self._nbest = setting.nbest

        def calls(hook: str) -> dict[str, Callable[[Any], Any]]:
            return {name: getattr(method, hook) for name, method in methods.items() if method.has_hook(hook)}

        self._read, self._show, self._rerank = calls("read"), calls("show"), calls("rerank")
        self._propose, self._rescore, self._prefer = calls("propose"), calls("rescore"), calls("prefer")

    def read(self, source: str) -> str:
        for name, read in self._read.items():
            if not source:
                break
            if not isinstance(reading := read(source), str) or not reading.strip():
                raise _fault(name, f"`read` must return a sentence, not {reading!r}")
            source = " ".join(reading.split())
        return source

    def show(self, prompting: Prompting) -> list[tuple[Pair, ...]]:
        """For each source, the examples of all methods."""
        shown: list[tuple[Pair, ...]] = [()] * len(prompting.sources)
        for name, show in self._show.items():
            if not isinstance(lists := show(prompting), list) or len(lists) != len(shown):
                raise _fault(name, "`show` must return a list of pairs for each source")
            shown = [(*earlier, *map(Pair._make, pairs)) for earlier, pairs in zip(shown, lists, strict=True)]
        return shown

    def candidates(self, step: Step) -> Candidates:
        """What the beam chooses from."""
        for name, propose in self._propose.items():
            if not isinstance(proposed := propose(step), Candidates):
                raise _fault(name, f"`propose` must return Candidates, not {type(proposed).__name__}")
            step.candidates = proposed
            _check_numbers(name, step.scores < np.inf)
        for name, rescore in self._rescore.items():
            scores = _for_each_candidate(name, rescore, step, filling=-np.inf)
            _check_numbers(name, scores < np.inf)
            step.candidates = step.candidates._replace(scores=scores)
        preference = None
        for name, prefer in self._prefer.items():
            bonus = _for_each_candidate(name, prefer, step, filling=0)
            _check_numbers(name, np.isfinite(bonus))
            preference = bonus if preference is None else preference + bonus
        return step.candidates if preference is None else step.candidates._replace(preference=preference)

    def outputs(self, finished: Finished) -> list[Hypothesis]:
        """The setting's `nbest` outputs."""
        hypotheses = finished.hypotheses
        for name, rerank in self._rerank.items():
            if not hypotheses:
                break
            hypotheses = rerank(replace(finished, hypotheses=list(hypotheses)))  # other settings share the list
            if not isinstance(hypotheses, list) or not all(isinstance(one, Hypothesis) for one in hypotheses):
                raise _fault(name, "`rerank` must return a list of Hypothesis")
            _check_numbers(name, np.isfinite([one.score for one in hypotheses]))
            hypotheses = _tidied(hypotheses, finished)
        return hypotheses[: self._nbest]


def _for_each_candidate(name: str, hook: Callable[[Step], Any], step: Step, filling: float) -> Floats:
    """The hook's result [hypotheses, candidates], with `filling` put back in the cells that hold no candidate."""
    is_candidate = step.scores > -np.inf
    with np.errstate(invalid="ignore"):  # such as zero times an empty cell's minus infinity
        values = hook(step)
    if np.shape(values) != is_candidate.shape:
        found = "None" if values is None else f"one of shape {np.shape(values)}"
        raise _fault(name, f"`{hook.__name__}` must return an array shaped as step.scores, not {found}")
    return np.where(is_candidate, np.asarray(values, np.float64), filling)


def _tidied(hypotheses: list[Hypothesis], finished: Finished) -> list[Hypothesis]:
    """Give a method's list the form of a search's own: distinct one-line texts with subwords, and falling scores.

    A corrector combines the sentences of a line by their scores, so those must agree with the method's order.
    """
    distinct: dict[str, Hypothesis] = {}
    ceiling = np.inf
    for hypothesis in hypotheses:
        text, score = " ".join(hypothesis.text.split()), float(hypothesis.score)
        if not hypothesis.cut_off:  # an output that was cut off is never combined, so its score can stay
            score = ceiling = min(score, ceiling)
        tokens = hypothesis.tokens or finished.subwords(text)
        entries = hypothesis.entries or (NO_ENTRY,) * len(tokens)
        distinct.setdefault(text, replace(hypothesis, text=text, score=score, tokens=tokens, entries=entries))
    return list(distinct.values())


def _check_numbers(name: str, is_usable: np.ndarray) -> None:
    if not is_usable.all():
        raise _fault(name, "it gave a score that is not finite")


def _fault(name: str, cause: str) -> GecflowError:
    return GecflowError(f"{describe(name)}: {cause}")
