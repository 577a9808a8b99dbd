# The study in which test_changes.py changes one thing at a time.
name: changes
threads: 1
resamples: 20
plugins: [exact_match.py, new_word_penalty.py, beam_width.py]
corpora:
  learners: {format: pairs, files: [pairs.csv]}
  test: {format: parallel, files: [test.src, test.ref]}
  more: {format: parallel, files: [test.src, more.ref]}
  dev: {format: m2, files: [dev.m2]}
  hidden: {format: source_only, files: [test.src]}
sets:
  dev: {corpus: dev, role: dev, metrics: [m2, errant]}
  test: {corpus: test, metrics: [gleu, exact-match, df], dev: dev, more_references: more}
datasets:
  authentic: {corpora: learners}
  synthetic: {corpora: {corpus: demo-text, sentences: [0, 8]}, make: corrupt, like: authentic, pairs: 8}
models:
  given: {base: tiny base}
  tiny: {base: tiny base, data: authentic, recipe: {steps: 3, learning_rate: 0.01, copy_head: true}}
datastores:
  authentic: {data: authentic}
  synthetic: {data: synthetic, pairs: 6}
  targeted: {data: authentic, per_tag: 1, tags: ["R:VERB:SVA", "R:NOUN:NUM"]}
  joined: {join: [authentic, targeted]}
outputs:
  theirs: {test: theirs.txt, dev: theirs-dev.txt}
ensembles:
  vote: {of: [theirs, tune/tiny/plain], min_votes: 1}
experiments:
  tune: {models: tiny, sets: dev, datastores: authentic, grid: {lambda: [0.2, 0.9]}}
  main: {models: tiny, sets: test, datastores: synthetic, tuned_by: tune, systems: theirs}
  models: {models: given, sets: dev, systems: vote}
  beam-width: {models: given, sets: dev, widths: [1, 2], decoding: {new_word_penalty: 1}}
  targeted-mix: {models: tiny, sets: dev, datastores: [authentic, joined]}
