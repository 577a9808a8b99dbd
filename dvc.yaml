# Snakemake owns the job graph, and DVC versions what it makes. params.yaml says which study.
stages:
  study:
    cmd:
      - snakemake --cores all --configfile "${config}"
      - gecflow dvc "${config}" "${versioned}"
    # Only Snakemake knows all that a study reads, so it is always asked.
    always_changed: true
    metrics:
      - results/metrics.json:
          cache: false
    plots:
      - results/plots.csv:
          cache: false
          x: lambda
          y: score
          template: .dvc/plots/lambda.json
    deps:
      - ${config}
      - config/corpora.yaml
      - Snakefile
    outs:
      # It persists, so that Snakemake redoes only what a change affects.
      - ${versioned}:
          persist: true
