"""A study run in this process, with the calls that Snakemake's rules make. That is far quicker."""

from pathlib import Path
from uuid import uuid4

from gecflow.report.jobs import everything
from gecflow.study.plan.job import title
from gecflow.study.plan.plan import Plan
from gecflow.study.plan.schedule import due_jobs
from gecflow.study.plan.stamps import Stamps
from gecflow.study.running.request import Request, Tickets
from gecflow.study.running.runner import run_if_due, start_study

CONFIG = Path("config/config.yaml")


def wanted_of(stamps, leave_out):
    return [one for one in everything(stamps) if one.job[0] not in leave_out]


def due(leave_out=("page", "track"), target=None):
    """What a dry run would list: each job's reason, by its title."""
    stamps = Stamps(Plan(CONFIG))
    wanted = target(stamps.plan) if target else wanted_of(stamps, leave_out)
    return {title(name): reason for name, reason in due_jobs(stamps, wanted).items()}


def jobs_run(leave_out=("page", "track"), target=None, forced=lambda name: False):
    """Run the study, and return the titles of the jobs that had work to do."""
    stamps = Stamps(plan := Plan(CONFIG))
    request = Request(folder=plan.layout.runs / uuid4().hex, everything=everything(stamps))
    tickets = Tickets(stamps, request, forced)
    if not tickets.for_target(target(plan) if target else wanted_of(stamps, leave_out)):
        return set()
    start_study(plan, request)
    done = {title(name) for name in tickets.due if run_if_due(plan, name, request)}
    assert request.still_due(Stamps(plan)) == {}
    return done


def run_study(leave_out=("page", "track")):
    jobs_run(leave_out)
    return Plan(CONFIG)
