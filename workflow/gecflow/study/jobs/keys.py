"""Computing one shard of a dataset's keys."""

from collections.abc import Iterator
from itertools import islice

from gecflow.datastore.shard import write_shard
from gecflow.decoding.text_form import TextForm
from gecflow.models.model import load_model
from gecflow.study.plan.plan import OPEN_END, Plan
from gecflow.text.pair import Pair, read_pairs


def compute_key_shard(plan: Plan, model: str, dataset: str, span: str) -> None:
    start, stop = span.split("-")

    def in_span() -> Iterator[Pair]:
        return islice(read_pairs(plan.layout.pairs(dataset)), int(start), None if stop == OPEN_END else int(stop))

    pairs, total = TextForm(*plan.prose_sides(model)).pairs(in_span()), sum(1 for _ in in_span())
    write_shard(load_model(**plan.inference_options(model)), pairs, plan.layout.keys(model, dataset, span), total)
