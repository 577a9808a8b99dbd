# Snakemake owns the job graph, and DVC versions what it makes. params.yaml says which study.
stages:
  study:
    cmd: snakemake --cores all --configfile "${config}"
    deps:
      - ${config}
      - config/corpora.yaml
      - Snakefile
      - rules
    outs:
      # Both persist, so that Snakemake redoes only what a change affects.
      - ${versioned}:
          persist: true
      - .snakemake/metadata:
          persist: true
