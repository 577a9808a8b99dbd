"""Tables, figures and MLflow."""


rule table:
    input:
        comparisons=layout.record("comparisons", "{experiment}"),
        records=lambda w: plan.experiment_records(w.experiment),
    output:
        with_suffixes(layout.table("{experiment}"), TABLE_SUFFIXES),
    log:
        log_of("table", "{experiment}"),
    params:
        signature=lambda w: plan.table_signature(w.experiment),
    resources:
        **needs(gigabytes=4, hours=1),
    conda:
        ENVIRONMENT
    shell:
        "gecflow stage table {wildcards.experiment:q} 2>&1 | tee {log:q}"


rule figure:
    input:
        comparisons=lambda w: layout.record("comparisons", plan.figures()[w.figure]),
        records=lambda w: plan.experiment_records(plan.figures()[w.figure]),
    output:
        with_suffixes(layout.figure("{figure}"), FIGURE_SUFFIXES),
    log:
        log_of("figure", "{figure}"),
    wildcard_constraints:
        figure=one_of(plan.figures()),
    params:
        signature=lambda w: plan.table_signature(plan.figures()[w.figure]),
    resources:
        **needs(gigabytes=4, hours=1),
    conda:
        ENVIRONMENT
    shell:
        "gecflow stage figure {wildcards.figure:q} 2>&1 | tee {log:q}"


rule overview:
    input:
        records=plan.overview_records(),
        comparisons=[layout.record("comparisons", name) for name in study.experiments],
    output:
        [with_suffixes(layout.table(name), TABLE_SUFFIXES) for name in OVERVIEW_TABLES],
        layout.summary,
        layout.dvc_metrics,
        layout.dvc_plots,
    log:
        log_of("overview"),
    params:
        signature=plan.report_signature(),
    resources:
        **needs(gigabytes=8, hours=1),
    conda:
        ENVIRONMENT
    shell:
        "gecflow stage overview 2>&1 | tee {log:q}"


rule quote:
    input:
        outputs=lambda w: plan.output_manifests(w.experiment),
    output:
        with_suffixes(layout.quotations("{experiment}"), TABLE_SUFFIXES),
    log:
        log_of("quote", "{experiment}"),
    params:
        signature=lambda w: plan.table_signature(w.experiment),
    resources:
        **needs(gigabytes=8, hours=1),
    conda:
        ENVIRONMENT
    shell:
        "gecflow stage quote {wildcards.experiment:q} 2>&1 | tee {log:q}"


rule page:
    input:
        tables=plan.table_files(),
        figures=plan.figure_files(),
        summary=layout.summary,
        outputs=[plan.output_manifests(name) for name in plan.browsed_experiments()],
    output:
        layout.page,
    log:
        log_of("page"),
    params:
        signature=plan.report_signature(),
    # It loads a model, to find the examples of the sentence browser.
    resources:
        **needs(gigabytes=64, hours=2),
    conda:
        ENVIRONMENT
    shell:
        "gecflow stage page 2>&1 | tee {log:q}"


rule track:
    input:
        tables=plan.table_files(),
        figures=plan.figure_files(),
        quoting=plan.quoting_files(),
        page=layout.page,
        records=plan.overview_records(),
    output:
        layout.tracked,
    log:
        log_of("track"),
    params:
        signature=plan.report_signature(),
        server=hashed(os.environ.get("MLFLOW_TRACKING_URI", "")),
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        "gecflow stage track 2>&1 | tee {log:q}"
