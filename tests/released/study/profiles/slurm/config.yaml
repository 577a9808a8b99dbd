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
max-checksum-file-size: 1000000000000

# Your cluster's details go here. Each rule's own memory and time are in rules/.
# default-resources:
#   slurm_account: my-lab
#   slurm_partition: cpu
# set-resources:
#   decode: {slurm_partition: gpu, mem_mb: 500000}
