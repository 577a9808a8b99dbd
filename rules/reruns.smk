"""Corrections to Snakemake's choice of the jobs to run again. Nothing else changes its job graph."""

from gecflow.study import receipts


def rerun_if_outdated(stage, output):
    """An input function that adds no file, but forces its job if the job's receipt no longer holds.

    The wildcards of `output` are the stage's arguments, in order.
    """

    def check(wildcards):
        if workflow.is_main_process:
            path = str(output).format(**wildcards)
            job = stage, *(wildcards.get(name) for name in re.findall(r"{(\w+)}", str(output)))
            is_asked_for_again = stage == "score" and wildcards.model in committed_units
            if is_asked_for_again or receipts.is_outdated(plan, *job):
                workflow.dag.forcefiles.add(path)
            elif Path(path).exists() and not workflow.dryrun:
                receipts.adopt(plan, *job)
            plan_afresh()
        return []

    return check


def plan_afresh():
    """After a checkpoint Snakemake plans again, but would keep every job that it chose only because of another."""
    dag = workflow.dag
    if any(dag.finished_jobs):
        for job in dag.needrun_jobs():
            if not dag.is_running(job):
                dag.reason(job).updated_input_run.clear()
                dag.reason(job).missing_output.clear()


def decode_inputs(w):
    cell = w.experiment, w.model, w.set
    inputs = [*without_braces(plan.decode_inputs(*cell)), *filter(None, [plan.reused_shard(*cell, w.shard)])]
    if layout.decoded(*cell, w.shard).exists() or (layout.outputs(*cell) / MANIFEST).exists():
        return inputs
    # Never decoded here, so any statistics came from git, whose file times do not say which are newer.
    return [ancient(path) if path == plan.tuning_record(*cell) else path for path in inputs]
