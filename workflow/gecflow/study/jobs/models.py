"""Training a study's models."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from gecflow.errors import GecflowError
from gecflow.models.training.loop import train
from gecflow.results.materials.seeds import seed_of
from gecflow.results.records import record_model
from gecflow.study.plan.plan import Plan
from gecflow.text.pair import read_pairs, write_pairs

if TYPE_CHECKING:
    from gecflow.study.running.runner import RunningJob


def train_model(running: "RunningJob", name: str) -> None:
    plan = running.plan
    study, spec, out = plan.study, plan.study.models[name], plan.layout.model(name)
    if not (spec.data and spec.recipe):
        raise GecflowError(f"models.{name} has no `recipe`")
    base = spec.scratch or (plan.model_source(spec.continues) if spec.continues else str(spec.base))
    origin = plan.loading_options(spec.continues) if spec.continues else spec.base_options()
    options = origin | plan.loading_options(name)
    running.rescue_foreign_files(out)
    with _pairs_file(plan, name, spec.data) as pairs:
        train(
            base,
            pairs,
            out,
            spec.recipe,
            seed=seed_of(study, name),
            device=study.device,
            stamp=running.key(),
            **options,
        )
    record_model(out, plan.layout.record("models", name), ["torch", "transformers"], study)


@contextmanager
def _pairs_file(plan: Plan, model: str, dataset: str) -> Iterator[Path]:
    path = plan.layout.pairs(dataset)
    if not any(plan.prose_sides(model)):
        yield path
        return
    with TemporaryDirectory() as folder:
        form = plan.text_form(model, plan.study.language_of_pairs(dataset))
        write_pairs(Path(folder, path.name), form.pairs(read_pairs(path)))
        yield Path(folder, path.name)
