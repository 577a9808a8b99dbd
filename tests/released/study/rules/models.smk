"""Training, and measuring the copy gate."""


rule train:
    input:
        pairs=lambda w: layout.pairs(study.models[w.model].data),
        base=lambda w: plan.base_files(w.model),
    output:
        model=layout.model("{model}") / MANIFEST,
        record=layout.record("models", "{model}"),
    log:
        log_of("train", "{model}"),
    wildcard_constraints:
        model=one_of(plan.models_trained_by("recipe")),
    params:
        signature=lambda w: signature("train", study.models[w.model], plan.prefix(w.model), study.seed),
    threads: study.threads
    resources:
        **needs(gigabytes=64, hours=72, gpu=True),
    conda:
        ENVIRONMENT
    shell:
        "gecflow stage train {wildcards.model:q} 2>&1 | tee {log:q}"


rule gate:
    input:
        model=lambda w: plan.model_files(w.model),
        set=layout.set("{set}") / MANIFEST,
    output:
        layout.record("gates", "{model}", "{set}"),
    log:
        log_of("gate", "{model}", "{set}"),
    params:
        signature=lambda w: signature("gate", plan.model_identity(w.model)),
    threads: study.threads
    resources:
        **needs(gigabytes=16, hours=1, gpu=True),
    conda:
        ENVIRONMENT
    shell:
        "gecflow stage gate {wildcards.model:q} {wildcards.set:q} 2>&1 | tee {log:q}"
