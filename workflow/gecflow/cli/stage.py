"""`gecflow stage`: one job of a study, as Snakemake runs it."""

import argparse
import gc
from pathlib import Path
from typing import TYPE_CHECKING

from gecflow.cli.options import Commands
from gecflow.errors import GecflowError

if TYPE_CHECKING:
    from gecflow.study.plan.plan import Plan

_OBJECTS_PER_COLLECTION = 100_000


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "stage",
        help="run one job of a study by hand",
        description="Run one job of a study, such as `train MODEL` or `track`, on the files that are there. "
        "`snakemake -n --forceall` lists a study's jobs. `fairseq-environment` builds fairseq's environment.",
    )
    default = "config/config.yaml"
    parser.add_argument("--config", type=Path, default=default, metavar="FILE", help="the study (default: %(default)s)")
    parser.add_argument("--request", type=Path, help=argparse.SUPPRESS)  # Snakemake's rules give it
    parser.add_argument("stage", metavar="STAGE", help="the kind of job")
    parser.add_argument("names", nargs="*", metavar="NAME", help="what it works on, such as a model and a set")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    # Python's collector takes a quarter of a short job's time, going over what the libraries import again and again.
    usual = gc.get_threshold()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    import gecflow.report.jobs  # noqa: F401 - it registers the last stages
    from gecflow.study.plan.job import STAGES
    from gecflow.study.plan.plan import Plan
    from gecflow.study.running.request import Request
    from gecflow.study.running.runner import build_fairseq_environment, run_if_due, run_job, start_study
    from gecflow.study.upgrade import refuse_older_results

    plan, name = Plan(arguments.config), (arguments.stage, *arguments.names)
    refuse_older_results(plan)
    if name[0] in STAGES and STAGES[name[0]].is_costly:  # It must not keep dead tensors waiting.
        gc.set_threshold(*usual)
    if name == ("fairseq-environment",):
        build_fairseq_environment(plan)
    elif name == ("start",) and arguments.request:
        start_study(plan, Request.read(arguments.request))
    elif arguments.request:
        run_if_due(plan, _checked(plan, name), Request.read(arguments.request))
    else:
        run_job(plan, _checked(plan, name))


def _checked(plan: "Plan", name: tuple[str, ...]) -> tuple[str, ...]:
    from gecflow.results.materials.section import nearest
    from gecflow.study.plan.job import STAGES

    usages = {key: " ".join([key, *map(str.upper, stage.arguments)]) for key, stage in STAGES.items()}
    if name[0] not in STAGES:
        raise GecflowError(f"there is no stage {name[0]!r}; the stages are: {', '.join(usages.values())}")
    if len(name) != 1 + len(STAGES[name[0]].arguments):
        raise GecflowError(f"write this job as `{usages[name[0]]}`")
    planned = {"figure": list(plan.figures()), "path": list(plan.downloads)}
    if name[0] == "score" and name[1] in plan.study.experiments:  # output files and ensembles are scored like models
        planned["model"] = [run for run, _ in plan.runs_and_sets(name[1])]
    for argument, value in zip(STAGES[name[0]].arguments, name[1:], strict=True):
        known = planned.get(argument, getattr(plan.study, f"{argument}s", [value]))
        if value not in known:
            raise GecflowError(f"{plan.file} has no {argument} {value!r}; {nearest(value, known)}")
    return name
