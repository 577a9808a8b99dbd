"""One job decodes one shard of a set, with one model, under all of an experiment's systems."""


def decode_inputs(w):
    cell = w.experiment, w.model, w.set
    inputs = [*without_braces(plan.decode_inputs(*cell)), *filter(None, [plan.reused_shard(*cell, w.shard)])]
    if layout.decoded(*cell, w.shard).exists() or (layout.outputs(*cell) / MANIFEST).exists():
        return inputs
    # Never decoded here, so any statistics came from git, whose file times do not say which are newer.
    return [ancient(path) if path == plan.tuning_record(*cell) else path for path in inputs]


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
