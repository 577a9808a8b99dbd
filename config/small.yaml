# The small study: a real result on two cores in half an hour. config/README.md explains each key.
# Nothing is tuned. Every λ is reported, and none is chosen.
name: small
about: >-
  t5-small, trained for 200 steps on CoNLL-2013 and JFLEG dev, with a datastore of the same sentences.
  Nothing was tuned.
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
