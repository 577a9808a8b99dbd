"""Keys by shard, and the datastores that share them."""


rule key_shard:
    input:
        model=lambda w: plan.model_files(w.model),
        pairs=layout.pairs("{dataset}"),
    output:
        layout.keys("{model}", "{dataset}", "{span}") / MANIFEST,
    log:
        log_of("keys", "{model}", "{dataset}", "{span}"),
    params:
        signature=lambda w: signature("keys", plan.model_identity(w.model)),
    threads: study.threads
    resources:
        gpu=GPUS,
    conda:
        "../envs/main.yaml"
    shell:
        "gecflow stage keys {wildcards.model:q} {wildcards.dataset:q} {wildcards.span:q} 2>&1 | tee {log:q}"


rule datastore:
    input:
        parts=lambda w: plan.store_inputs(w.model, w.store),
    output:
        store=layout.datastore("{model}", "{store}") / MANIFEST,
        record=layout.record("datastores", "{model}", "{store}"),
    log:
        log_of("datastore", "{model}", "{store}"),
    params:
        signature=lambda w: signature("datastore", study.datastores[w.store], plan.model_identity(w.model), study.seed),
    threads: study.threads
    resources:
        gpu=GPUS,
    conda:
        "../envs/main.yaml"
    shell:
        "gecflow stage datastore {wildcards.model:q} {wildcards.store:q} 2>&1 | tee {log:q}"
