# A prompted model that is not trained: examples in its prompt, and choosing among its samples. Nothing is tuned.
name: prompting
about: >-
  SmolLM2-1.7B-Instruct corrects the last 200 sentences of CoNLL-2013 from a prompt alone. Four examples chosen by BM25 raise its
  F0.5 by 19 points and random ones by 12, while those of the edit search make no clear difference. Neither the vote of four in eight
  samples nor MBR can be told from greedy search, and asking for six votes leaves too few edits.
caveats:
  - >-
    These are dev sentences, and the model is small and runs in int8. The examples come from JFLEG dev and the rest of CoNLL-2013, which
    has essays on the same topic. GLEU shows no clear difference for any system.
portable: true
precision: int8
threads: 2

sets:
  conll13-dev: {corpus: conll13, sentences: [-200, null], role: dev, metrics: [m2, gleu], shards: 4}

datasets:
  learners:
    corpora:
      - {corpus: conll13, sentences: [0, -200]}
      - jfleg-dev

models:
  smollm2:
    base: HuggingFaceTB/SmolLM2-1.7B-Instruct
    revision: 31b70e2e869a7173562077fd711b654946d38674
    prompt: "Fix the grammatical errors in each sentence, and change nothing else. Reply with the sentence alone.\n\n{examples}Sentence: {source}"
    reads: prose

experiments:
  examples:
    kind: settings
    caption: Four examples in the prompt against none
    models: smollm2
    sets: conll13-dev
    decoding: {beam: 1}
    settings:
      random: {example_pairs: learners, examples_by: random}
      bm25: {example_pairs: learners, examples_by: bm25}
      edits: {example_pairs: learners, examples_by: edits}
  samples:
    kind: settings
    caption: Choosing among eight samples against greedy search
    models: smollm2
    sets: conll13-dev
    reuses: examples
    decoding: {beam: 1}
    settings:
      vote-4: {search: sample, beam: 8, vote: 0.5}
      vote-6: {search: sample, beam: 8, vote: 0.75}
      mbr: {search: sample, beam: 8, mbr: true}

labels:
  smollm2: SmolLM2-1.7B
  smollm2/plain: SmolLM2-1.7B, greedy search without examples
  smollm2/random: SmolLM2-1.7B, random examples
  smollm2/bm25: SmolLM2-1.7B, examples by BM25
  smollm2/edits: SmolLM2-1.7B, examples by edit search
  smollm2/vote-4: SmolLM2-1.7B, vote of 4 in 8 samples
  smollm2/vote-6: SmolLM2-1.7B, vote of 6 in 8 samples
  smollm2/mbr: SmolLM2-1.7B, MBR over 8 samples
