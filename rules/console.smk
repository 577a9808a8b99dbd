"""What a run prints."""

from snakemake.logging import logger

from gecflow.report.closing import closing_lines, warning_lines
from gecflow.report.status import DryRun, Status, job_of


def unfinished_jobs():
    return [job_of(plan, job.log) or (job.rule.name,) for job in workflow.dag.needrun_jobs() if not job.is_norun]


def show_start():
    if console:
        status.start()


def show_results():
    """Snakemake runs no module's `onsuccess`, so a workflow that uses these rules as a module calls this in its own."""
    show(closing_lines(plan))


def show_warnings():
    show(warning_lines(plan))


def show(lines):
    status.stop()
    print(*lines, sep="\n", file=sys.stderr)


status, console, options = Status(plan, estimates, unfinished_jobs), None, workflow.output_settings
# A workflow that uses these rules as a module keeps Snakemake's console, and so does one that asks for more or less.
if workflow.modifier.is_main_snakefile() and workflow.is_main_process:
    if options.dryrun:
        logger.addHandler(DryRun(plan, estimates))
    elif not (options.verbose or options.printshellcmds or options.quiet or options.debug_dag):
        console = next((handler for handler in logger.handlers if handler.name == "DefaultStreamHandler"), None)
if console:
    console.addFilter(status)
    # Jobs then write to their logs alone. A change to the rules' own commands would make finished jobs run again.
    prefix += f'tee() ( case "$1" in logs/{study.name}/*) exec cat >"$1";; esac; exec tee "$@" ); '
    shell.prefix("{prefix}")
