# The small study: a real result on two cores. config/README.md explains each key.
# Nothing is tuned. Every λ is reported, and none is chosen.
name: small
about: >-
  t5-small is trained for 200 steps on CoNLL-2013 and JFLEG dev, and retrieves from the same sentences by kNN-GEC
  (Vasselli and Watanabe 2023). A little retrieval helps: λ = 0.2 gains 0.7 on JFLEG, and 1.2 on CoNLL-2014, which is
  within chance after the adjustment. The paper's λ = 0.5 costs over 5 points on CoNLL-2014, and 0.8 is far worse on
  both sets. Nothing was tuned, and every λ that was tried is shown.
threads: 2

sets:
  conll14: {corpus: conll14, metrics: [m2, errant]}
  jfleg-test: {corpus: jfleg-test, metrics: gleu}

datasets:
  authentic:
    corpora: &learner-corpora [conll13, jfleg-dev]
  authentic-all-references:
    corpora: *learner-corpora
    references: all

models:
  t5-small:
    base: google-t5/t5-small
    revision: df1b051c49625cf57a3d0d8d3863ed4d13564fe4
    data: authentic-all-references
    recipe: {steps: 200, learning_rate: 5.0e-4}

datastores:
  authentic: {data: authentic}

experiments:
  main: &sweep
    models: t5-small
    sets: [conll14, jfleg-test]
    datastores: authentic
    lambdas: [0.2, 0.4, 0.5, 0.8]
  # The same outputs, counted as true and false positives.
  lambda:
    <<: *sweep
    reuses: main
