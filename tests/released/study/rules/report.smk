"""Tables, figures and MLflow."""


rule table:
    input:
        comparisons=layout.record("comparisons", "{experiment}"),
    output:
        with_suffixes(layout.table("{experiment}"), TABLE_SUFFIXES),
    log:
        log_of("table", "{experiment}"),
    params:
        signature=signature("report"),
    resources:
        **needs(gigabytes=4, hours=1),
    conda:
        ENVIRONMENT
    shell:
        "gecflow stage table {wildcards.experiment:q} 2>&1 | tee {log:q}"


rule figure:
    input:
        comparisons=lambda w: layout.record("comparisons", plan.figures()[w.figure]),
    output:
        with_suffixes(layout.figure("{figure}"), FIGURE_SUFFIXES),
    log:
        log_of("figure", "{figure}"),
    wildcard_constraints:
        figure=one_of(plan.figures()),
    params:
        signature=signature("report"),
    resources:
        **needs(gigabytes=4, hours=1),
    conda:
        ENVIRONMENT
    shell:
        "gecflow stage figure {wildcards.figure:q} 2>&1 | tee {log:q}"


rule overview:
    input:
        records=plan.overview_records(),
    output:
        [with_suffixes(layout.table(name), TABLE_SUFFIXES) for name in OVERVIEW_TABLES],
        layout.summary,
    log:
        log_of("overview"),
    params:
        signature=signature("report", study.resamples, study.seed),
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
        signature=signature("report", study.seed),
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
        outputs=[plan.output_manifests(name) for name in plan.browsed_experiments()],
    output:
        layout.page,
    log:
        log_of("page"),
    params:
        signature=signature("report"),
    resources:
        **needs(gigabytes=8, hours=1),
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
    output:
        layout.tracked,
    log:
        log_of("track"),
    params:
        signature=signature("report", hashed(os.environ.get("MLFLOW_TRACKING_URI", ""))),
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        "gecflow stage track 2>&1 | tee {log:q}"
