# Snakemake reads this by itself.
cores: all
# After a kill the same command resumes. The Snakefile holds a lock of its own, which dies with it.
rerun-incomplete: true
nolock: true
# Judge inputs by content, whatever their size, so that files pulled by DVC or git count as current.
max-checksum-file-size: 1000000000000
# One job at a time on the GPU. With more, pass --resources gpu=N.
resources:
  gpu: 1
