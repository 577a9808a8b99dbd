"""Decoding with a served model, which gives whole replies and none of its steps."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice

from gecflow.decoding.hypothesis import BySetting, Hypothesis, Reading
from gecflow.decoding.method import describe
from gecflow.decoding.replies import answers
from gecflow.decoding.setting import Setting
from gecflow.models.served import Parameters, ServedModel


def why_not_served(setting: Setting) -> str | None:
    """Plain search is greedy on a server, so a beam is refused where it was asked for."""
    for name, method in setting.methods.items():
        if method.acts_on_search() and not method.has_hook("requests"):
            return f"{describe(name)} acts on each step, which a served model does not show"
        if method.has_hook("fit"):
            return f"{describe(name)} is fitted on a model's steps, which a served model does not show"
    if setting.draws_samples:
        return None
    reranks = any(method.has_hook("rerank") for method in setting.methods.values())
    if reranks or (setting.beam > 1 and "beam" in setting.model_fields_set) or setting.nbest > 1:
        return "a served model has no beam search; for several candidates use the search `sample`"
    return None


@dataclass
class ServerSearch:
    """It offers a decoder what `LocalSearch` does."""

    model: ServedModel
    rows_computed = 0

    def fitted(self, reading: Reading) -> Reading:
        return reading  # a server refuses a prompt that is too long

    def run(self, readings: Sequence[Reading], searches: Sequence[Setting]) -> Iterator[dict[Reading, BySetting]]:
        """Each reading's results, as its replies come."""
        plans = {reading: [self._requests(reading, search) for search in searches] for reading in readings}
        with closing(self.model.ask([one for plan in plans.values() for own in plan for one in own])) as replies:
            for reading, plan in plans.items():
                results = []
                for requests in plan:
                    replied = [(Hypothesis("", 0.0), reply) for reply in islice(replies, len(requests))]
                    results.append(_by_count(answers(reading.text, reading.text, replied)))
                yield {reading: results}

    def _requests(self, reading: Reading, search: Setting) -> list[Parameters]:
        own = (method.requests(reading.text) for method in search.methods.values() if method.has_hook("requests"))
        messages = self.model.prompt.as_chat(*reading)
        return [parameters | {"messages": messages} for parameters in next(own, [{"temperature": 0}])]


def _by_count(hypotheses: list[Hypothesis]) -> list[Hypothesis]:
    """The score is the logarithm of a text's share of the replies, since a server gives none."""
    total = sum(one.count for one in hypotheses)
    scored = [replace(one, score=math.log(one.count / total)) for one in hypotheses]
    return sorted(scored, key=lambda one: -one.count)
