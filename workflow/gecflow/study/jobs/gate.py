"""Measuring a model's copy gate on a dev set."""

from gecflow.files import read_lines
from gecflow.models.training.gate import measure_gate
from gecflow.results.records import write_record
from gecflow.study.plan.plan import Plan
from gecflow.text.pair import Pair


def measure_model_gate(plan: Plan, model: str, set_name: str) -> None:
    sources, references = read_lines(plan.layout.source(set_name)), read_lines(plan.layout.references(set_name)[0])
    form = plan.text_form(model, plan.study.language_of(set_name))
    pairs = list(form.pairs(map(Pair, sources, references)))
    measured = measure_gate(plan.model_source(model), pairs, device=plan.study.device, **plan.loading_options(model))
    write_record(plan.layout.record("gates", model, set_name), ["torch"], **measured)
