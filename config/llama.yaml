# A decoder-only model with an adapter and a datastore, scored on two dev sets. Nothing is tuned.
name: llama
about: >-
  A worked example of a decoder-only model. SmolLM2-360M-Instruct gets an adapter, trained for 50 steps on CoNLL-2013
  and JFLEG dev, and a datastore of 400 of their sentences. It decodes greedily, and is scored on the last 250 sentences
  of each, on which it was not trained. On so few sentences, no effect of the datastore is beyond chance.
threads: 2

sets:
  conll13-dev: {corpus: conll13, sentences: [-250, null], role: dev, metrics: m2}
  jfleg-dev: {corpus: jfleg-dev, sentences: [-250, null], role: dev, metrics: gleu}

datasets:
  learners:
    corpora:
      - {corpus: conll13, sentences: [0, -250]}
      - {corpus: jfleg-dev, sentences: [0, -250]}
    references: all
  authentic:
    corpora:
      - {corpus: conll13, sentences: [0, 200]}
      - {corpus: jfleg-dev, sentences: [0, 200]}

models:
  smollm2:
    base: HuggingFaceTB/SmolLM2-360M-Instruct
    revision: a10cc1512eabd3dde888204e902eca88bddb4951
    prompt: "Correct the grammar: {source}"
    data: learners
    recipe: {steps: 50, batch_size: 4, learning_rate: 1.0e-3, lora: {rank: 16}, gradient_checkpointing: false}

datastores:
  authentic: {data: authentic}

experiments:
  main:
    models: smollm2
    sets: [conll13-dev, jfleg-dev]
    datastores: authentic
    lambdas: [0.25, 0.5]
    decoding: {beam: 1}
