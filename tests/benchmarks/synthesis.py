"""How well the corrupter hits its tags: `python -m tests.benchmarks.synthesis`. See docs/synthesis.md."""

import argparse
import random
import time
from collections import Counter
from importlib.resources import files
from pathlib import Path

from gecflow.corpora.pair_files import iter_pairs
from gecflow.synthesis.corrupter import iter_corruptions
from gecflow.synthesis.profile import learn_profile, load_profile
from gecflow.synthesis.tags import ERRANT_TAGS
from gecflow.text.annotation import EditAnnotator
from tests.benchmarks.inputs import records

# The rules were tuned on the first WikiSplit file alone.
TEXTS = {"held-out": {"wikisplit": slice(1, 2), "onestop": slice(None)}, "tuning": {"wikisplit": slice(1)}}
TARGET_RATE, TARGET_TAGS, FEWEST_PAIRS = 0.85, 35, 20
NEEDED_TAGS = ("M:ADJ", "M:PART", "R:VERB:INFL")
SEED = 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    demo = files("gecflow.corpora") / "demo/train.tsv"
    parser.add_argument("errors", nargs="?", type=Path, default=demo, help="pairs (M2, TSV) or a profile (.json)")
    parser.add_argument("--text", choices=TEXTS, default="held-out")
    parser.add_argument("--sentences", type=int, default=4000)
    parser.add_argument("--sample", type=int, default=0, help="print this many pairs that follow the profile")
    options = parser.parse_args()
    annotator = EditAnnotator()
    saved = options.errors.suffix == ".json"
    profile = load_profile(options.errors) if saved else learn_profile(iter_pairs(options.errors), annotator)
    sentences = clean_sentences(TEXTS[options.text], options.sentences)
    met = single_errors(sentences, profile, annotator)
    for corruption in following_the_profile(sentences, profile, annotator)[: options.sample]:
        print("", " ".join(corruption.tags), *corruption.pair, sep="\n")
    raise SystemExit(0 if met else "the target is missed")


def clean_sentences(parts, count):
    """An equal random sample of each corpus, shuffled."""
    rng, sentences = random.Random(SEED), []
    for name, part in parts.items():
        distinct = sorted({record.source for record in records(name, part)})
        sentences += rng.sample(distinct, min(len(distinct), count // len(parts)))
    rng.shuffle(sentences)
    return sentences


def single_errors(sentences, profile, annotator):
    """A hit is a pair in which ERRANT finds exactly one edit, with the intended tag. No pair is left out."""
    made = list(iter_corruptions(sentences, profile, SEED, tags=ERRANT_TAGS))
    found = {tag: Counter() for tag in ERRANT_TAGS}
    for corruption, edits in zip(made, annotator.annotate(pair for pair, _ in made), strict=True):
        found[corruption.tags[0]][" + ".join(edit.tag for edit in edits)] += 1
    print(f"{'tag':14}{'pairs':>6}{'found':>8}  most often instead")
    passed = []
    for tag, outcomes in found.items():
        rate = outcomes[tag] / max(1, outcomes.total())
        instead = next((other for other, _ in outcomes.most_common() if other != tag), "")
        print(f"{tag:14}{outcomes.total():6}{rate:8.1%}  {instead}")
        if rate >= TARGET_RATE and outcomes.total() >= FEWEST_PAIRS:
            passed.append(tag)
    overall = sum(found[tag][tag] for tag in found) / len(made)
    print(f"\nSingle errors: {len(made)} pairs from {len(sentences)} sentences, intended tag found in {overall:.1%}")
    print(f"Tags at {TARGET_RATE:.0%} or more, with at least {FEWEST_PAIRS} pairs: {len(passed)} of {len(found)}")
    return overall >= TARGET_RATE and len(passed) >= TARGET_TAGS and set(NEEDED_TAGS) <= set(passed)


def following_the_profile(sentences, profile, annotator):
    wall, cpu = time.perf_counter(), time.process_time()
    made = list(iter_corruptions(sentences, profile, SEED))
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    intended = Counter(tag for corruption in made for tag in corruption.tags)
    found = Counter(edit.tag for edits in annotator.annotate(pair for pair, _ in made) for edit in edits)
    wanted = Counter(profile.tag_counts)
    changed = sum(count for errors, count in profile.errors_per_sentence.items() if errors)
    print(f"\nFollowing the profile: {len(made)} pairs")
    print(f"Total variation distance from its tags: {distance(intended, wanted):.3f} as intended, ", end="")
    print(f"{distance(found, wanted):.3f} as ERRANT finds them")
    print(f"Errors per changed sentence: {found.total() / len(made):.2f} found, {wanted.total() / changed:.2f} wanted")
    print(f"Sentences a second, one worker: {len(sentences) / wall:.0f} ({len(sentences) / cpu:.0f} per CPU second)")
    return made


def distance(first, second):
    return sum(abs(first[tag] / first.total() - second[tag] / second.total()) for tag in first | second) / 2


if __name__ == "__main__":
    main()
