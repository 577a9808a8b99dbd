# Snakemake reads this by itself.
cores: all
# After a kill the same command resumes. The Snakefile holds a lock of its own, which dies with it.
rerun-incomplete: true
nolock: true
# Stamps decide what runs again, so Snakemake need keep no records of its own.
drop-metadata: true
# The console: jobs done, and how far the running ones are.
logger: gecflow
# One job at a time on the GPU. With more, pass --resources gpu=N.
resources:
  gpu: 1
