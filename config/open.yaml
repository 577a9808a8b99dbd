# The open study: three models with three seeds each, on corpora that need no agreement. docs/studies.md has its design,
# and how to run it in units. config/README.md explains each key.
name: open
about: >-
  This study tests kNN-GEC (Vasselli and Watanabe 2023) and diverse local beam search (Hotate, Kaneko and Komachi 2020)
  on open corpora. At the paper's settings, retrieval helps only from a large datastore. On CoNLL-2014, t5-small loses
  8.5 points with 1,000 synthetic pairs and 3.8 with our 3,461 authentic ones; with 256,000 synthetic pairs it gains
  2.0 on both test sets, in the one seed that has that store. Our strong model, flan, is flan-t5-large with an adapter.
  It scores 57.45 on CoNLL-2014 and 62.08 on JFLEG, and no method that we tuned on dev beats that beyond chance.
  Local search covers more references than global search, but we cannot tell its coverage from plain search's.
caveats:
  - >-
    JFLEG dev is among Flan's training tasks (Super-NaturalInstructions 1557 and 1558), which flatters flan's scores
    there and may bias the settings chosen on it. Those tasks are as long as JFLEG dev, and the 17 entries that we looked
    up are all from it. Flan lists no task from CoNLL. We could not check any model's pre-training text.
  - >-
    Seed 2 of t5-small was trained again, with the design unchanged, after a first run had scored most test sets;
    nothing of that run was kept. Decoding is in int8, whose rounding differs between processors, and the spread over
    seeds includes that.
labels:
  flan/knn-tuned: flan, kNN with authentic, λ and temperature tuned on dev
  flan/edit-aware-tuned: flan, edit-aware kNN with authentic, tuned on dev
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
    caption: kNN-GEC against plain search
    models: [t5-small, flan]
    sets: &test [conll14, jfleg-test]
    datastores:
      t5-small: [authentic, synthetic-1k, synthetic-4k, synthetic-16k]
      flan: authentic
    tuned_by: tune-knn
    reuses: new-methods
  large-stores:
    kind: main
    caption: kNN-GEC with up to 256,000 synthetic pairs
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
