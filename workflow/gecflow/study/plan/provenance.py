"""What a study's pages say of the jobs behind them: their warnings, and which code made their results."""

from gecflow.results.records import read_record
from gecflow.study.plan.experiment_jobs import study_records
from gecflow.study.plan.job import STAGES, Input
from gecflow.study.plan.plan import Plan
from gecflow.study.plan.schedule import jobs_behind
from gecflow.study.plan.stamps import Stamps


def older_code(stamps: Stamps) -> dict[str, list[str]]:
    """By version of gecflow, the stages whose results were accepted from other code than the present one."""
    stages: dict[str, dict[str, None]] = {}
    for name in jobs_behind(stamps, study_records(stamps.plan)):
        # A job that repeats exactly is run again wherever its files are needed, and that is to change no page.
        if not STAGES[name[0]].repeats and (version := stamps.made_by_other_code(name)):
            stages.setdefault(version, {})[name[0]] = None
    return {version: list(names) for version, names in sorted(stages.items())}


def older_code_note(plan: Plan) -> str:
    """A sentence for the results page and the report. It is empty if the present code made everything."""
    makers = [f"gecflow {version} ({', '.join(names)})" for version, names in older_code(Stamps(plan)).items()]
    return f"These results rest on jobs that earlier code ran: {'; '.join(makers)}." if makers else ""


def warning_records(stamps: Stamps) -> list[Input]:
    """A job that had no warning has no such file."""
    jobs = jobs_behind(stamps, study_records(stamps.plan))
    return [
        Input(name, stamps.plan.layout.record("warnings", *name)) for name in jobs if STAGES[name[0]].keeps_warnings
    ]


def study_warnings(plan: Plan) -> list[str]:
    """Those of the jobs that the config now has, each once."""
    lines: list[str] = []
    for job, path in warning_records(Stamps(plan)):
        if path and path.is_file():
            warnings = read_record(path)["warnings"]
            lines += _once_for_all_systems(warnings) if job[0] == "score" else warnings
    return list(dict.fromkeys(lines))


def _once_for_all_systems(warnings: list[str]) -> list[str]:
    """Each reads "SYSTEM: fault". The systems of a grid share most faults, which would bury the other warnings."""
    by_fault: dict[str, list[str]] = {}
    for warning in warnings:
        by_fault.setdefault(warning.partition(": ")[2] or warning, []).append(warning)
    return [f"{first} (likewise for {len(others)} more)" if others else first for first, *others in by_fault.values()]
