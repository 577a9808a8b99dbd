"""Per-sentence statistics, and the significance tests on them."""


rule score:
    input:
        parts=lambda w: without_braces(plan.score_inputs(w.experiment, w.model, w.set)),
        receipt=rerun_if_outdated("score", layout.statistics("{experiment}", "{model}", "{set}")),
    output:
        outputs=layout.outputs("{experiment}", "{model}", "{set}") / MANIFEST,
        statistics=layout.statistics("{experiment}", "{model}", "{set}"),
        record=layout.record("decoded", "{experiment}", "{model}", "{set}"),
    log:
        log_of("score", "{experiment}", "{model}", "{set}"),
    params:
        signature=lambda w: plan.score_signature(w.experiment, w.model, w.set),
    resources:
        **needs(gigabytes=16, hours=2, stage="score"),
    conda:
        ENVIRONMENT
    shell:
        "gecflow stage score {wildcards.experiment:q} {wildcards.model:q} {wildcards.set:q} 2>&1 | tee {log:q}"


rule restore:
    input:
        edits=layout.edits("{experiment}", "{model}", "{set}"),
        set=layout.set("{set}") / MANIFEST,
    output:
        layout.outputs("{experiment}", "{model}", "{set}") / MANIFEST,
    log:
        log_of("restore", "{experiment}", "{model}", "{set}"),
    wildcard_constraints:
        model=one_of(kept_units),
    resources:
        **needs(gigabytes=4, hours=1),
    conda:
        ENVIRONMENT
    shell:
        "gecflow stage restore {wildcards.experiment:q} {wildcards.model:q} {wildcards.set:q} 2>&1 | tee {log:q}"


rule compare:
    input:
        statistics=lambda w: plan.experiment_records(w.experiment),
    output:
        layout.record("comparisons", "{experiment}"),
    log:
        log_of("compare", "{experiment}"),
    params:
        signature=lambda w: plan.compare_signature(w.experiment),
    resources:
        **needs(gigabytes=8, hours=1),
    conda:
        ENVIRONMENT
    shell:
        "gecflow stage compare {wildcards.experiment:q} 2>&1 | tee {log:q}"
