"""config/paper.yaml scaled down, with a mirror of model-written files in each real corpus's format."""

from difflib import SequenceMatcher
from itertools import islice
from string import ascii_letters

import yaml

from gecflow.corpora.catalogue import load_catalogue
from gecflow.corpora.pair_files import iter_pairs
from gecflow.files import read_lines, write_lines
from gecflow.study.plan.plan import Plan
from gecflow.text.edits import Edit
from gecflow.text.m2 import M2Sentence, write_m2
from gecflow.text.pair import Pair
from tests.fairseq_models import random_2019_weights, save_2019
from tests.workflow.studies import PACKAGE

DEMO = PACKAGE / "corpora/demo"
SIZES = {"layers": 1, "embed-dim": 16, "ffn-embed-dim": 16, "attention-heads": 2}
SUBWORDS = ["th@@", "th", *(f"{letter}{mark}" for letter in ascii_letters + ".,'" for mark in ("@@", ""))]
# The three tags of the paper's Table 5.
TARGETED = [
    Pair("She has a car .", "She has a red car ."),
    Pair("He gave smoking last year .", "He gave up smoking last year ."),
    Pair("We goed home early .", "We went home early ."),
]


def scale_down(config):
    config |= {"device": "cpu", "threads": 1, "resamples": 100}
    config["sets"]["jfleg-dev"]["sentences"] = [-3, None]
    config["datasets"]["bea-cweb-jfleg"]["corpora"][-1]["sentences"] = [0, -3]
    config["datasets"]["c4"]["pairs"] = config["datasets"]["c4-sample"]["pairs"] = 90
    for spec in config["sets"].values():
        spec["shards"] = 1
    for spec in config["models"].values():
        if "fairseq" in spec:
            spec["fairseq"] |= {} if "continues" in spec else {"merges": 10}
            spec["fairseq"]["options"] |= {"max-update": 2, "fp16": False, "num-workers": 0}
            spec["fairseq"]["options"] |= {
                f"{side}coder-{name}": SIZES[name] for side in ("en", "de") for name in SIZES
            }
        elif "recipe" in spec:
            spec["recipe"] |= {"steps": 2, "batch_size": 4}
    config["models"]["copy-pretrained"]["scratch"] = {"layers": 1, "width": 16, "feed_forward": 16, "heads": 2}
    stores = config["datastores"]
    for name, pairs in zip(("2m", "20m", "40m", "full"), (60, 70, 80, 90), strict=True):
        stores[f"synthetic-{name}"]["pairs"] = pairs
        stores[f"synthetic-{name}"]["index"] |= {"subspaces": 2, "opq": False}
    stores["targeted"]["per_tag"] = 1
    config["experiments"]["tune-local"]["grid"] = {"strength": [1, 4]}
    config["experiments"]["precision-recall"]["models"] = config["experiments"]["new-methods"]["models"] = [
        "pretlarge-sse"
    ]
    return config


def write_mirror(folder, mirror, port):
    """Also points the folder's catalogue at a closed local port, and drops its checksums and later shards."""
    path = folder / "config/corpora.yaml"
    corpora = load_catalogue(path)
    catalogue = {name: corpus.model_dump(mode="json", exclude_defaults=True) for name, corpus in corpora.items()}
    for corpus in catalogue.values():
        corpus["files"] = corpus["files"][: 1 if corpus["format"] in ("text", "c4_200m") else None]
        for file in corpus["files"]:
            file.pop("sha256", None)
            file |= {"url": f"http://127.0.0.1:{port}/"} if "url" in file else {}
    path.write_text(yaml.safe_dump(catalogue))
    plan = Plan(folder / "config/config.yaml")
    held_out = {name for set_name in plan.study.sets for name in plan.set_corpora(set_name)}
    tests = list(map(Pair, *(read_lines(DEMO / name)[:4] for name in ("test.src", "test.ref0"))))
    training = list(islice(iter_pairs(DEMO / "train.tsv"), 90))
    for name, corpus in plan.used_corpora().items():
        for number, file in enumerate(corpus.files):
            (mirror / file.path).parent.mkdir(parents=True, exist_ok=True)
            pairs = tests if name in held_out else [*TARGETED, *training] if name == "c4-200m" else training[:10]
            _write(mirror / file.path, corpus.format, number, pairs)


def _write(path, corpus_format, number, pairs):
    if path.suffix == ".m2":
        write_m2(path, [M2Sentence(pair.source, {0: _edits(pair)}) for pair in pairs])
    elif path.suffix == ".pt":
        save_2019(path, random_2019_weights(len(SUBWORDS) + 4, len(SUBWORDS) + 4))
    elif corpus_format == "fairseq_model":
        write_lines(path, ["#version: 0.2", "t h"] if number == 1 else [f"{subword} 1" for subword in SUBWORDS])
    elif corpus_format == "c4_200m":
        write_lines(path, ("\t".join(pair).replace(" .", ".") for pair in pairs))
    else:
        write_lines(path, (pair.target if number or corpus_format == "text" else pair.source for pair in pairs))


def _edits(pair):
    source, target = map(str.split, pair)
    changes = [change for change in SequenceMatcher(None, source, target).get_opcodes() if change[0] != "equal"]
    return [Edit(start, end, " ".join(target[first:last]), "R:OTHER") for _, start, end, first, last in changes]
