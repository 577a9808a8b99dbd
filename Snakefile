"""gecflow's job graph. `snakemake --cores all` runs the demo; add `--configfile FILE` for another study."""

from snakemake.utils import min_version

min_version("9.0")


include: "rules/common.smk"
include: "rules/console.smk"
include: "rules/reruns.smk"
include: "rules/data.smk"
include: "rules/models.smk"
include: "rules/fairseq.smk"
include: "rules/datastores.smk"
include: "rules/decode.smk"
include: "rules/score.smk"
include: "rules/report.smk"


onstart:
    stop_unless_ready()
    show_start()


onsuccess:
    show_results()


onerror:
    show_warnings()


rule all:
    default_target: True
    input:
        [plan.output_manifests(name) for name in study.experiments],
        layout.summary,
        layout.dvc_metrics,
        layout.dvc_plots,
        plan.table_files(),
        plan.figure_files(),
        plan.quoting_files(),
        layout.page,
        layout.tracked,


rule tables:
    """The results page, tables and figures. With the statistics at hand, as in a clone, nothing is trained or decoded."""
    input:
        layout.summary,
        layout.dvc_metrics,
        layout.dvc_plots,
        plan.table_files(),
        plan.figure_files(),


# One model's share of the study, which can run on a machine of its own.
for model_name in study.models:

    rule:
        name:
            f"model-{model_name}"
        input:
            plan.model_records(model_name),
