"""One job decodes one shard of a set, with one model, under all of an experiment's systems."""


rule decode:
    input:
        parts=decode_inputs,
        receipt=rerun_if_outdated("decode", layout.decoded("{experiment}", "{model}", "{set}", "{shard}")),
    output:
        layout.decoded("{experiment}", "{model}", "{set}", "{shard}"),
    log:
        log_of("decode", "{experiment}", "{model}", "{set}", "{shard}"),
    params:
        signature=lambda w: plan.decode_signature(w.experiment, w.model, w.set),
    threads: study.threads
    resources:
        **needs(gigabytes=128, hours=8, stage="decode"),
    conda:
        ENVIRONMENT
    shell:
        "gecflow stage decode {wildcards.experiment:q} {wildcards.model:q} {wildcards.set:q} {wildcards.shard:q} 2>&1 | tee {log:q}"
