# Every kind of job, on a random model.
name: tiny
papers: true
threads: 1
resamples: 200
corpora:
  mine: {format: tsv, files: [my data/pairs.tsv]}
  awkward: {format: parallel, files: [my data/test.src, my data/test.ref]}
  hidden: {format: source_only, files: [my data/test.src]}
sets:
  dev: {corpus: demo-dev, sentences: [-4, null], role: dev, metrics: gleu}
  test: {corpus: awkward, metrics: [m2, gleu], dev: dev, shards: 2}
  hidden: {corpus: hidden, dev: dev, scores: {finetuned: {plain: 12.5}}}
datasets:
  authentic: {corpora: [mine, {corpus: demo-train, sentences: [0, 80]}]}
  synthetic: {corpora: demo-text, make: corrupt, like: authentic, pairs: 120}
  noisy: {corpora: demo-text, make: denoise, pairs: 40}
models:
  pretrained: {base: tiny base, data: noisy, recipe: {steps: 2}}
  finetuned:
    continues: pretrained
    data: authentic
    recipe: {steps: 60, learning_rate: 0.01, copy_head: true, gate_loss_weight: 1, freeze_embeddings: false}
datastores:
  authentic: {data: authentic}
  synthetic-20: {data: synthetic, pairs: 20}
  synthetic-120: {data: synthetic, pairs: 120, index: {exact_limit: 0, subspaces: 2, opq: false}}
  targeted: {data: synthetic, per_tag: 3, tags: ["R:VERB:SVA", "R:NOUN:NUM", "M:PART"]}
  joined: {join: [authentic, targeted], tags: ["R:VERB:SVA"]}
experiments:
  tune: {models: finetuned, sets: dev, datastores: authentic, grid: {lambda: [0.2, 0.9]}}
  main: {models: finetuned, sets: [test, hidden], datastores: [authentic, synthetic-20, synthetic-120], tuned_by: tune}
  lambda: {models: finetuned, sets: test, datastores: authentic, lambdas: [0, 0.4, 0.5, 0.8]}
  targeted: {models: finetuned, sets: test, datastore: targeted}
  targeted-mix: {models: finetuned, sets: test, datastores: [authentic, joined]}
  finetune-vs-knn: {models: [finetuned, pretrained], sets: test, datastore: authentic, reuses: main}
  models: {models: [finetuned, pretrained], sets: dev}
  example-match:
    models: finetuned
    sets: test
    datastores: [authentic, synthetic-120]
    methods: {edit-aware: {retrieval: action}, knn: {examples: search}}
  diversity: {models: finetuned, sets: dev, sizes: 3}
  precision-recall:
    models: finetuned
    sets: dev
    datastore: authentic
    methods:
      keep-bias: {keep_bias: [-1, 50]}
      edit-aware: {retrieval: [action, decision], lambda: [0.3, 0.9]}
      voting: {vote: [0.2, 0.8]}
  new-methods: {models: finetuned, sets: [test, hidden], datastore: authentic, tuned_by: precision-recall, reuses: main}
