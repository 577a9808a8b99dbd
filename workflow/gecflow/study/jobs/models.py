"""Training a study's models, and measuring their copy gates."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gecflow.corpora.pair_files import iter_pairs, write_pairs
from gecflow.errors import GecflowError
from gecflow.files import read_lines
from gecflow.models.training.loop import train
from gecflow.results.materials.seeds import seed_of
from gecflow.results.records import record_model, write_record
from gecflow.study.jobs.prose import pairs_for
from gecflow.study.plan.plan import Plan
from gecflow.text.pair import Pair


def train_model(plan: Plan, name: str) -> None:
    study, spec, out = plan.study, plan.study.models[name], plan.layout.model(name)
    if not (spec.data and spec.recipe):
        raise GecflowError(f"models.{name} has no `recipe`")
    base = spec.scratch or (plan.model_source(spec.continues) if spec.continues else str(spec.base))
    revision = plan.loading_options(spec.continues)["revision"] if spec.continues else spec.revision
    options: dict[str, Any] = plan.loading_options(name) | {"revision": revision}
    with _pairs_file(plan, name, spec.data) as pairs:
        train(base, pairs, out, spec.recipe, seed=seed_of(study, name), device=study.device, **options)
    record_model(out, plan.layout.record("models", name), ["torch", "transformers"])


def measure_model_gate(plan: Plan, model: str, set_name: str) -> None:
    from gecflow.models.training.gate import measure_gate

    sources, references = read_lines(plan.layout.source(set_name)), read_lines(plan.layout.references(set_name)[0])
    pairs = list(pairs_for(plan.study, model, map(Pair, sources, references)))
    measured = measure_gate(plan.model_source(model), pairs, device=plan.study.device, **plan.loading_options(model))
    write_record(plan.layout.record("gates", model, set_name), ["torch"], **measured)


@contextmanager
def _pairs_file(plan: Plan, model: str, dataset: str) -> Iterator[Path]:
    path = plan.layout.pairs(dataset)
    if not (plan.study.reads_prose(model) or plan.study.writes_prose(model)):
        yield path
        return
    with TemporaryDirectory() as folder:
        write_pairs(Path(folder, path.name), pairs_for(plan.study, model, iter_pairs(path, quiet=True)))
        yield Path(folder, path.name)
