# The two papers' experiments at their sizes, for GPUs. docs/clusters.md says what that takes and what has never run.
name: paper
papers: true
device: cuda

sets:
  bea19-dev: {corpus: wi-locness-dev, role: dev, metrics: errant, shards: 4}
  jfleg-dev: {corpus: jfleg-dev, sentences: [-250, null], role: dev, metrics: gleu}
  conll13: {corpus: conll13, role: dev, metrics: m2}
  conll14:
    corpus: conll14
    metrics: m2
    more_references: [conll14-bryant-ng, conll14-sakaguchi]
    dev: conll13
    shards: 2
  # Upload a system's zip from artifacts/outputs/, and enter its score as `scores: {MODEL: {SYSTEM: 50.0}}`.
  bea19-test: {corpus: bea19-test, metrics: errant, dev: bea19-dev, shards: 4}
  fce-test: {corpus: fce-test, metrics: errant, dev: bea19-dev, shards: 4}
  jfleg-test: {corpus: jfleg-test, metrics: gleu, dev: jfleg-dev}

datasets:
  bea-train:
    corpora: [fce-train, lang8, nucle, wi-locness-train]
  bea-cweb-jfleg:
    corpora: [fce-train, lang8, nucle, wi-locness-train, cweb-dev, {corpus: jfleg-dev, sentences: [0, -250]}]
  nucle-lang8-fce:
    corpora: [nucle, lang8, fce-train]
  c4: {corpora: c4-200m, synthetic: true, pairs: 147000000}
  # Extraction by tag reads on until its rarest tag is full, which on all of C4 could take weeks.
  c4-sample: {corpora: c4-200m, synthetic: true, pairs: 4000000}
  denoising: {corpora: one-billion-word, make: denoise}

models:
  # Table 7 of the kNN paper. It gives no learning rates and no length of pre-training: those are our guesses.
  c4-pretrained:
    data: c4
    fairseq:
      merges: 128000
      options:
        <<: &table-7
          share-all-embeddings: true
          adam-betas: "(0.9, 0.98)"
          adam-eps: 1.0e-8
          lr: 5.0e-4
          lr-scheduler: inverse_sqrt
          warmup-updates: 4000
          criterion: label_smoothed_cross_entropy
          label-smoothing: 0.1
          max-tokens: 4096
          fp16: true
        arch: transformer
        encoder-layers: 6
        decoder-layers: 4
        encoder-ffn-embed-dim: 2096 # as printed; 2048 is the usual size
        decoder-ffn-embed-dim: 2096
        dropout: 0.2
        clip-norm: 1.0
        max-epoch: 1
  c4-bea-cweb:
    continues: c4-pretrained
    data: bea-cweb-jfleg
    fairseq:
      options: {max-update: 10800, lr: 1.0e-4}
  eb-gec-base:
    data: bea-train
    fairseq:
      merges: 8000
      options: {<<: *table-7, arch: transformer_vaswani_wmt_en_de_big, dropout: 0.3, clip-norm: 0, max-epoch: 20}
  pretlarge-sse: {download: pretlarge-sse}
  pretlarge-sse-pretrained: {download: pretlarge-sse-pretrained}

  # The local search paper's model. Batch size, rates, loss weights and step counts are our guesses.
  copy-pretrained:
    scratch: {layers: 6, width: 512, feed_forward: 4096, heads: 8}
    data: denoising
    recipe: &from-scratch
      steps: 300000
      batch_size: 256
      learning_rate: 5.0e-4
      warmup_share: 0.02
      dropout: 0.2
      freeze_embeddings: false
      mixed_precision: true
      unchanged_share: null
      copy_head: true
      edit_weight: 3
  copy:
    continues: copy-pretrained
    data: nucle-lang8-fce
    recipe: {<<: *from-scratch, steps: 30000, learning_rate: 1.0e-4, unchanged_share: 0, edit_weight: 1.8}

datastores:
  # The paper searches IVF-PQ as it is, so no store here is re-ranked.
  bea-train: {data: bea-train, index: &in-memory {lists: 131072, rerank: 0}}
  # C4_200M is in the order of its hashes, so its first million pairs are a fair sample to train on.
  synthetic-2m:
    data: c4
    pairs: 2000000
    index: &on-disk {lists: 131072, rerank: 0, on_disk: true, training_shards: 1, keep_keys: false}
  synthetic-20m: {data: c4, pairs: 20000000, index: *on-disk}
  synthetic-40m: {data: c4, pairs: 40000000, index: *on-disk}
  synthetic-full: {data: c4, pairs: 147000000, index: *on-disk}
  targeted: {data: c4-sample, per_tag: 10000, index: {rerank: 0}}
  bea-targeted: {join: [bea-train, targeted], tags: ["M:ADJ", "M:PART", "R:VERB:INFL"], index: *in-memory}

experiments:
  tune-knn:
    kind: tune
    models: &knn-models [c4-bea-cweb, eb-gec-base, pretlarge-sse]
    sets: [bea19-dev, jfleg-dev, conll13]
    datastores: bea-train
    grid: {temperature: [1, 10, 100, 1000]}
  main:
    models: *knn-models
    sets: &tests [conll14, bea19-test, fce-test, jfleg-test]
    datastores:
      c4-bea-cweb: [bea-train, synthetic-2m, synthetic-20m, synthetic-40m, synthetic-full]
      eb-gec-base: [bea-train, synthetic-20m]
      pretlarge-sse: [bea-train, synthetic-2m, synthetic-20m, synthetic-40m]
    tuned_by: tune-knn
  lambda:
    models: *knn-models
    sets: fce-test
    datastores: [bea-train, synthetic-20m]
  targeted:
    models: pretlarge-sse
    sets: fce-test
    datastore: targeted
  targeted-mix:
    models: pretlarge-sse
    sets: fce-test
    datastores: [bea-train, bea-targeted]
  finetune-vs-knn:
    models: [pretlarge-sse, pretlarge-sse-pretrained]
    sets: *tests
    datastore: bea-train
  example-match:
    models: pretlarge-sse
    sets: fce-test
    datastores: [bea-train, synthetic-40m]
  tune-local:
    kind: tune
    models: copy
    sets: [jfleg-dev, conll13]
    decoding: {search: local, beam: 10, nbest: 10}
    grid:
      strength: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
      beta: [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]
    metric: coverage
  diversity:
    models: copy
    sets: [jfleg-test, conll14]
    sizes: [10, 15, 20]
    tuned_by: tune-local

  # Beyond the papers.
  precision-recall:
    models: *knn-models
    sets: [bea19-dev, jfleg-dev, conll13]
    datastore: bea-train
    methods:
      keep-bias: {keep_bias: [-1, -0.5, -0.25, 0.25, 0.5, 1, 2]}
      knn: {temperature: [10, 100], lambda: [0.1, 0.25, 0.5]}
      edit-aware: {retrieval: [action, decision], edit_weight: [1, 4], lambda: [0.1, 0.25, 0.5]}
      adaptive: {lambda_by: [distance, confidence], lambda: [0.25, 0.5, 1]}
      voting: {beam: 10, vote: [0.2, 0.3, 0.4, 0.5, 0.6, 0.7]}
  new-methods:
    models: *knn-models
    sets: *tests
    datastore: bea-train
    tuned_by: precision-recall
