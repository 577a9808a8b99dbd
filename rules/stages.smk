"""A rule for each stage. gecflow/study/plan/ says what each job reads, and its stamp whether it is due."""

# Each rule's name and stage, whether it uses several cores, and the gigabytes and hours that it asks of a cluster.
# Those without either run where Snakemake does, since compute nodes often have no network.
STAGE_RULES = [
    ("download", "download", False, None),
    ("evaluation_set", "set", False, (4, 1)),
    ("errant_gold", "errant-gold", False, (4, 1)),
    ("dataset", "dataset", True, (8, 48)),
    ("error_profile", "profile", False, (8, 4)),
    ("extract_targeted", "extract-targeted", False, (16, 48)),
    ("train", "train", True, (64, 72)),
    ("bpe", "bpe", False, (32, 24)),
    ("fairseq_preprocess", "fairseq-preprocess", True, (32, 12)),
    ("fairseq_train", "fairseq-train", True, (64, 72)),
    ("gate", "gate", True, (16, 1)),
    ("key_shard", "keys", True, (16, 2)),
    ("train_index", "train-index", True, (64, 2)),
    ("index_part", "index-part", True, (16, 2)),
    ("datastore", "datastore", True, (64, 12)),
    ("fit", "fit", True, (64, 4)),
    ("decode", "decode", True, (128, 8)),
    ("score", "score", True, (16, 2)),
    ("restore", "restore", False, (4, 1)),
    ("compare", "compare", False, (8, 1)),
    ("table", "table", False, (4, 1)),
    ("figure", "figure", False, (4, 1)),
    ("overview", "overview", False, (8, 1)),
    ("quote", "quote", False, (8, 1)),
    ("page", "page", False, (64, 2)),  # it loads a model, to find the examples of the sentence browser
    ("track", "track", False, None),
]
RULE_OF_STAGE = {stage: name for name, stage, _, _ in STAGE_RULES}


rule start:
    """Stops a study that cannot finish, and removes the files of jobs that it no longer has."""
    input:
        tickets.saved,
    output:
        tickets.start,
    log:
        plan.layout.log("start"),
    params:
        command=lambda _: GECFLOW_STAGE,
        summary=lambda _: tickets.summary(),
    message:
        "gecflow: {params.summary}"
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        "{params.command} start >{log:q} 2>&1"


for name, stage, is_parallel, asks_for in STAGE_RULES:

    rule:
        name:
            name
        input:
            lambda w: tickets.for_job(from_title(w.job)),
        output:
            request.ticket(("{job}",)),
        log:
            plan.layout.log("{job}"),
        wildcard_constraints:
            job=f"{stage}(?:/.+)?",
        params:
            command=lambda _: GECFLOW_STAGE,
            words=lambda w: from_title(w.job),
            reason=lambda w: tickets.due.get(from_title(w.job), ""),
        message:
            "{wildcards.job}: {params.reason}"
        # Before further keys, so that few shards of raw keys lie on disk at once.
        priority: int(stage == "index-part")
        threads: threads_of if is_parallel else 1
        resources:
            **(needs(*asks_for) if asks_for else {}),
        localrule: asks_for is None
        conda:
            ENVIRONMENT
        shell:
            "{params.command} {params.words:q} >{log:q} 2>&1"
