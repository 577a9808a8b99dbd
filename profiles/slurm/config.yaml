# snakemake --workflow-profile profiles/slurm --configfile config/paper.yaml
# This takes the place of profiles/default, whose limit of one GPU is a single machine's.
executor: slurm
jobs: 100
cores: 1024
local-cores: 2
latency-wait: 60
keep-going: true
# A second attempt asks for twice the memory and time, and training resumes.
retries: 1
rerun-incomplete: true
nolock: true
drop-metadata: true
logger: gecflow

# Your cluster's details go here. Each rule's own memory, time and GPU are in rules/.
# Name your partitions in partitions.yaml, and every job that asks for a GPU then goes to one that has some.
# slurm-partition-config: profiles/slurm/partitions.yaml
# default-resources:
#   slurm_account: my-lab
# set-resources:
#   decode: {mem_mb: 500000}
