"""All of gecflow's rules but `all`, since Snakemake takes no default target from an included file."""

from snakemake.utils import min_version

min_version("9.0")


include: "common.smk"
include: "stages.smk"


onstart:
    take_lock()


onsuccess:
    show_results()


onerror:
    show_warnings()


rule tables:
    """The results page, tables and figures. With the statistics at hand, as in a clone, nothing is trained or decoded."""
    input:
        lambda _: tickets_for(tables(plan)),


# One model's share of the study, which can run on a machine of its own.
for model_name in study.models:

    rule:
        name:
            f"model-{model_name}"
        input:
            lambda _, name=model_name: tickets_for(unit(plan, name)),


rule file:
    """Any one file of the study, for the command line and for rules of your own. Its job has already written it."""
    input:
        lambda w: tickets.for_target([files.input_for(Path(w.path))]) if workflow.is_main_process else [],
    output:
        update("{path}"),
    log:
        ".snakemake/gecflow/files/{path}.log",
    wildcard_constraints:
        path=files.pattern(),
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        "true"
