# fairseq needs an older Python than gecflow. A study builds this in .venv-fairseq/ when it first trains with fairseq.
# For a GPU, if the solver gives a CPU build of PyTorch, pip then replaces it with the same version for CUDA.
name: gecflow-fairseq
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.10.22
  - fairseq=0.12.3
  - pytorch=2.10.0
  - numpy=2.2.6
  - hydra-core=1.3.7
  - omegaconf=2.3.1
  - pip=26.2.1
