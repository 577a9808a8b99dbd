"""Keys by shard, the parts of indexes on disk, and the datastores that share the keys."""


rule key_shard:
    input:
        model=lambda w: without_braces(plan.model_files(w.model)),
        pairs=layout.pairs("{dataset}"),
        receipt=rerun_if_outdated("keys", layout.keys("{model}", "{dataset}", "{span}") / MANIFEST),
    output:
        layout.keys("{model}", "{dataset}", "{span}") / MANIFEST,
    log:
        log_of("keys", "{model}", "{dataset}", "{span}"),
    wildcard_constraints:
        dataset=one_of(name for name in study.datasets if name not in plan.passing_datasets()),
    params:
        signature=lambda w: signature("keys", plan.model_identity(w.model)),
    threads: study.threads
    resources:
        **needs(gigabytes=16, hours=2, stage="keys"),
    conda:
        ENVIRONMENT
    shell:
        "gecflow stage keys {wildcards.model:q} {wildcards.dataset:q} {wildcards.span:q} 2>&1 | tee {log:q}"


use rule key_shard as passing_key_shard with:
    output:
        layout.keys("{model}", "{dataset}", "{span}") / MANIFEST,
        temp(layout.keys("{model}", "{dataset}", "{span}") / KEYS_FILE),
    wildcard_constraints:
        dataset=one_of(plan.passing_datasets()),


rule train_index:
    input:
        shards=lambda w: plan.key_inputs(w.model, w.store),
    output:
        temp(layout.trained_index("{model}", "{store}")),
    log:
        log_of("train-index", "{model}", "{store}"),
    params:
        signature=lambda w: signature("datastore", study.datastores[w.store], study.seed),
    threads: study.threads
    resources:
        **needs(gigabytes=64, hours=2, stage="train-index"),
    conda:
        ENVIRONMENT
    shell:
        "gecflow stage train-index {wildcards.model:q} {wildcards.store:q} 2>&1 | tee {log:q}"


rule index_part:
    input:
        trained=layout.trained_index("{model}", "{store}"),
        shards=lambda w: plan.key_inputs(w.model, w.store, w.span),
    output:
        temp(layout.index_part("{model}", "{store}", "{span}")),
    log:
        log_of("index-part", "{model}", "{store}", "{span}"),
    # Before further keys, so that few shards of raw keys lie on disk at once.
    priority: 1
    threads: study.threads
    resources:
        **needs(gigabytes=16, hours=2, stage="index-part"),
    conda:
        ENVIRONMENT
    shell:
        "gecflow stage index-part {wildcards.model:q} {wildcards.store:q} {wildcards.span:q} 2>&1 | tee {log:q}"


rule datastore:
    input:
        parts=lambda w: without_braces(plan.store_inputs(w.model, w.store)),
        receipt=rerun_if_outdated("datastore", layout.datastore("{model}", "{store}") / MANIFEST),
    output:
        store=layout.datastore("{model}", "{store}") / MANIFEST,
        record=layout.record("datastores", "{model}", "{store}"),
    log:
        log_of("datastore", "{model}", "{store}"),
    params:
        signature=lambda w: signature("datastore", study.datastores[w.store], plan.model_identity(w.model), study.seed),
    threads: study.threads
    resources:
        **needs(gigabytes=64, hours=12, stage="datastore"),
    conda:
        ENVIRONMENT
    shell:
        "gecflow stage datastore {wildcards.model:q} {wildcards.store:q} 2>&1 | tee {log:q}"
