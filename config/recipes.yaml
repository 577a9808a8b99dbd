# How the open study's strong model is trained, chosen on the dev sets alone. config/README.md explains each key.
name: recipes
about: >-
  Four adapters for flan-t5-large are trained on different learners' pairs, with one seed, and decoded greedily on the
  open study's dev sets. then-learners has the best mean of its two scores, each at its best keep bias, so the open
  study uses it. All four means lie within a point, so the choice is a weak one.
precision: int8
threads: 2

sets:
  conll13-dev: {corpus: conll13, sentences: [-688, null], role: dev, metrics: m2}
  jfleg-dev: {corpus: jfleg-dev, sentences: [-250, null], role: dev, metrics: gleu}
  # Nothing decodes these. They are named so that their sentences stay out of the training pairs.
  conll14: {corpus: conll14, metrics: m2}
  jfleg-test: {corpus: jfleg-test, metrics: gleu}

datasets:
  learners:
    corpora: [&conll {corpus: conll13, sentences: [0, -688]}, &jfleg {corpus: jfleg-dev, sentences: [0, -250]}]
  with-zaebuc:
    corpora: [*conll, *jfleg, zaebuc-train]
  minimal: {corpora: *conll}

models:
  learners: &adapter
    base: google/flan-t5-large
    revision: 0613663d0d48ea86ba8cb3d7a44f0f65dc596a2a
    prefix: "Fix the grammar: "
    data: learners
    recipe: &recipe
      steps: 150
      batch_size: 8
      learning_rate: 1.0e-3
      unchanged_share: 0.15
      max_words: 60
      lora: {rank: 16, int8_base: true}
      gradient_checkpointing: false
  with-zaebuc:
    <<: *adapter
    data: with-zaebuc
    recipe: {<<: *recipe, steps: 300}
  # Last stages on the data that is most like the test sets.
  then-conll:
    continues: with-zaebuc
    data: minimal
    recipe: &last-stage {<<: *recipe, steps: 70, learning_rate: 5.0e-4}
  then-learners: {continues: with-zaebuc, data: learners, recipe: *last-stage}

experiments:
  keep-bias:
    kind: precision-recall
    models: [learners, with-zaebuc, then-conll, then-learners]
    sets: [conll13-dev, jfleg-dev]
    decoding: {beam: 1}
    methods:
      keep-bias: {keep_bias: [-1, -0.5, 0.5, 1]}
