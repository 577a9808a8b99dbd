# The study that `dvc repro` runs, and the folder that DVC keeps of it.
config: config/config.yaml
versioned: results/demo
