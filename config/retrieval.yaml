# The retrieval study: does a large synthetic store beat rivals that were tuned as well? docs/studies.md has its design,
# and how to run it in units. config/README.md explains each key.
name: retrieval
about: >-
  This study asks whether retrieval from 64,000 synthetic pairs beats plain search whose keep bias is tuned. For t5-small,
  over three seeds, it cannot show that. The best retrieval on dev is 2.2 points ahead on CoNLL-2014, level on JFLEG, and
  1.3 and 2.3 behind on ZAEBUC and CWEB, the two sets that nobody had decoded. None of these differences is significant.
  Training on the store's pairs instead, which gives t5-further, scores as retrieval does on CoNLL-2014 and 1.2 lower on
  JFLEG. Skipping scores much as tuned kNN does on the learners' sets, and neither learned combiner does better there.
  Over two seeds, flan-t5-base gains 0.8 on CoNLL-2014 and 0.2 on JFLEG, and neither gain is significant.
caveats:
  - >-
    We had looked at CoNLL-2014 and JFLEG test with these methods, in a trial with one seed, before we designed this study.
    No system had decoded ZAEBUC test or CWEB test.
  - >-
    JFLEG dev is among Flan's training tasks, which may bias what flan-base is fitted to and chooses there. Keys and
    decoding are in int8, whose rounding differs between processors, and the spread over seeds includes that.
  - >-
    CWEB decides little. It has few errors, so its intervals are wide, and dev chose the grid's largest keep bias there.
    At a lower keep bias, t5-small also joins words that CWEB splits at a hyphen, which counts as a wrong edit.
labels:
  t5-small/no-store: t5-small, keep bias tuned
  t5-small/retrieval: t5-small, best retrieval on dev
  t5-small/knn: t5-small, kNN with λ and temperature tuned
  t5-small/skipping: t5-small, kNN with skipping and a keep bias
  t5-small/adaptive: t5-small, adaptive kNN
  t5-small/rescoring: t5-small, rescoring
  t5-small/control: t5-small, rescoring without neighbours
  t5-further/no-store: t5-further, keep bias tuned
  flan-base/no-store: flan-base, keep bias tuned
  flan-base/retrieval: flan-base, best retrieval on dev
portable: true
seeds: [0, 1, 2]
precision: int8
threads: 2

sets:
  conll13-dev: {corpus: conll13, sentences: [-688, null], role: dev, metrics: m2}
  jfleg-dev: {corpus: jfleg-dev, sentences: [-250, null], role: dev, metrics: gleu}
  zaebuc-dev: {corpus: zaebuc-dev, role: dev, metrics: errant}
  # Both of CWEB's blocks have 500 sentences of its generic part, and 500 of its part from institutions.
  cweb-dev: {corpus: cweb-dev, sentences: [3367, 4367], role: dev, metrics: errant}
  conll14: {corpus: conll14, metrics: m2, dev: conll13-dev}
  jfleg-test: {corpus: jfleg-test, metrics: gleu, dev: jfleg-dev}
  zaebuc-test: {corpus: zaebuc-test, metrics: errant, dev: zaebuc-dev}
  cweb-test: {corpus: cweb-test, sentences: [3481, 4481], metrics: errant, dev: cweb-dev}

datasets:
  authentic:
    corpora:
      - {corpus: conll13, sentences: [0, 393]}
      - {corpus: jfleg-dev, sentences: [0, 304]}
      - {corpus: zaebuc-train, sentences: [0, -300]}
  synthetic: {corpora: wikipedia2018, make: corrupt, like: authentic, pairs: 64000}
  # Other text than the store's, so that no model retrieves the synthetic pairs that it was trained on.
  pretraining: {corpora: [wikisplit, onestop], make: corrupt, like: authentic, pairs: 3200}
  # To fit on. They are outside the training pairs, the store and the dev sets, and each dev set chooses among them.
  learners:
    corpora: [{corpus: conll13, sentences: [393, 693]}, {corpus: jfleg-dev, sentences: [304, 504]}]
  essays: {corpora: {corpus: zaebuc-train, sentences: [-300, null]}}
  web: {corpora: {corpus: cweb-dev, sentences: [0, 600]}}

models:
  t5-pretrained:
    base: google-t5/t5-small
    revision: df1b051c49625cf57a3d0d8d3863ed4d13564fe4
    data: pretraining
    recipe: {steps: 200, learning_rate: 5.0e-4}
  t5-small:
    continues: t5-pretrained
    data: authentic
    recipe: {steps: 200, learning_rate: 5.0e-4, unchanged_share: 0.15}
  # These steps take about as long as the store's keys and index. The low rate spares what the learners' pairs taught.
  t5-further: {continues: t5-small, data: synthetic, recipe: {steps: 430, learning_rate: 1.0e-4}}
  flan-base:
    base: google/flan-t5-base
    revision: 7bcac572ce56db69c1ea7c8af255c5d7c9672fc2
    prefix: "Fix the grammar: "
    data: authentic
    seeds: [0, 1]
    recipe:
      steps: 300
      batch_size: 8
      learning_rate: 1.0e-3
      unchanged_share: 0.15
      max_words: 60
      lora: {rank: 16, int8_base: true}
      gradient_checkpointing: false

datastores:
  synthetic: {data: synthetic, index: {lists: 2048, nprobe: 8}}
  unknown: {prunes: synthetic, pruning: {by: known, keep: 0.25}, index: &pruned {lists: 1024, nprobe: 8}}
  merged: {prunes: synthetic, pruning: {by: merging, neighbours: 24}, index: *pruned}

experiments:
  # Each seed chooses its own settings, on each dev set.
  grids:
    kind: precision-recall
    models: [t5-small, t5-further]
    sets: [conll13-dev, jfleg-dev, zaebuc-dev, cweb-dev]
    datastore: {t5-small: synthetic}
    methods:
      keep-bias: {keep_bias: [0, -0.25, -0.5, 0.5, 1.5, 3]}
      knn: {temperature: [100, 300], lambda: [0.25, 0.4]}
      skipping: {<<: &sparing {k: 32, skip_from: 0.9}, lambda: [0.25, 0.4], keep_bias: &cautious [0, 0.5, 1.5, 3]}
      adaptive: {<<: *sparing, adaptive: true, fit_on: learners, keep_bias: *cautious}
      rescoring: {<<: *sparing, rescoring: true, fit_on: &held-out [learners, essays, web], keep_bias: &bold [0, -0.25, -0.5]}
      control: {rescoring_control: true, fit_on: *held-out, keep_bias: *bold}
  # flan's keys lie closer together than t5-small's.
  flan-grids:
    kind: precision-recall
    models: flan-base
    sets: &old-dev [conll13-dev, jfleg-dev]
    datastore: synthetic
    methods:
      keep-bias: {keep_bias: [0, -0.25, -0.5, 0.5]}
      knn: {temperature: [1, 100], lambda: [0.1, 0.25]}
      skipping: {<<: *sparing, temperature: [1, 100], lambda: [0.25, 0.4], keep_bias: [0, 0.5]}
      rescoring: {<<: *sparing, rescoring: true, fit_on: learners, keep_bias: *bold}

  # The study's question. Its four tests are one family.
  retrieval:
    kind: winners
    caption: The best retrieval on dev against plain search with its keep bias tuned
    models: t5-small
    sets: &test [conll14, jfleg-test, zaebuc-test, cweb-test]
    datastores: synthetic
    tuned_by: grids
    among: {no-store: keep-bias, retrieval: &any [knn, skipping, adaptive, rescoring]}
    reuses: methods
  stronger-model:
    kind: winners
    caption: The same for flan-t5-base
    models: flan-base
    sets: [conll14, jfleg-test]
    datastores: synthetic
    tuned_by: flan-grids
    among: {no-store: keep-bias, retrieval: [knn, skipping, rescoring]}
  methods:
    kind: winners
    caption: Each method against plain search with its keep bias tuned
    models: t5-small
    sets: *test
    datastores: synthetic
    tuned_by: grids
    among: {no-store: keep-bias, knn: knn, skipping: skipping, adaptive: adaptive, rescoring: rescoring, control: control}
  rivals:
    kind: winners
    caption: Tuned kNN, and training on the store's pairs, against the best retrieval
    models: [t5-small, t5-further]
    sets: *test
    datastores: {t5-small: synthetic}
    tuned_by: grids
    among: {no-store: keep-bias, knn: knn, retrieval: *any}
    baseline: t5-small/retrieval
    reuses: methods
  pruning:
    kind: tune
    models: t5-small
    seeds: [1]
    sets: *old-dev
    datastores: [synthetic, unknown, merged]
    grid: {<<: *sparing, lambda: [0.25, 0.4], keep_bias: [0, 0.5, 1.5]}
    reuses: grids
