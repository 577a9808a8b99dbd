# The open study: three models with three seeds each, on corpora that need no agreement. docs/studies.md has its design,
# and how to run it in units. config/README.md explains each key.
name: open
about: t5-small, flan-t5-large with an adapter and a copy model, each with three seeds, on open corpora and in int8.
caveats:
  - >-
    JFLEG dev is among Flan's training tasks, so flan's dev scores there are flattered. JFLEG test and CoNLL-2014 are
    not among those tasks, but whether they stood in any model's pre-training text could not be checked.
  - >-
    Lost machines forced three units to start anew, with the design unchanged. flan's seeds 0 and 1 had scored no test
    set by then, and both runs of seed 0 gave the same weights and the same outputs on dev. t5-small's seed 2 had
    scored most of its test sets, and nothing of that run was kept.
  - Seeds ran on processors with and without VNNI, where int8 rounds differently, so their spread includes that.
papers: true
portable: true
seeds: [0, 1, 2]
precision: int8
threads: 2
pairs_per_key_shard: 32000

sets:
  # CoNLL-2013's second topic, which is as foreign to the training pairs as the test's topics are.
  conll13-dev: {corpus: conll13, sentences: [-688, null], role: dev, metrics: m2}
  jfleg-dev: {corpus: jfleg-dev, sentences: [-250, null], role: dev, metrics: gleu}
  conll14:
    corpus: conll14
    metrics: [m2, errant]
    more_references: [conll14-bryant-ng, conll14-sakaguchi]
    dev: conll13-dev
    shards: 2
  jfleg-test: {corpus: jfleg-test, metrics: gleu, dev: jfleg-dev}
  # Essays on both topics. A store for each tag would take two hours a seed on the whole set.
  conll14-part: {corpus: conll14, sentences: [475, 675], metrics: errant}

datasets:
  authentic:
    corpora:
      - &conll {corpus: conll13, sentences: [0, -688]}
      - &jfleg {corpus: jfleg-dev, sentences: [0, -250]}
      - zaebuc-train
  conll-jfleg: {corpora: [*conll, *jfleg]}
  synthetic: {corpora: wikipedia2018, make: corrupt, like: authentic, pairs: 256000}
  single-errors: {corpora: wikipedia2018, make: corrupt, like: authentic, tags: all, pairs: 65000}
  # Other text than the stores', so that no model retrieves the synthetic pairs that it was trained on.
  pretraining: {corpora: &other-text [wikisplit, onestop], make: corrupt, like: authentic, pairs: 3200}
  denoising: {corpora: *other-text, make: denoise, pairs: 3200}

models:
  # config/recipes.yaml chose these two stages on dev.
  flan-first-stage:
    base: google/flan-t5-large
    revision: 0613663d0d48ea86ba8cb3d7a44f0f65dc596a2a
    prefix: "Fix the grammar: "
    data: authentic
    recipe: &adapter
      steps: 300
      batch_size: 8
      learning_rate: 1.0e-3
      unchanged_share: 0.15
      max_words: 60
      lora: {rank: 16, int8_base: true}
      gradient_checkpointing: false
  flan:
    continues: flan-first-stage
    data: conll-jfleg
    recipe: {<<: *adapter, steps: 70, learning_rate: 5.0e-4}
  t5-pretrained:
    <<: &t5-small {base: google-t5/t5-small, revision: df1b051c49625cf57a3d0d8d3863ed4d13564fe4}
    data: pretraining
    recipe: {steps: 200, learning_rate: 5.0e-4}
  t5-small:
    continues: t5-pretrained
    data: authentic
    recipe: {steps: 200, learning_rate: 5.0e-4, unchanged_share: 0.15}
  # As in Zhao et al. (2019): denoising, then learners' pairs, with edited tokens weighing more. The gate has no loss.
  # T5 can copy by itself, so the gate is held open until the last stage. Set free any earlier, it learned nothing on dev.
  copy-held:
    <<: *t5-small
    data: denoising
    recipe: {steps: 80, learning_rate: 5.0e-4, copy_head: true, edit_weight: 3, held_gate: 0.8}
  copy-held-wide:
    continues: copy-held
    data: authentic
    recipe:
      <<: &copying {steps: 75, learning_rate: 5.0e-4, copy_head: true, edit_weight: 1.8, max_words: 50}
      held_gate: 0.97
  copy: {continues: copy-held-wide, data: authentic, recipe: *copying}

datastores:
  # Re-ranking keeps the approximate search of the larger stores from passing for an effect of their size.
  authentic: {data: authentic, index: &reranked {rerank: 64}}
  synthetic-1k: {data: synthetic, pairs: 1000}
  synthetic-4k: {data: synthetic, pairs: 4000, index: *reranked}
  synthetic-16k: {data: synthetic, pairs: 16000, index: *reranked}
  synthetic-64k: {data: synthetic, pairs: 64000, index: {<<: *reranked, lists: 2048}}
  synthetic-256k: {data: synthetic, pairs: 256000, index: {<<: *reranked, lists: 4096}}
  targeted: {data: single-errors, per_tag: 1000}
  authentic-targeted: {join: [authentic, targeted], tags: ["M:ADJ", "M:PART", "R:VERB:INFL"], index: *reranked}

ensembles:
  flan-vote: {of: new-methods/flan/best-on-dev, min_votes: [2, 1, 3]}

experiments:
  # Each seed chooses its own settings on dev.
  tune-knn:
    kind: tune
    models: t5-small
    sets: &dev [conll13-dev, jfleg-dev]
    datastores: authentic
    grid: {lambda: [0.1, 0.25, 0.5], temperature: [10, 100]}
  # flan's keys lie close together: its 16 nearest differ in distance by about 1, which T = 100 does not tell apart.
  precision-recall:
    models: flan
    sets: *dev
    datastore: authentic
    methods:
      spelling: {spell: true}
      keep-bias: {spell: [false, true], keep_bias: [-0.75, -0.5, -0.25, 0.25]}
      voting: {spell: [false, true], vote: [0.2, 0.3, 0.4, 0.5]}
      knn: {temperature: [0.3, 100], lambda: [0.1, 0.25, 0.5]}
      edit-aware: {temperature: 1, lambda: 0.25, retrieval: [action, decision], edit_weight: [1, 4]}

  main:
    models: [t5-small, flan]
    sets: &test [conll14, jfleg-test]
    datastores:
      t5-small: [authentic, synthetic-1k, synthetic-4k, synthetic-16k]
      flan: authentic
    tuned_by: tune-knn
    reuses: new-methods
  large-stores:
    kind: main
    models: t5-small
    seeds: [0]
    sets: *test
    datastores: [synthetic-1k, synthetic-4k, synthetic-16k, synthetic-64k, synthetic-256k]
    reuses: main
  new-methods:
    models: flan
    systems: flan-vote
    sets: [conll14, jfleg-test, conll13-dev, jfleg-dev]
    datastore: authentic
    tuned_by: precision-recall
    reuses: precision-recall
  finetune-vs-knn: {models: [t5-small, t5-pretrained], sets: *test, datastore: authentic, reuses: main}
  lambda:
    models: t5-small
    sets: conll14
    datastores: authentic
    lambdas: [0.2, 0.4, 0.5, 0.6, 0.8]
    reuses: main
  targeted: {models: t5-small, sets: conll14-part, datastore: targeted}
  targeted-mix: {models: t5-small, sets: conll14, datastores: [authentic, authentic-targeted], reuses: main}
  example-match:
    models: [t5-small, flan]
    sets: *test
    datastores: {t5-small: [authentic, synthetic-16k], flan: authentic}
    methods:
      knn: {examples: search}
    reuses: main
  diversity: {models: copy, sets: *test, sizes: [10, 15, 20]}
