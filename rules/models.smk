"""Training, and measuring the copy gate."""


rule train:
    input:
        pairs=lambda w: layout.pairs(study.models[w.model].data),
        base=lambda w: without_braces(plan.base_files(w.model)),
        receipt=rerun_if_outdated("train", layout.model("{model}") / MANIFEST),
    output:
        model=layout.model("{model}") / MANIFEST,
        record=layout.record("models", "{model}"),
    log:
        log_of("train", "{model}"),
    wildcard_constraints:
        model=to_make(plan.models_trained_by("recipe")),
    params:
        signature=lambda w: plan.train_signature(w.model),
    threads: study.threads
    resources:
        **needs(gigabytes=64, hours=72, stage="train"),
    conda:
        ENVIRONMENT
    shell:
        "gecflow stage train {wildcards.model:q} 2>&1 | tee {log:q}"


rule gate:
    input:
        model=lambda w: without_braces(plan.model_files(w.model)),
        set=layout.set("{set}") / MANIFEST,
        receipt=rerun_if_outdated("gate", layout.record("gates", "{model}", "{set}")),
    output:
        layout.record("gates", "{model}", "{set}"),
    log:
        log_of("gate", "{model}", "{set}"),
    params:
        signature=lambda w: signature("gate", plan.model_identity(w.model)),
    threads: study.threads
    resources:
        **needs(gigabytes=16, hours=1, stage="gate"),
    conda:
        ENVIRONMENT
    shell:
        "gecflow stage gate {wildcards.model:q} {wildcards.set:q} 2>&1 | tee {log:q}"
