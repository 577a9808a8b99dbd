"""Training a study's models, and measuring their copy gates."""

from gecflow.corpora.pair import Pair
from gecflow.errors import GecflowError
from gecflow.files import read_lines
from gecflow.models.training import train
from gecflow.study.jobs.sets import reference_paths, source_path
from gecflow.study.plan import Plan
from gecflow.study.records import record_model, write_record


def train_model(plan: Plan, name: str) -> None:
    study, spec, out = plan.study, plan.study.models[name], plan.layout.model(name)
    if not (spec.data and spec.recipe):
        raise GecflowError(f"models.{name} has no `recipe`")
    base = spec.scratch or (plan.model_source(spec.continues) if spec.continues else str(spec.base))
    train(
        base,
        plan.layout.pairs(spec.data),
        out,
        spec.recipe,
        seed=study.seed,
        prefix=plan.prefix(name),
        device=study.device,
    )
    record_model(out, plan.layout.record("models", name), ["torch", "transformers"])


def measure_model_gate(plan: Plan, model: str, set_name: str) -> None:
    from gecflow.models.gate import measure_gate

    sources = read_lines(source_path(plan, set_name))
    pairs = list(map(Pair, sources, read_lines(reference_paths(plan, set_name)[0])))
    measured = measure_gate(plan.model_source(model), pairs, plan.prefix(model), plan.study.device)
    write_record(plan.layout.record("gates", model, set_name), ["torch"], **measured)
