"""One name, one set of weights. Statistics can come from several machines, whose rounding trains different ones."""

from collections.abc import Iterable

from gecflow.errors import GecflowError
from gecflow.report.cells import Run, cells_of
from gecflow.study.plan.plan import Plan


def mixed_weights(plan: Plan, experiments: Iterable[str] | None = None) -> list[str]:
    """Refuses such statistics. If the first release wrote them all, they must still open, and this returns warnings."""
    runs: dict[str, list[tuple[str, Run]]] = {}
    for name in experiments or plan.study.experiments:
        for run in (run for cell in cells_of(plan, name).values() if cell.is_model for run in cell.runs):
            runs.setdefault(run.name, []).append((name, run))
    warnings = []
    for model, own in runs.items():
        groups: dict[str, dict[str, None]] = {}  # by fingerprint, the experiments
        for name, run in own:
            groups.setdefault(run.record["inputs"]["model"], {})[name] = None
        if len(groups) > 1:
            listed = " and ".join(f"({', '.join(names)})" for names in groups.values())
            fault = f"weights of {model} differ between these groups of experiments: {listed}"
            if any("shortcuts" in run.record for _, run in own):  # a fact that the first release did not record
                raise GecflowError(f"the {fault}; make them all on one machine, with `--forceall model-{model}`")
            warnings.append(f"The {fault}.")
    return warnings
