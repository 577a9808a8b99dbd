# DVC loads hydra_plugins/ only when Hydra composes params.yaml. This has Hydra take that file as it is.
defaults:
  - ../params@_global_
  - _self_
