# main.yaml with CUDA builds of torch and FAISS: `make env ENVIRONMENT=gpu`.
# torch brings CUDA 13 libraries and FAISS CUDA 12 ones. Their file names differ, so both load; the driver must support 13.
name: gecflow-gpu
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11.17
  - numpy=2.4.6
  - spacy=3.8.11
  - spacy-model-en_core_web_sm=3.8.0
  - pydantic=2.14.1
  - tqdm=4.70.1
  - jinja2=3.1.6
  - filelock=4.2.0
  - packaging=25.0 # from 26 on, Snakemake resolves to an old release
  - conda=26.3.2 # Snakemake builds a rule's own environment with conda alone
  - pip=26.2.1
  - pip:
      - snakemake==9.27.2
      - snakemake-executor-plugin-slurm==2.8.0
      - dvc==3.67.1
      - dvc-s3==3.3.0
      - dvc-ssh==4.3.0
      - mlflow==3.18.2
      - psycopg2-binary==2.9.13 # what SQLAlchemy takes for postgresql://
      - torch==2.14.1
      - faiss-gpu==1.15.1
      - errant==3.0.2
      - transformers==5.27.1
      - tokenizers==0.23.3
      - safetensors==0.8.0
      - huggingface-hub==2.8.0
      - sentencepiece==0.2.3
      - subword-nmt==0.3.8
      - requests==2.34.2
      - lemminflect==0.2.3
      - symspellpy==6.10.1
      - matplotlib==3.11.2
      - pyyaml==6.0.5
      - scipy==1.17.1
      - scikit-learn==1.9.1
      - pandas==3.1.2
      - tabulate==0.10.0
      - rapidfuzz==4.0.1
      - psutil==7.2.2
      - pyarrow==26.0.1
      - peft==0.22.0
      - accelerate==1.16.0
      # Checks and benchmarks
      - ruff==0.17.8
      - mypy==2.5.0
      - import-linter==2.18
      - types-PyYAML==6.0.12.20261223
      - pytest==9.2.0
      - pytest-xdist==3.9.0
      - hypothesis==6.177.3
      - ctranslate2==4.9.4
      - build==1.6.1
      - playwright==1.66.1
