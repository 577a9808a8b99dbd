# Rename these after your cluster's partitions, and have config.yaml read this file.
partitions:
  cpu:
    max_gpu: 0
  gpu:
    max_gpu: 4
