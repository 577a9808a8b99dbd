"""Corpora, evaluation sets and datasets."""


rule download:
    output:
        DATA / "{path}",
    log:
        log_of("download", "{path}"),
    wildcard_constraints:
        path=one_of(plan.downloads()),
    params:
        checksum=lambda w: plan.download_checksum(w.path),
    # Compute nodes often have no network.
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        "gecflow stage download {wildcards.path:q} 2>&1 | tee {log:q}"


rule evaluation_set:
    input:
        corpora=lambda w: without_braces(plan.corpus_files(plan.set_corpora(w.set))),
        receipt=rerun_if_outdated("set", layout.set("{set}") / MANIFEST),
    output:
        layout.set("{set}") / MANIFEST,
    log:
        log_of("set", "{set}"),
    params:
        signature=lambda w: signature("set", study.sets[w.set].sentences, plan.corpus_forms(plan.set_corpora(w.set))),
    resources:
        **needs(gigabytes=4, hours=1),
    conda:
        ENVIRONMENT
    shell:
        "gecflow stage set {wildcards.set:q} 2>&1 | tee {log:q}"


rule errant_gold:
    input:
        set=layout.set("{set}") / MANIFEST,
        receipt=rerun_if_outdated("errant-gold", layout.errant_gold("{set}")),
    output:
        layout.errant_gold("{set}"),
    log:
        log_of("errant-gold", "{set}"),
    params:
        signature=signature("errant-gold"),
    resources:
        **needs(gigabytes=4, hours=1),
    conda:
        ENVIRONMENT
    shell:
        "gecflow stage errant-gold {wildcards.set:q} 2>&1 | tee {log:q}"


# A checkpoint, so that pairs that come out as they were, as they mostly do when a set is added, retrain nothing.
checkpoint dataset:
    """Also checks every pair against the dev and test sets, and drops and counts those that it finds there."""
    input:
        sources=lambda w: without_braces(plan.dataset_inputs(w.dataset)),
        held_out=[layout.set(name) / MANIFEST for name in study.sets],
        receipt=rerun_if_outdated("dataset", layout.pairs("{dataset}")),
    output:
        pairs=layout.pairs("{dataset}"),
        record=layout.record("datasets", "{dataset}"),
    log:
        log_of("dataset", "{dataset}"),
    params:
        signature=lambda w: plan.dataset_signature(w.dataset),
    threads: lambda w: study.threads if study.datasets[w.dataset].make == "corrupt" else 1
    resources:
        **needs(gigabytes=8, hours=48),
    conda:
        ENVIRONMENT
    shell:
        "gecflow stage dataset {wildcards.dataset:q} 2>&1 | tee {log:q}"


rule error_profile:
    input:
        pairs=layout.pairs("{dataset}"),
        receipt=rerun_if_outdated("profile", layout.profile("{dataset}")),
    output:
        layout.profile("{dataset}"),
    log:
        log_of("profile", "{dataset}"),
    params:
        signature=signature("profile"),
    resources:
        **needs(gigabytes=8, hours=4),
    conda:
        ENVIRONMENT
    shell:
        "gecflow stage profile {wildcards.dataset:q} 2>&1 | tee {log:q}"


rule extract_targeted:
    input:
        pairs=lambda w: layout.pairs(study.datastores[w.store].data),
        receipt=rerun_if_outdated("extract-targeted", layout.targeted_pairs("{store}") / MANIFEST),
    output:
        pairs=layout.targeted_pairs("{store}") / MANIFEST,
        record=layout.record("targeted", "{store}"),
    log:
        log_of("extract-targeted", "{store}"),
    params:
        signature=lambda w: signature("extract-targeted", study.datastores[w.store]),
    resources:
        **needs(gigabytes=16, hours=48),
    conda:
        ENVIRONMENT
    shell:
        "gecflow stage extract-targeted {wildcards.store:q} 2>&1 | tee {log:q}"
