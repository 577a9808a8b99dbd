# The open study: real corpora that need no agreement, on two cores. config/README.md explains each key.
name: open
papers: true

sets:
  # Contiguous blocks, so that an essay's sentences stay together.
  conll13-dev: {corpus: conll13, sentences: [-250, null], role: dev, metrics: m2}
  jfleg-dev: {corpus: jfleg-dev, sentences: [-250, null], role: dev, metrics: gleu}
  conll14:
    corpus: conll14
    metrics: [m2, errant]
    more_references: [conll14-bryant-ng, conll14-sakaguchi]
    dev: conll13-dev
    shards: 4
  jfleg-test: {corpus: jfleg-test, metrics: gleu, dev: jfleg-dev, shards: 2}

datasets:
  authentic:
    corpora: &learner-corpora
      - {corpus: conll13, sentences: [0, -250]}
      - {corpus: jfleg-dev, sentences: [0, -250]}
      - cweb-dev
  authentic-all-references:
    corpora: *learner-corpora
    references: all
  fluent:
    corpora: {corpus: jfleg-dev, sentences: [0, -250]}
    references: all
  minimal:
    corpora: {corpus: conll13, sentences: [0, -250]}
  synthetic:
    corpora: [wikisplit, onestop]
    make: corrupt
    like: authentic
    pairs: 16000
  single-errors:
    corpora: [wikisplit, onestop]
    make: corrupt
    like: authentic
    tags: all
    pairs: 13000

models:
  # bart-base and t5-small see corrected pairs only. Those ending in a number go on with that % of unchanged pairs.
  bart-base:
    base: facebook/bart-base
    revision: aadd2ab0ae0c8268c7c9693540e9904811f36177
    data: authentic-all-references
    recipe: {steps: 330, learning_rate: 8.0e-5, mixed_precision: true}
  bart-base-25:
    continues: bart-base
    data: authentic-all-references
    recipe: &bart-stage {steps: 30, learning_rate: 3.0e-5, mixed_precision: true, unchanged_share: 0.25}
  bart-base-50:
    continues: bart-base
    data: authentic-all-references
    recipe: {<<: *bart-stage, unchanged_share: 0.5}
  bart-fluent:
    continues: bart-base
    data: fluent
    recipe: {steps: 100, learning_rate: 4.0e-5, mixed_precision: true, edit_weight: 2}
  bart-large:
    base: facebook/bart-large-cnn
    revision: 37f520fa929c961707657b28798b30c003dd100b
    data: authentic-all-references
    recipe: {steps: 300, learning_rate: 4.0e-5, mixed_precision: true}
  bart-large-minimal:
    continues: bart-large
    data: minimal
    recipe: {steps: 70, learning_rate: 2.0e-5, mixed_precision: true}
  t5-pretrained:
    base: google-t5/t5-small
    revision: df1b051c49625cf57a3d0d8d3863ed4d13564fe4
    data: synthetic
    recipe: {steps: 200, learning_rate: 5.0e-4, mixed_precision: true}
  t5-small:
    continues: t5-pretrained
    data: authentic-all-references
    recipe: {steps: 330, learning_rate: 5.0e-4, mixed_precision: true}
  t5-small-25:
    continues: t5-small
    data: authentic-all-references
    recipe: &t5-stage {steps: 30, learning_rate: 2.0e-4, mixed_precision: true, unchanged_share: 0.25}
  t5-small-50:
    continues: t5-small
    data: authentic-all-references
    recipe: {<<: *t5-stage, unchanged_share: 0.5}
  t5-copy:
    continues: t5-pretrained
    data: authentic-all-references
    recipe: {steps: 330, learning_rate: 5.0e-4, mixed_precision: true, copy_head: true, gate_loss_weight: 1}

datastores:
  authentic: {data: authentic}
  synthetic-1k: {data: synthetic, pairs: 1000}
  synthetic-4k: {data: synthetic, pairs: 4000}
  synthetic-16k: {data: synthetic, pairs: 16000}
  targeted: {data: single-errors, per_tag: 200}
  authentic-targeted: {join: [authentic, targeted], tags: ["M:ADJ", "M:PART", "R:VERB:INFL"]}

experiments:
  # Everything is chosen on dev. The later experiments name the models with the best mean of the two dev scores.
  bart-shares:
    kind: models
    models: [bart-base, bart-base-25, bart-base-50]
    sets: &dev [conll13-dev, jfleg-dev]
  t5-shares:
    kind: models
    models: [t5-small, t5-small-25, t5-small-50]
    sets: *dev
  # Distances differ from model to model, so the paper's temperature of 100 need not suit ours.
  tune-knn:
    kind: tune
    models: t5-small-25
    sets: *dev
    datastores: authentic
    grid: {lambda: [0.1, 0.25, 0.5], temperature: [1, 10, 100]}
  precision-recall:
    models: bart-base
    sets: *dev
    datastore: authentic
    methods:
      keep-bias: {keep_bias: [-1, -0.5, -0.25, 0.25, 0.5, 1, 2]}
      knn: {temperature: [10, 100], lambda: [0.1, 0.25, 0.5]}
      edit-aware: {retrieval: [action, decision], edit_weight: [1, 4], lambda: [0.1, 0.25, 0.5]}
      adaptive: {lambda_by: [distance, confidence], retrieval: [token, decision], edit_weight: 4, lambda: [0.25, 0.5, 1]}
      voting: {beam: 10, vote: [0.2, 0.3, 0.4, 0.5, 0.6, 0.7]}
  # JFLEG rewards bolder edits than CoNLL, and has many more misspellings.
  tune-fluent:
    kind: precision-recall
    models: bart-fluent
    sets: jfleg-dev
    methods:
      spelling: {spell: true}
      keep-bias: {spell: [false, true], keep_bias: [-0.5, -0.25, 0.25]}
      voting: {spell: [false, true], beam: 10, vote: [0.2, 0.3, 0.4, 0.5]}
  # The largest model is too costly for more than one test set and the methods that need no store.
  tune-large:
    kind: precision-recall
    models: [bart-large, bart-large-minimal]
    sets: conll13-dev
    methods:
      spelling: {spell: true}
      keep-bias: {spell: [false, true], keep_bias: [-0.25, 0.25, 0.5]}
      voting: {spell: [false, true], vote: [0.3, 0.4, 0.5, 0.6]}
  # Only the ratio of strength to beta matters, so a few points span the range of the paper's grid.
  tune-local:
    kind: tune
    models: t5-copy
    sets: *dev
    decoding: {search: local, beam: 10, nbest: 10}
    grid: {strength: [1, 4], beta: [0, 0.5, 1]}
    metric: coverage

  # The whole test sets.
  main:
    models: [bart-base, t5-small-25]
    sets: &test [conll14, jfleg-test]
    datastores:
      bart-base: authentic
      t5-small-25: [authentic, synthetic-1k, synthetic-4k, synthetic-16k]
    tuned_by: tune-knn
    reuses: new-methods
  new-methods:
    models: bart-base
    sets: *test
    datastore: authentic
    tuned_by: precision-recall
  fluent:
    kind: new-methods
    models: bart-fluent
    sets: jfleg-test
    tuned_by: tune-fluent
  large:
    kind: new-methods
    models: bart-large-minimal
    sets: conll14
    tuned_by: tune-large
  finetune-vs-knn:
    models: [t5-small-25, t5-pretrained]
    sets: *test
    datastore: authentic
    reuses: main
  diversity:
    models: t5-copy
    sets: *test
    sizes: [10, 15, 20]
    tuned_by: tune-local

  # The costly analyses run on the dev sets.
  lambda:
    models: t5-small
    sets: conll13-dev
    datastores: [authentic, synthetic-16k]
  targeted:
    models: t5-small
    sets: conll13-dev
    datastore: targeted
  targeted-mix:
    models: t5-small
    sets: conll13-dev
    datastores: [authentic, authentic-targeted]
  example-match:
    models: t5-small
    sets: *dev
    datastores: [authentic, synthetic-16k]
  example-retrieval:
    kind: example-match
    models: bart-base
    sets: *dev
    datastores: authentic
    methods:
      edit-aware: {retrieval: [action, decision], edit_weight: 4, lambda: 0.25, k: [16, 128]}
  # The search's ranking was designed on the dev sets, so the test sets measure it too.
  example-search:
    kind: example-match
    models: t5-copy
    sets: [conll13-dev, jfleg-dev, conll14, jfleg-test]
    datastores: authentic
    methods:
      knn: {examples: search}
