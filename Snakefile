"""`snakemake --cores all` runs the demo; add `--configfile FILE` for another study."""


include: "rules/study.smk"


rule all:
    default_target: True
    input:
        whole_study,
