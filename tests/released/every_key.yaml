# The keys and choices that the shipped studies leave out. It is loaded, and never run.
name: every-key
seed: 3
device: cuda:1
precision: float16
threads: 2
resamples: 500
pairs_per_key_shard: 1000
corpora:
  mine: {format: tsv, files: [pairs.tsv], tokenized: false}
  annotated: {format: m2, files: [gold.m2], annotators: 2}
  hidden: {format: source_only, files: [test.src]}
sets:
  dev: {corpus: annotated, role: dev, metrics: [m2, errant, gleu]}
  hidden: {corpus: hidden, dev: dev, scores: {copy: {plain: 12.5}}}
datasets:
  mine: {corpora: mine, references: all}
models:
  copy:
    scratch: {layers: 2, decoder_layers: 1, width: 16, feed_forward: 32, heads: 2, vocabulary: 300}
    data: mine
    recipe:
      steps: 10
      batch_size: 4
      learning_rate: 0.01
      warmup_share: 0.2
      dropout: 0.1
      freeze_embeddings: false
      mixed_precision: true
      unchanged_share: null
      max_words: 40
      edit_weight: 2
      copy_head: true
      copy_head_learning_rate: 0.02
      gate_loss_weight: 1
  ready: {base: google-t5/t5-small, prefix: "gec: "}
  fairseq:
    data: mine
    fairseq: {merges: 100, joined_dictionary: false, options: {arch: transformer, max-update: 1}}
datastores:
  mine: {data: mine, index: {exact_limit: 10, lists: 4, subspaces: 2, opq: false, nprobe: 2}}
experiments:
  main: {models: copy, sets: hidden, datastores: {copy: mine}, lambdas: 0.3}
  action:
    kind: targeted-mix
    models: copy
    sets: dev
    datastores: mine
    decoding: {lambda: 0.2, k: 4, temperature: 10, retrieval: action, edit_weight: 2, lambda_by: distance}
  decision:
    kind: example-match
    models: copy
    sets: dev
    datastores: mine
    decoding: {retrieval: decision, lambda_by: confidence, examples: search}
  both: {kind: lambda, models: copy, sets: dev, datastores: mine, decoding: {lambda_by: both, spell: true}}
  global:
    kind: models
    models: copy
    sets: dev
    decoding: {beam: 4, nbest: 2, length_penalty: 0.5, stop: fairseq, search: global, strength: 1, groups: 2}
  local: {kind: models, models: copy, sets: dev, decoding: {search: local, beta: 2}}
  voting: {kind: models, models: copy, sets: dev, decoding: {vote: 0.5, keep_bias: 1}}
  diversity: {models: copy, sets: dev, datastore: mine, sizes: [2, 3]}
  tune-m2: {kind: tune, models: copy, sets: dev, metric: m2, grid: {beam: [1, 2]}}
  tune-errant: {kind: tune, models: copy, sets: dev, metric: errant, grid: {beam: [1, 2]}}
  tune-gleu: {kind: tune, models: copy, sets: dev, metric: gleu, grid: {beam: [1, 2]}}
  tune-coverage: {kind: tune, models: copy, sets: dev, metric: coverage, grid: {nbest: [2, 3]}}
  tune-df: {kind: tune, models: copy, sets: dev, metric: df, grid: {nbest: [2, 3]}}
