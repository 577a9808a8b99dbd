"""A run is one seed of a model, or one file of a system given as outputs. Jobs treat each run as a model of its own.

The run with the study's `seed` has its model's name, so that adding seeds leaves it where it is. The others are named
like `bart@seed1`, which no name in a config can be.
"""

from gecflow.results.materials.materials import Materials
from gecflow.results.materials.specs import ModelSpec

_MARK = "@seed"


def owner_of(run: str) -> str:
    """The model or outside system that a run belongs to."""
    return run.partition(_MARK)[0]


def seed_of(study: Materials, run: str) -> int:
    """The seed of a model's run, or the place of an output file in its list."""
    _, _, seed = run.partition(_MARK)
    return int(seed) if seed else study.seed if run in study.models else 0


def runs_of(study: Materials, name: str, set_name: str | None = None) -> list[str]:
    """A system given as outputs may have another number of files for each set."""
    if name in study.outputs:
        files = study.outputs[name][str(set_name)]
        return [f"{name}{_MARK}{place}" if place else name for place in range(len(files))]
    if name in study.ensembles:
        return [name]
    return [_run_name(study, name, seed) for seed in _seeds(study, name)]


def with_a_model_for_each_run(study: Materials) -> dict[str, ModelSpec]:
    """A run continues the run with the same seed where there is one, and else the first."""
    models = {}
    for name, spec in study.models.items():
        models[name] = spec
        for seed in _seeds(study, name):
            continued = spec.continues
            if continued:
                available = _seeds(study, continued)
                continued = _run_name(study, continued, seed if seed in available else available[0])
            models[_run_name(study, name, seed)] = spec.model_copy(update={"continues": continued})
    return models


def _seeds(study: Materials, model: str) -> list[int]:
    if not study.models[model].data:
        return [study.seed]
    return list(study.inherited(model, "seeds") or study.seeds or [study.seed])


def _run_name(study: Materials, model: str, seed: int) -> str:
    return model if seed == study.seed else f"{model}{_MARK}{seed}"
