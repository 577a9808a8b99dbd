# The demo: every table and figure in minutes, on a model-written corpus. Its numbers claim nothing.
# config/README.md explains each key.
name: demo
threads: 2
about: >-
  This is a toy. It trains a small model for a minute on a model-written corpus, to show every kind of table and figure.
  Its numbers claim nothing.

sets:
  dev: {corpus: demo-dev, role: dev, metrics: m2}
  test: {corpus: demo-test, metrics: [m2, gleu], dev: dev}

datasets:
  authentic:
    corpora: demo-train
  synthetic:
    corpora: demo-text
    make: corrupt
    like: authentic
    pairs: 480

models:
  pretrained:
    base: google-t5/t5-small
    revision: df1b051c49625cf57a3d0d8d3863ed4d13564fe4
    data: synthetic
    recipe: {steps: 25, learning_rate: 7.0e-4}
  finetuned:
    continues: pretrained
    data: authentic
    recipe: {steps: 60, learning_rate: 7.0e-4, unchanged_share: 0.1, copy_head: true, gate_loss_weight: 1}

datastores:
  authentic: {data: authentic}
  synthetic-120: {data: synthetic, pairs: 120}
  synthetic-480: {data: synthetic, pairs: 480}
  targeted: {data: synthetic, per_tag: 10, tags: ["R:VERB:SVA", "R:NOUN:NUM", "M:DET", "R:PREP", "R:VERB:FORM"]}
  authentic-targeted: {join: [authentic, targeted], tags: ["M:DET", "R:PREP"]}

experiments:
  tune-knn:
    kind: tune
    models: finetuned
    sets: dev
    datastores: authentic
    grid: {temperature: [1, 10, 100]}
  main:
    models: [pretrained, finetuned]
    sets: test
    datastores:
      pretrained: authentic
      finetuned: [authentic, synthetic-120, synthetic-480]
    lambdas: [0.5]
    tuned_by: tune-knn
  lambda:
    models: finetuned
    sets: test
    datastores: [authentic, synthetic-480]
    lambdas: [0, 0.2, 0.4, 0.5, 0.8]
  targeted:
    models: finetuned
    sets: test
    datastore: targeted
  targeted-mix:
    models: finetuned
    sets: test
    datastores: [authentic, authentic-targeted]
  finetune-vs-knn:
    models: [finetuned, pretrained]
    sets: test
    datastore: authentic
  error-types:
    models: finetuned
    sets: test
    datastores: authentic
    reuses: main
  example-match:
    models: finetuned
    sets: test
    datastores: [authentic, synthetic-480]
  tune-local:
    kind: tune
    models: finetuned
    sets: dev
    decoding: {search: local, beam: 5, nbest: 5}
    grid: {strength: [1, 4], beta: [0.1, 1]}
    metric: coverage
  diversity:
    models: finetuned
    sets: test
    sizes: [5, 10]
    tuned_by: tune-local
  precision-recall:
    models: finetuned
    sets: dev
    datastore: authentic
    methods:
      keep-bias: {keep_bias: [-1, 1, 3]}
      edit-aware: {retrieval: action, lambda: [0.25, 0.5]}
      voting: {vote: [0.3, 0.7]}
  new-methods:
    models: finetuned
    sets: test
    datastore: authentic
    tuned_by: precision-recall
