# The corpus catalogue. docs/corpora.md explains the keys and formats.
# Paths are relative to the data folder, and to GECFLOW_MIRROR.

demo-train:
  format: tsv
  size: 409
  description: Model-written learner-like pairs for the demo
  terms: MIT, as part of gecflow
  files:
    - {path: demo/train.tsv, packaged: true}

demo-dev:
  format: parallel
  size: 20
  description: Model-written sentences with 2 references
  terms: MIT, as part of gecflow
  files:
    - {path: demo/dev.src, packaged: true}
    - {path: demo/dev.ref0, packaged: true}
    - {path: demo/dev.ref1, packaged: true}

demo-test:
  format: parallel
  size: 40
  description: Model-written sentences with 2 references
  terms: MIT, as part of gecflow
  files:
    - {path: demo/test.src, packaged: true}
    - {path: demo/test.ref0, packaged: true}
    - {path: demo/test.ref1, packaged: true}

demo-text:
  format: text
  size: 250
  description: Model-written clean sentences
  terms: MIT, as part of gecflow
  files:
    - {path: demo/text.txt, packaged: true}

conll13:
  format: m2
  size: 1381
  reextract: true
  description: 1,381 learner sentences
  terms: Distributed freely; copyright the organisers
  citation: "Ng et al. 2013. The CoNLL-2013 Shared Task on Grammatical Error Correction"
  files:
    - path: conll13/official-preprocessed.m2
      url: https://www.comp.nus.edu.sg/~nlp/conll13st/release2.3.1.tar.gz
      archive_member: release2.3.1/original/data/official-preprocessed.m2
      sha256: 064f2d8afb8c552f01f814226223c751e789c748185e9cfa825e99be125c58e4

conll14:
  format: m2
  size: 1312
  reextract: true
  annotators: 2
  description: 1,312 learner sentences, 2 annotators
  terms: Distributed freely; copyright the organisers
  citation: "Ng et al. 2014. The CoNLL-2014 Shared Task on Grammatical Error Correction"
  files:
    - &conll14-official
      path: conll14/official-2014.combined.m2
      url: https://www.comp.nus.edu.sg/~nlp/conll14st/conll14st-test-data.tar.gz
      archive_member: conll14st-test-data/noalt/official-2014.combined.m2
      sha256: 07771f4653844f2732e1d93a5711181995ff2ae0828016a276ad1e7335c96085

conll14-bryant-ng:
  format: m2_annotators
  reextract: true
  description: 8 further annotators of CoNLL-2014 (A3 and A7 repeat the official two)
  terms: Citation requested
  citation: "Bryant and Ng 2015. How Far are We from Fully Automatic High Quality Grammatical Error Correction?"
  files:
    - &conll14-A1
      path: conll14-bryant-ng/A1.m2
      url: https://aclanthology.org/attachments/P15-1068.Datasets.zip
      archive_member: 10gec_annotations/A1.m2
      sha256: 630c8d86e21b3f319f39b549e92e98e8ddc5381cb5b1b03f3356325b5570ff55
    - &conll14-A2
      path: conll14-bryant-ng/A2.m2
      url: https://aclanthology.org/attachments/P15-1068.Datasets.zip
      archive_member: 10gec_annotations/A2.m2
      sha256: 2d410cd90afd07342ce59bc161bbdce15e7ce45fc50dd103c6c491be6299d7a6
    - &conll14-A4
      path: conll14-bryant-ng/A4.m2
      url: https://aclanthology.org/attachments/P15-1068.Datasets.zip
      archive_member: 10gec_annotations/A4.m2
      sha256: f35ae7370da2c82bd211fc6f56a155aed3a13ac733009757edb0784fb5e41363
    - &conll14-A5
      path: conll14-bryant-ng/A5.m2
      url: https://aclanthology.org/attachments/P15-1068.Datasets.zip
      archive_member: 10gec_annotations/A5.m2
      sha256: de47b8cb53f0f1e5134be2723e1b38307bc83bea746e5db9886de18e058e6c95
    - &conll14-A6
      path: conll14-bryant-ng/A6.m2
      url: https://aclanthology.org/attachments/P15-1068.Datasets.zip
      archive_member: 10gec_annotations/A6.m2
      sha256: 7c9d10db780343c17151c4e0a0884ba2b71065504634dcaf5c52b49e30391948
    - &conll14-A8
      path: conll14-bryant-ng/A8.m2
      url: https://aclanthology.org/attachments/P15-1068.Datasets.zip
      archive_member: 10gec_annotations/A8.m2
      sha256: aa02be5ee82e84841c5f363efab097418b2c60f35a28074134746861fc2b5bd7
    - &conll14-A9
      path: conll14-bryant-ng/A9.m2
      url: https://aclanthology.org/attachments/P15-1068.Datasets.zip
      archive_member: 10gec_annotations/A9.m2
      sha256: ca6d922e8afd4edb40345260f2bd29861fd76580ad4b9ec00f6553866b9904a5
    - &conll14-A10
      path: conll14-bryant-ng/A10.m2
      url: https://aclanthology.org/attachments/P15-1068.Datasets.zip
      archive_member: 10gec_annotations/A10.m2
      sha256: ab67d3fd2177b020582e38e676c1eb3eca8ca020a8734d259384591db328d5ae

conll14-10:
  format: m2_annotators
  size: 1312
  reextract: true
  description: CoNLL-2014 with the edits of all 10 annotators, the official two first
  terms: Distributed freely; copyright the organisers; citation requested
  citation: "Ng et al. 2014. The CoNLL-2014 Shared Task on Grammatical Error Correction; Bryant and Ng 2015"
  files:
    - *conll14-official
    - *conll14-A1
    - *conll14-A2
    - *conll14-A4
    - *conll14-A5
    - *conll14-A6
    - *conll14-A8
    - *conll14-A9
    - *conll14-A10

conll14-sakaguchi:
  format: parallel
  description: 4 minimal-edit references of CoNLL-2014, whose M2 file gives the sources
  terms: Public release, no licence stated
  citation: "Sakaguchi et al. 2016. Reassessing the Goals of Grammatical Error Correction: Fluency Instead of Grammaticality"
  files:
    - *conll14-official
    - path: conll14-sakaguchi/expert_minimalA
      url: https://raw.githubusercontent.com/keisks/reassess-gec/054786a923b2635ce33240c580d18c908c9a49a9/annotations/expert_annotations/expert_minimal/expert_minimalA
      sha256: 130b7c689854b6925d1ffec615abeca6b7425b6474718732881c8ca6a2f2b7dc
    - path: conll14-sakaguchi/expert_minimalB
      url: https://raw.githubusercontent.com/keisks/reassess-gec/054786a923b2635ce33240c580d18c908c9a49a9/annotations/expert_annotations/expert_minimal/expert_minimalB
      sha256: 706caaa47acbbebe8e3835de8621fa8df50a39b4fb0e3913233a8a726e3ef528
    - path: conll14-sakaguchi/turker_minimalA
      url: https://raw.githubusercontent.com/keisks/reassess-gec/054786a923b2635ce33240c580d18c908c9a49a9/annotations/turker_annotations/turkers_minimal/turker_minimalA
      sha256: cc753848f5b30b32975cb1f30c53007ae53e67546f0e7a989983f51f5c1b4ca1
    - path: conll14-sakaguchi/turker_minimalB
      url: https://raw.githubusercontent.com/keisks/reassess-gec/054786a923b2635ce33240c580d18c908c9a49a9/annotations/turker_annotations/turkers_minimal/turker_minimalB
      sha256: a917734f4f1a20e8fb2b8e1993c29f94309726d887a0f4d70ea470ad548dd9d4

jfleg-dev:
  format: parallel
  size: 754
  description: 754 learner sentences, 4 references
  terms: CC BY-NC-SA 4.0
  citation: "Napoles, Sakaguchi and Tetreault 2017. JFLEG: A Fluency Corpus and Benchmark for Grammatical Error Correction"
  files:
    - path: jfleg/dev.src
      url: https://raw.githubusercontent.com/keisks/jfleg/ee06ff806a208aba815ac45313f4e750a48330a5/dev/dev.src
      sha256: 4a0e8b86d18a1058460ff0a592dac1ba68986d135256efbd27e997ac43f295f8
    - path: jfleg/dev.ref0
      url: https://raw.githubusercontent.com/keisks/jfleg/ee06ff806a208aba815ac45313f4e750a48330a5/dev/dev.ref0
      sha256: adea6287c6e2240b7777e63cd56f8e228e742bbfb42c5152bc0bd2bc91f4e53e
    - path: jfleg/dev.ref1
      url: https://raw.githubusercontent.com/keisks/jfleg/ee06ff806a208aba815ac45313f4e750a48330a5/dev/dev.ref1
      sha256: d40d56ec7468ddab03fdcca97065ab3f9d391d749dbc7097b7c777a19ce4242e
    - path: jfleg/dev.ref2
      url: https://raw.githubusercontent.com/keisks/jfleg/ee06ff806a208aba815ac45313f4e750a48330a5/dev/dev.ref2
      sha256: b070691d633e0c4143d96ba21299ae71cb126086517d2970df47420842067793
    - path: jfleg/dev.ref3
      url: https://raw.githubusercontent.com/keisks/jfleg/ee06ff806a208aba815ac45313f4e750a48330a5/dev/dev.ref3
      sha256: 9187fd834693fa77d07957991282d32d61ff84a207c25cbfab318c871bacdbc4

jfleg-test:
  format: parallel
  size: 747
  description: 747 learner sentences, 4 references
  terms: CC BY-NC-SA 4.0
  citation: "Napoles, Sakaguchi and Tetreault 2017. JFLEG: A Fluency Corpus and Benchmark for Grammatical Error Correction"
  files:
    - path: jfleg/test.src
      url: https://raw.githubusercontent.com/keisks/jfleg/ee06ff806a208aba815ac45313f4e750a48330a5/test/test.src
      sha256: 893db119162487aa7f956b65978453576919e6797cd6c1955f93b7a8b9f4bbd8
    - path: jfleg/test.ref0
      url: https://raw.githubusercontent.com/keisks/jfleg/ee06ff806a208aba815ac45313f4e750a48330a5/test/test.ref0
      sha256: 875953280a3ea1dea2827337b1778c0105f0c0aa79f2517a6e0e42db5e5e170c
    - path: jfleg/test.ref1
      url: https://raw.githubusercontent.com/keisks/jfleg/ee06ff806a208aba815ac45313f4e750a48330a5/test/test.ref1
      sha256: 190d3398f2765f54a39b5489d1e96c483412a656086c731f8712ad0591087d80
    - path: jfleg/test.ref2
      url: https://raw.githubusercontent.com/keisks/jfleg/ee06ff806a208aba815ac45313f4e750a48330a5/test/test.ref2
      sha256: 0e3c6abe934ccd16c9dffb2fd889d6f55afc3ad13a63c1e148c720bb4e99046b
    - path: jfleg/test.ref3
      url: https://raw.githubusercontent.com/keisks/jfleg/ee06ff806a208aba815ac45313f4e750a48330a5/test/test.ref3
      sha256: 19f49de6eff813b26505ecf756c20dc301aeb80696696b01ca950298f6e58441

cweb-dev:
  format: m2
  size: 6729
  description: Web sentences with few errors, 2 annotators
  terms: CC BY-NC-SA 4.0
  citation: "Flachs et al. 2020. Grammatical Error Correction in Low Error Density Domains: A New Benchmark and Analyses"
  files:
    - path: cweb/CWEB-G.dev.m2
      url: https://raw.githubusercontent.com/SimonHFL/CWEB/08d1da0ff2b78885b1f060b4fa11460a98eb9218/data/m2/CWEB-G.dev.m2
      sha256: 76ca55795a76c32916d84bb13174d4701031d78fa1c88989bddf1d8aee8b6592
    - path: cweb/CWEB-S.dev.m2
      url: https://raw.githubusercontent.com/SimonHFL/CWEB/08d1da0ff2b78885b1f060b4fa11460a98eb9218/data/m2/CWEB-S.dev.m2
      sha256: aaf1bdeeb0271675ae75804fcdd73058e4069de36c7870fd384f9b40aefcc50d

cweb-test:
  format: m2
  size: 6845
  description: Web sentences with few errors, 2 annotators
  terms: CC BY-NC-SA 4.0
  citation: "Flachs et al. 2020. Grammatical Error Correction in Low Error Density Domains: A New Benchmark and Analyses"
  files:
    - path: cweb/CWEB-G.test.m2
      url: https://raw.githubusercontent.com/SimonHFL/CWEB/08d1da0ff2b78885b1f060b4fa11460a98eb9218/data/m2/CWEB-G.test.m2
      sha256: 0469935194e2220d0f9cc4f7d629aa2e5568585e8ba7d45ca2fb90018ff0314e
    - path: cweb/CWEB-S.test.m2
      url: https://raw.githubusercontent.com/SimonHFL/CWEB/08d1da0ff2b78885b1f060b4fa11460a98eb9218/data/m2/CWEB-S.test.m2
      sha256: 9e63a88b946c400199ef14c80eeb127b39650570c864ea9ac481c69259f763a0

ua-gec-test:
  format: m2
  language: uk
  size: 2696
  annotators: 2
  headers: '# \d{4}'
  description: 2,696 Ukrainian sentences, corrected for grammar alone by 2 annotators
  terms: CC BY 4.0
  citation: "Syvokon et al. 2023. UA-GEC: Grammatical Error Correction and Fluency Corpus for the Ukrainian Language"
  files:
    - path: ua-gec/gec-only.test.m2
      url: https://raw.githubusercontent.com/grammarly/ua-gec/4757f72f192c4a41e4c8fb1d9690a948f87cf6d6/data/gec-only/test/gec-only.test.m2
      sha256: bcac703d891986c2f325f9ec1e03e3f59aed4a513b7cf1a2e7e3dbc4e04983b9

zaebuc-train:
  format: essays
  size: 2500
  description: 272 university essays with their corrections
  terms: CC BY-NC-SA 4.0
  citation: &zaebuc "Habash and Palfreyman 2022. ZAEBUC: An Annotated Arabic-English Bilingual Writer Corpus; split by Alhafni et al. 2023"
  files:
    - path: zaebuc/train.sent.raw
      url: https://raw.githubusercontent.com/CAMeL-Lab/arabic-gec/8c7fb84f3ed84d1d30beb7080b02d0f6bfe1c5bf/data/gec/ZAEBUC-v1.0/data/en/train/train.sent.raw
      sha256: 97f3ae95a0e0f2c8a972e5f7f66ab6e0e2785cc36f6481f12a455272904bb2cc
    - path: zaebuc/train.sent.cor
      url: https://raw.githubusercontent.com/CAMeL-Lab/arabic-gec/8c7fb84f3ed84d1d30beb7080b02d0f6bfe1c5bf/data/gec/ZAEBUC-v1.0/data/en/train/train.sent.cor
      sha256: 8684a08218ae9f8983cb1587ad44b0fed041410425d6fb2b6b3375b95d6c7d20

zaebuc-dev:
  format: essays
  size: 500
  description: 58 university essays with their corrections
  terms: CC BY-NC-SA 4.0
  citation: *zaebuc
  files:
    - path: zaebuc/dev.sent.raw
      url: https://raw.githubusercontent.com/CAMeL-Lab/arabic-gec/8c7fb84f3ed84d1d30beb7080b02d0f6bfe1c5bf/data/gec/ZAEBUC-v1.0/data/en/dev/dev.sent.raw
      sha256: 9ecbfbca7452f219003f0ce8397fe03b4a872a383d8d16ee095a1413da8595de
    - path: zaebuc/dev.sent.cor
      url: https://raw.githubusercontent.com/CAMeL-Lab/arabic-gec/8c7fb84f3ed84d1d30beb7080b02d0f6bfe1c5bf/data/gec/ZAEBUC-v1.0/data/en/dev/dev.sent.cor
      sha256: 28f60047a76a395602b94478d670543d218737e454b9c76661d4c81a10f431ec

zaebuc-test:
  format: essays
  size: 500
  description: 58 university essays with their corrections
  terms: CC BY-NC-SA 4.0
  citation: *zaebuc
  files:
    - path: zaebuc/test.sent.raw
      url: https://raw.githubusercontent.com/CAMeL-Lab/arabic-gec/8c7fb84f3ed84d1d30beb7080b02d0f6bfe1c5bf/data/gec/ZAEBUC-v1.0/data/en/test/test.sent.raw
      sha256: a2389e34ffa99566e585fabd0f989db33f38269a8f62d89061455c581161d37a
    - path: zaebuc/test.sent.cor
      url: https://raw.githubusercontent.com/CAMeL-Lab/arabic-gec/8c7fb84f3ed84d1d30beb7080b02d0f6bfe1c5bf/data/gec/ZAEBUC-v1.0/data/en/test/test.sent.cor
      sha256: 2a8c8fee703a7b13cd086df81edefc66e323a92866776606563e0542c6501f64

wikipedia2018:
  format: wikiextractor
  size: 620000
  description: Wikipedia articles, filtered as clean text. The URL is that of a public copy, pinned by commit
  terms: CC BY-SA
  citation: Wikipedia's authors
  files:
    - path: "wikipedia2018/wiki_##"
      shards: [0, 99]
      url: "https://raw.githubusercontent.com/JohanMadsen/02807_Project/acb54d6bfce26289b151b0b1a91ed74acbaf6774/Data/Dataset1/AA/wiki_##"
      checksums: wikipedia2018

wikisplit:
  format: wikisplit
  size: 15000
  description: Wikipedia sentences, filtered as clean text
  terms: CC BY-SA 4.0
  citation: "Botha et al. 2018. Learning To Split and Rephrase From Wikipedia Edit History"
  files:
    - path: wikisplit/tune.tsv
      url: https://raw.githubusercontent.com/google-research-datasets/wiki-split/80f5bddf42d1a68201b7b107ee4b8d86d82e9fde/tune.tsv
      sha256: 67118f483438fc9f0ba12e63dc37f0eeff8bbad1873157509ced7e3e46582312
    - path: wikisplit/validation.tsv
      url: https://raw.githubusercontent.com/google-research-datasets/wiki-split/80f5bddf42d1a68201b7b107ee4b8d86d82e9fde/validation.tsv
      sha256: 63931ff45b7d95d60480bdcd466d69894fc02a0ec975cab8d0955e9b8cceb922
    - path: wikisplit/test.tsv
      url: https://raw.githubusercontent.com/google-research-datasets/wiki-split/80f5bddf42d1a68201b7b107ee4b8d86d82e9fde/test.tsv
      sha256: 88c3eff253f7ff3fcce9370bb54f750bc35f646c1b6d2a45df2b993c96670f7f

onestop:
  format: onestop
  size: 5000
  description: News sentences adapted for learners, filtered as clean text
  terms: CC BY-SA 4.0
  citation: "Vajjala and Lučić 2018. OneStopEnglish corpus: A new corpus for automatic readability assessment and text simplification"
  files:
    - path: onestop/ADV-ELE.txt
      url: https://raw.githubusercontent.com/nishkalavallabhi/OneStopEnglishCorpus/37f8db3945cd2f3cc0caafe45674147b224349be/Sentence-Aligned/ADV-ELE.txt
      sha256: d2fb973aecb9a39a3e9f588d89ea9412a4ef32fcac7dae24ef7d94ab81812773
    - path: onestop/ADV-INT.txt
      url: https://raw.githubusercontent.com/nishkalavallabhi/OneStopEnglishCorpus/37f8db3945cd2f3cc0caafe45674147b224349be/Sentence-Aligned/ADV-INT.txt
      sha256: d4836924b53740eab5cf6a555ab7bd95627bcc7c8750bf8336533ee9897c8950
    - path: onestop/ELE-INT.txt
      url: https://raw.githubusercontent.com/nishkalavallabhi/OneStopEnglishCorpus/37f8db3945cd2f3cc0caafe45674147b224349be/Sentence-Aligned/ELE-INT.txt
      sha256: 284eccf5916d8e50d9b2c80c3de2f4d30d936391c6c4c9010199c42988f2af2f

wi-locness-train:
  format: m2
  size: 34308
  description: 34,308 learner sentences
  terms: Under the licence in the archive; not to be passed on
  citation: "Bryant et al. 2019. The BEA-2019 Shared Task on Grammatical Error Correction; Granger 1998 for LOCNESS"
  files:
    - path: wi-locness/ABC.train.gold.bea19.m2
      url: https://www.cl.cam.ac.uk/research/nl/bea2019st/data/wi+locness_v2.1.bea19.tar.gz
      archive_sha256: d5cbf68cda3da0c3af69dd672614d07287bfe996b87da0c75051d5349d76c666
      archive_member: wi+locness/m2/ABC.train.gold.bea19.m2

wi-locness-dev:
  format: m2
  size: 4384
  description: 4,384 learner and native sentences
  terms: Under the licence in the archive; not to be passed on
  citation: "Bryant et al. 2019. The BEA-2019 Shared Task on Grammatical Error Correction; Granger 1998 for LOCNESS"
  files:
    - path: wi-locness/ABCN.dev.gold.bea19.m2
      url: https://www.cl.cam.ac.uk/research/nl/bea2019st/data/wi+locness_v2.1.bea19.tar.gz
      archive_sha256: d5cbf68cda3da0c3af69dd672614d07287bfe996b87da0c75051d5349d76c666
      archive_member: wi+locness/m2/ABCN.dev.gold.bea19.m2

bea19-test:
  format: source_only
  size: 4477
  description: 4,477 sentences; the gold is withheld and outputs are scored by upload
  terms: Under the licence in the archive; not to be passed on
  citation: "Bryant et al. 2019. The BEA-2019 Shared Task on Grammatical Error Correction"
  files:
    - path: wi-locness/ABCN.test.bea19.orig
      url: https://www.cl.cam.ac.uk/research/nl/bea2019st/data/wi+locness_v2.1.bea19.tar.gz
      archive_sha256: d5cbf68cda3da0c3af69dd672614d07287bfe996b87da0c75051d5349d76c666
      archive_member: wi+locness/test/ABCN.test.bea19.orig

fce-train:
  format: m2
  size: 28350
  description: 28,350 sentences from exam scripts
  terms: Under the licence in the archive; not to be passed on
  citation: "Yannakoudakis, Briscoe and Medlock 2011. A New Dataset and Method for Automatically Grading ESOL Texts"
  files:
    - path: fce/fce.train.gold.bea19.m2
      url: https://www.cl.cam.ac.uk/research/nl/bea2019st/data/fce_v2.1.bea19.tar.gz
      archive_sha256: c574c1cdba6d3ab5a87280f180133cdcf0609848f5dc87cfa2c3f4b0c07ec67e
      archive_member: fce/m2/fce.train.gold.bea19.m2

fce-dev:
  format: m2
  size: 2191
  description: 2,191 sentences from exam scripts
  terms: Under the licence in the archive; not to be passed on
  citation: "Yannakoudakis, Briscoe and Medlock 2011. A New Dataset and Method for Automatically Grading ESOL Texts"
  files:
    - path: fce/fce.dev.gold.bea19.m2
      url: https://www.cl.cam.ac.uk/research/nl/bea2019st/data/fce_v2.1.bea19.tar.gz
      archive_sha256: c574c1cdba6d3ab5a87280f180133cdcf0609848f5dc87cfa2c3f4b0c07ec67e
      archive_member: fce/m2/fce.dev.gold.bea19.m2

fce-test:
  format: m2
  size: 2695
  description: 2,695 sentences from exam scripts
  terms: Under the licence in the archive; not to be passed on
  citation: "Yannakoudakis, Briscoe and Medlock 2011. A New Dataset and Method for Automatically Grading ESOL Texts"
  files:
    - path: fce/fce.test.gold.bea19.m2
      url: https://www.cl.cam.ac.uk/research/nl/bea2019st/data/fce_v2.1.bea19.tar.gz
      archive_sha256: c574c1cdba6d3ab5a87280f180133cdcf0609848f5dc87cfa2c3f4b0c07ec67e
      archive_member: fce/m2/fce.test.gold.bea19.m2

nucle:
  format: m2
  size: 57151
  description: 57,151 learner sentences
  terms: Signed agreement; not to be passed on
  citation: "Dahlmeier, Ng and Wu 2013. Building a Large Annotated Corpus of Learner English: The NUS Corpus of Learner English"
  ask_at: >-
    sign the agreement with the National University of Singapore (see
    https://www.cl.cam.ac.uk/research/nl/bea2019st/) and unpack release3.3.tar.bz2
  files:
    - path: nucle/nucle.train.gold.bea19.m2
      archive_member: release3.3/bea2019/nucle.train.gold.bea19.m2

lang8:
  format: m2
  size: 1037561
  description: 1,037,561 learner sentences
  terms: By request; not to be passed on
  citation: "Mizumoto et al. 2011; Tajiri, Komachi and Matsumoto 2012"
  ask_at: >-
    fill in the request form linked from https://www.cl.cam.ac.uk/research/nl/bea2019st/
    and unpack lang8.bea19.tar.gz
  files:
    - path: lang8/lang8.train.auto.bea19.m2
      archive_member: lang8.train.auto.bea19.m2

c4-200m:
  format: c4_200m
  size: 184000000
  description: Synthetic pairs from web text, assembled
  terms: The edits are CC BY 4.0; the text is under C4's terms
  citation: "Stahlberg and Kumar 2021. Synthetic Data Generation for Grammatical Error Correction with Tagged Corruption Models"
  ask_at: >-
    log in to https://www.kaggle.com/datasets/dariocioni/c4200m for shards that a third party assembled,
    which may keep their names, or assemble the pairs as told at
    https://github.com/google-research-datasets/C4_200M-synthetic-dataset-for-grammatical-error-correction
  files:
    - path: "c4-200m/sentence_pairs.tsv-#####-of-00010"
      shards: [0, 9]
      archive_member: "C4_200M.tsv-#####-of-00010"

c4-200m-edits:
  format: c4_200m_edits
  size: 184000000
  description: The same pairs, assembled from edits and clean lines as they are read
  terms: The edits are CC BY 4.0; the text is under C4's terms
  citation: "Stahlberg and Kumar 2021. Synthetic Data Generation for Grammatical Error Correction with Tagged Corruption Models"
  ask_at: >-
    log in to https://www.kaggle.com/felixstahlberg/the-c4-200m-dataset-for-gec
    for the edits, and extract the target sentences from C4 as told at
    https://github.com/google-research-datasets/C4_200M-synthetic-dataset-for-grammatical-error-correction
  files:
    - {path: "c4-200m/edits.tsv-#####-of-00010", shards: [0, 9]}
    - {path: "c4-200m/target_sentences.tsv-#####-of-00010", shards: [0, 9]}

one-billion-word:
  format: text
  size: 30000000
  description: News sentences for denoising
  terms: Public release, built from the WMT 2011 news crawl
  citation: "Chelba et al. 2013. One Billion Word Benchmark for Measuring Progress in Statistical Language Modeling"
  files:
    - path: "one-billion-word/news.en-#####-of-00100"
      shards: [1, 99]
      url: https://www.statmt.org/lm-benchmark/1-billion-word-language-modeling-benchmark-r13output.tar.gz
      archive_sha256: 01ba60381110baf7f189dfd2b8374de371e8c9a340835793f190bdae9e90a34e
      archive_member: "1-billion-word-language-modeling-benchmark-r13output/training-monolingual.tokenized.shuffled/news.en-#####-of-00100"

# Checkpoints, for a model's `download`. The first file is the checkpoint, and its makers publish no checksum.
pretlarge-sse:
  format: fairseq_model
  description: Transformer-big, pre-trained on synthetic errors and fine-tuned on BEA-train
  terms: MIT
  citation: &kiyono "Kiyono et al. 2019. An Empirical Study of Incorporating Pseudo Data into Grammatical Error Correction"
  files:
    - path: gec-pseudodata/ldc_giga.spell_error.finetune.checkpoint_best.pt
      url: https://gec-pseudo-data.s3-ap-northeast-1.amazonaws.com/ldc_giga.spell_error.finetune.checkpoint_best.pt
    - &pretlarge-codes
      path: gec-pseudodata/bpe_code.trg.dict_bpe8000
      url: https://raw.githubusercontent.com/butsugiri/gec-pseudodata/3d8e2a3282a265881d2622036500b3d005504d01/bpe/bpe_code.trg.dict_bpe8000
      sha256: 0a0b350abcd8be818d1fc180c23255fed7f98ef092ff242e5bc2c85185e80636
    - &pretlarge-source
      path: gec-pseudodata/dict.src_bpe8000.txt
      url: https://raw.githubusercontent.com/butsugiri/gec-pseudodata/3d8e2a3282a265881d2622036500b3d005504d01/vocab/dict.src_bpe8000.txt
      sha256: 28d88467f93da7d6eb986b30c595e20bc1d5201f9c6e50785540dc8aaacf97ad
    - &pretlarge-target
      path: gec-pseudodata/dict.trg_bpe8000.txt
      url: https://raw.githubusercontent.com/butsugiri/gec-pseudodata/3d8e2a3282a265881d2622036500b3d005504d01/vocab/dict.trg_bpe8000.txt
      sha256: 5c8fa0537b928db9fc466180ddf9b21fffd935e723356ad30af8f7e5d643cdd3

pretlarge-sse-pretrained:
  format: fairseq_model
  description: The same before fine-tuning
  terms: MIT
  citation: *kiyono
  files:
    - path: gec-pseudodata/ldc_giga.spell_error.pretrain.checkpoint_last.pt
      url: https://gec-pseudo-data.s3-ap-northeast-1.amazonaws.com/ldc_giga.spell_error.pretrain.checkpoint_last.pt
    - *pretlarge-codes
    - *pretlarge-source
    - *pretlarge-target
