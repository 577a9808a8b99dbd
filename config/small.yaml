# The small study: a real result on two cores in half an hour. config/README.md explains each key.
# Nothing is tuned. Every λ is reported, and none is chosen.
name: small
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
