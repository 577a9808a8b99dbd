# The papers' own figures, by the table of ours that they stand beside.

datastore-sizes:
  source: Vasselli and Watanabe (2023), Table 2
  columns: [Datastore, Sentences (published), Entries (published)]
  rows:
    - [BEA-train, 1.3M, 16–17M]
    - [Synthetic 2M, 2M, 55–78M]
    - [Synthetic 20M, 20M, 547–777M]
    - [Synthetic 40M, 40M, 1–1.6B]
    - [Synthetic Full, 147M, 4–7B]

data-use:
  source: Vasselli and Watanabe (2023), Table 1
  columns: [Dataset, C4+BEA+CWEB, EB-GEC Base, PretLargeSSE]
  rows:
    - [BEA-train, "fine-tuning, datastore", "training, datastore", "fine-tuning, datastore"]
    - [CWEB, fine-tuning, null, null]
    - [JFLEG, fine-tuning, null, null]
    - [gec-pseudodata, null, null, pre-training]
    - [C4_200M, "pre-training, datastore", datastore, datastore]

main:
  source: Vasselli and Watanabe (2023), Table 3, with λ = 0.5
  columns: [Model, System, CoNLL-2014 M2 F0.5, BEA-2019 ERRANT F0.5, FCE ERRANT F0.5, JFLEG GLEU]
  rows:
    - [C4+BEA+CWEB, plain, 47.84, 47.51, 41.51, 49.47]
    - [C4+BEA+CWEB, BEA-train, 44.55, 48.89, [42.77, "*"], 48.84]
    - [C4+BEA+CWEB, Synthetic 2M, 49.47, 50.67, [44.32, "***"], [50.88, "***"]]
    - [C4+BEA+CWEB, Synthetic 20M, [51.73, "***"], 53.15, [43.90, "***"], [51.83, "***"]]
    - [C4+BEA+CWEB, Synthetic 40M, [52.09, "***"], 54.92, [45.63, "***"], [51.98, "***"]]
    - [C4+BEA+CWEB, Synthetic Full, [54.17, "***"], 55.69, [45.67, "***"], [52.49, "***"]]
    - [EB-GEC Base, plain, 50.01, 48.44, 40.18, 55.65]
    - [EB-GEC Base, BEA-train, 49.68, 51.40, [42.00, "***"], 56.26]
    - [EB-GEC Base, Synthetic 20M, 48.75, 47.77, [42.26, "***"], 52.80]
    - [PretLargeSSE, plain, 62.11, 65.17, 51.73, 60.99]
    - [PretLargeSSE, BEA-train, 61.73, 66.44, [53.76, "***"], 60.99]
    - [PretLargeSSE, Synthetic 2M, 61.79, 60.90, [53.08, "***"], 59.94]
    - [PretLargeSSE, Synthetic 20M, 62.46, 61.82, [53.50, "***"], 60.15]
    - [PretLargeSSE, Synthetic 40M, 62.07, 65.97, [53.86, "***"], 60.02]

targeted-mix:
  source: Vasselli and Watanabe (2023), Table 5
  columns: [Model, Set, System, TP, FP, P, R, Score]
  rows:
    - [PretLargeSSE, FCE, plain, 1896, 1548, 55.05, 41.68, 51.73]
    - [PretLargeSSE, FCE, BEA-train, 1819, 1273, 58.83, 39.99, 53.76]
    - [PretLargeSSE, FCE, BEA-train and 30K targeted, 1355, 921, 59.53, 29.79, 49.62]

finetune-vs-knn:
  source: Vasselli and Watanabe (2023), Table 6
  columns: [Model, System, CoNLL-2014 M2 F0.5, BEA-2019 ERRANT F0.5, FCE ERRANT F0.5, JFLEG GLEU]
  rows:
    - ["PretLargeSSE, fine-tuned", plain, 62.11, 65.17, 51.73, 60.99]
    - ["PretLargeSSE, pre-trained", BEA-train, 56.34, 58.58, 47.06, 61.92]

diversity:
  source: Hotate, Kaneko and Komachi (2020), Table 1, whose JFLEG joins dev and test
  columns: [Set, System, G-score, C-score, DF score]
  rows:
    - [JFLEG, "plain, n=10", 50.92, 29.75, 84.92]
    - [JFLEG, "global, n=10", 51.24, 19.99, 83.08]
    - [JFLEG, "local, n=10", 50.97, 30.35, 85.50]
    - [JFLEG, "plain, n=15", 50.92, 31.80, 83.24]
    - [JFLEG, "global, n=15", 51.27, 20.65, 78.97]
    - [JFLEG, "local, n=15", 50.94, 32.64, 84.26]
    - [JFLEG, "plain, n=20", 50.92, 33.18, 82.08]
    - [JFLEG, "global, n=20", 51.27, 21.30, 76.53]
    - [JFLEG, "local, n=20", 50.92, 33.74, 83.35]
    - [CoNLL-2014, "plain, n=10", 59.67, 32.61, 87.04]
    - [CoNLL-2014, "global, n=10", 57.88, 24.26, 86.83]
    - [CoNLL-2014, "local, n=10", 59.47, 33.79, 87.51]
    - [CoNLL-2014, "plain, n=15", 59.64, 34.29, 84.99]
    - [CoNLL-2014, "global, n=15", 57.94, 25.13, 81.98]
    - [CoNLL-2014, "local, n=15", 59.44, 35.10, 85.67]
    - [CoNLL-2014, "plain, n=20", 59.61, 35.10, 83.49]
    - [CoNLL-2014, "global, n=20", 57.89, 25.61, 79.67]
    - [CoNLL-2014, "local, n=20", 59.40, 36.38, 84.65]

# The systems of `main` that a figure of store size shows.
store-pairs: {plain: 0, Synthetic 2M: 2000000, Synthetic 20M: 20000000, Synthetic 40M: 40000000, Synthetic Full: 147000000}

# The model of `main` that had no pre-training, and that table's columns by corpus and metric.
baseline:
  model: EB-GEC Base
  columns: {conll14 m2: CoNLL-2014 M2 F0.5, fce-test errant: FCE ERRANT F0.5, jfleg-test gleu: JFLEG GLEU}

# From the table in github.com/grammarly/pillars-of-gec. Its output files score 67.48 and 71.76 with our M2.
recent:
  conll14 m2: {T5-11B: 67.5, a vote of seven systems: 71.8}

notes:
  - systems: [C4+BEA+CWEB, EB-GEC Base, PretLargeSSE]
    note: >-
      C4+BEA+CWEB, EB-GEC Base and PretLargeSSE are the Transformers of Vasselli and Watanabe (2023), without a
      datastore. Each learned from 1.3 million learners' sentences, and the first and last from synthetic ones before.
  - systems: [T5-11B, a vote of seven systems]
    note: T5-11B and the vote, from Omelianchuk et al. (2024), show what large fine-tuned models reach.

scale:
  Models start from: new weights, pre-trained on synthetic pairs except for EB-GEC Base
  Authentic training pairs, at most: BEA-train's 1.3M, with CWEB and JFLEG dev for one model
  Synthetic training pairs, at most: C4_200M
  Pairs in an authentic store: 1.3M
  Pairs in a synthetic store: 2M; 20M; 40M; 147M
  Pairs in a targeted store: 10,000
  n-best sizes: 10; 15; 20
  Test sets (sentences): CoNLL-2014; BEA-2019; FCE; JFLEG
  Dev sets (sentences): JFLEG dev and test together, for local search
