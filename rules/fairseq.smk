"""Models that fairseq trains."""

FAIRSEQ_BUILT = fairseq_environment.built_marker(study.device)
# A new environment is no reason to train again.
FAIRSEQ = [] if os.environ.get(fairseq_environment.VARIABLE) else [ancient(FAIRSEQ_BUILT)]


rule fairseq_environment:
    input:
        definition=fairseq_environment.DEFINITION,
    output:
        FAIRSEQ_BUILT,
    log:
        log_of("fairseq-environment"),
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        "gecflow stage fairseq-environment 2>&1 | tee {log:q}"


rule bpe:
    input:
        pairs=lambda w: layout.pairs(study.models[w.model].data),
        base=lambda w: without_braces(plan.base_files(w.model)),
    output:
        layout.segmented("{model}") / MANIFEST,
    log:
        log_of("bpe", "{model}"),
    params:
        signature=lambda w: signature("bpe", study.models[w.model].fairseq.merges),
    resources:
        **needs(gigabytes=32, hours=24),
    conda:
        ENVIRONMENT
    shell:
        "gecflow stage bpe {wildcards.model:q} 2>&1 | tee {log:q}"


rule fairseq_preprocess:
    input:
        segmented=layout.segmented("{model}") / MANIFEST,
        base=lambda w: without_braces(plan.base_files(w.model)),
        environment=FAIRSEQ,
    output:
        layout.binarised("{model}") / MANIFEST,
    log:
        log_of("fairseq-preprocess", "{model}"),
    params:
        signature=lambda w: signature("fairseq-preprocess", study.models[w.model].fairseq.joined_dictionary),
    threads: study.threads
    resources:
        **needs(gigabytes=32, hours=12),
    conda:
        ENVIRONMENT
    shell:
        "gecflow stage fairseq-preprocess {wildcards.model:q} 2>&1 | tee {log:q}"


rule fairseq_train:
    input:
        binarised=layout.binarised("{model}") / MANIFEST,
        base=lambda w: without_braces(plan.base_files(w.model)),
        environment=FAIRSEQ,
        receipt=rerun_if_outdated("fairseq-train", layout.model("{model}") / MANIFEST),
    output:
        model=layout.model("{model}") / MANIFEST,
        record=layout.record("models", "{model}"),
    log:
        log_of("fairseq-train", "{model}"),
    wildcard_constraints:
        model=to_make(plan.models_trained_by("fairseq")),
    params:
        signature=lambda w: signature("fairseq-train", study.fairseq_options(w.model), seed_of(study, w.model)),
    threads: study.threads
    resources:
        **needs(gigabytes=64, hours=72, stage="fairseq-train"),
    conda:
        ENVIRONMENT
    shell:
        "gecflow stage fairseq-train {wildcards.model:q} 2>&1 | tee {log:q}"
