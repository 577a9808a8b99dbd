import json
import random
import re
import unicodedata

import pytest

from gecflow import GecflowError, GleuScorer
from gecflow.files import read_lines
from gecflow.metrics.line_checks import Remedies, check_lines
from gecflow.metrics.outputs import read_hypotheses
from gecflow.text.language import Language
from gecflow.text.m2 import read_m2

# Each source, its correction, and a free rewrite.
SENTENCES = [
    (
        "The tram stop near our well-lit café .",
        "The tram stops near our well-lit café .",
        "Our café , which is well-lit , has a tram stop close by .",
    ),
    (
        "Two goat broke through a half-rotten fence .",
        "Two goats broke through a half-rotten fence .",
        "A half-rotten fence gave way to a pair of goats .",
    ),
    (
        "Nobody have seen the purée since Monday .",
        "Nobody has seen the purée since Monday .",
        "It vanished at the start of the week .",
    ),
    (
        "My aunt do n't like crowded beaches .",
        "My aunt does n't like crowded beaches .",
        "Crowds at the seaside are not to my aunt 's taste .",
    ),
    (
        "We waited for a hour in the rain .",
        "We waited for an hour in the rain .",
        "It rained . For a whole hour , we kept waiting .",
    ),
    (
        "Snow were falling on the quiet village .",
        "Snow was falling on the quiet village .",
        "The village was quiet under the falling snow .",
    ),
]
SOURCES, CORRECT, REWRITTEN = map(list, zip(*SENTENCES, strict=True))


def check(lines, sources=SOURCES, **options):
    check_lines("out", lines, sources, "src", **options)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda line: line.replace(" .", "."), "untokenised"),
        (lambda line: line.replace("-", " - ").replace(" n't", "n't"), "tokenised otherwise"),
        (lambda line: " ".join(line.replace(" ", "")), "tokenised otherwise"),
        (lambda line: line.replace("o", "o@@ "), "BPE marks"),
        (lambda line: "▁" + line.replace(" ", " ▁"), "SentencePiece marks"),
        (lambda line: f"<pad> {line} </s>", "special tokens"),
        (lambda line: f"<think> Hmm . </think> {line}", "special tokens or tags"),
        (lambda line: f"D-7\t-0.1\t{line}", "fairseq's prefixes"),
        (lambda line: json.dumps({"text": line}), "JSON"),
        (lambda line: re.sub(r" (\w+) ", r" **\1** ", line, count=1), "the mark '*'"),
        (lambda line: f"{line}\t-0.25", "extra columns"),
        (lambda line: f"{line}\t{line}", "extra columns"),
        (lambda line: f"{line},,", "an extra column"),
        (lambda line: f"17,{line}", "an extra column"),
        (lambda line: f'" {line} "', "quotation marks"),
        (lambda line: f"Of course ! This is how I would put it : {line}", "a preamble"),
        (lambda line: f"Try this one {line}", "a preamble"),
        (lambda line: f"{line} I mended the verb . Anything else ?", "a comment"),
        (lambda line: " ".join(line.split()[:5]), "cut short"),
        (str.lower, "lower case"),
        (lambda line: "", "blank"),
        (lambda line: "nan", "placeholder"),
        (lambda line: "Nothing needs changing .", "placeholder"),
    ],
)
def test_a_fault_in_a_third_of_the_lines_is_refused_with_its_cause_count_and_first_line(spoil, cause, caplog):
    lines = [spoil(line) if index in (1, 3) else line for index, line in enumerate(CORRECT)]
    with pytest.raises(GecflowError, match=rf"^out:2: 2 of 6 lines .*{re.escape(cause)}.*use as_is=True$") as refusal:
        check(lines)
    assert not {"goats", "fence", "aunt", "beaches"} & set(re.findall(r"\w+", str(refusal.value)))
    check(lines, as_is=True)
    check(lines, is_in_order=True)
    assert len(caplog.messages) == 2 and all(map(str(refusal.value).startswith, caplog.messages))


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([*CORRECT[:2], *CORRECT[3:], CORRECT[2]], "out:3: 4 of 6 lines resemble another source"),
        (CORRECT[::-1], "out:1: 6 of 6 lines resemble another source"),
        ([f"Platform {number} is closed today ." for number in range(6)], "out:1: 6 of 6 lines do not resemble"),
        ([unicodedata.normalize("NFD", line) for line in CORRECT], "out:1: 2 of 6 lines are in another Unicode form"),
        ([line.removesuffix(" .") for line in CORRECT], "out:1: 6 of 6 lines lack the stop"),
        (["nan"] * 6, "out:1: 6 of 6 lines are blank or hold a placeholder"),
    ],
)
def test_a_fault_of_the_whole_file_is_refused(lines, message):
    with pytest.raises(GecflowError, match=message):
        check(lines)


def test_a_script_without_spaces_must_be_cut_as_its_source_is():
    by_character = ["他 们 去 年 在 山 上 种 了 树 。", "妹 妹 每 天 早 上 都 喝 牛 奶 。"]
    unsegmented = [line.replace(" ", "") for line in by_character]
    check([line.replace("上", "里") for line in by_character], by_character)
    for sources in (by_character, unsegmented):
        with pytest.raises(GecflowError, match="2 of 2 lines are not cut into tokens"):
            check(unsegmented, sources)
    with pytest.raises(GecflowError, match="tokenised otherwise"):
        check(["他们 去年 在 山上 种了 树 。", "妹妹 每天 早上 都 喝 牛奶 。"], by_character)


def test_up_to_one_line_in_twenty_is_only_warned_of(caplog):
    def with_marks(count):
        return [f"{line} </s>" if index < count else line for index, line in enumerate(CORRECT * 10)]

    check(with_marks(3), SOURCES * 10)
    assert [message[:40] for message in caplog.messages] == ["out:1: 3 of 60 lines have special tokens"]
    with pytest.raises(GecflowError, match="4 of 60 lines"):
        check(with_marks(4), SOURCES * 10)


def test_different_faults_add_up():
    lines = [*(f"{line} </s>" for line in CORRECT[:3]), "", "", CORRECT[5], *CORRECT * 9]
    with pytest.raises(GecflowError, match=r"3 of 60 lines have special tokens.* 2 more lines have other faults"):
        check(lines, SOURCES * 10)


def test_a_merely_bad_output_is_scored(parallel):
    generator, scorer = random.Random(0), GleuScorer(*parallel(SOURCES, CORRECT))
    outputs = [
        SOURCES,
        REWRITTEN,
        [" ".join(generator.sample(line.split(), len(line.split()))) for line in SOURCES],
        [f"{line} and so on" * 20 for line in SOURCES],
        ["the " * 30] * 6,
        ["It is good ."] * 6,
        ["".join(generator.choices("abcde <>@▁", k=40)) for _ in SOURCES],
    ]
    assert all(scorer.statistics(lines).summary()["score"] < 50 for lines in outputs)


def test_a_scorer_refuses_a_spoiled_output_and_signs_one_that_is_scored_as_it_is(parallel):
    scorer = GleuScorer(*parallel(SOURCES, CORRECT))
    with pytest.raises(GecflowError, match=r"^the output:1: 6 of 6 lines resemble another"):
        scorer.statistics(CORRECT[::-1])
    assert scorer.statistics(CORRECT[::-1], as_is=True).signature == f"{scorer.signature}|as_is:true"
    assert scorer.statistics([*CORRECT, ""]) == scorer.statistics(CORRECT)


def test_a_caller_names_the_remedies():
    with pytest.raises(GecflowError, match=r"or use retokenize: mine\. To .* use as_is: mine$"):
        check([line.replace(" .", ".") for line in CORRECT], remedies=Remedies("as_is: mine", "retokenize: mine"))


def test_published_outputs_and_references_raise_no_false_alarm(mirror, oracles, caplog):
    gold = mirror / "conll14/official-2014.combined.m2"
    sources = [sentence.source for sentence in read_m2(gold)]
    for path in [*oracles.glob("conll14.*.txt"), *mirror.glob("conll14-sakaguchi/*")]:
        read_hypotheses(path, sources, gold)
    for split in ("dev", "test"):
        scorer = GleuScorer(mirror / f"jfleg/{split}.src", sorted(mirror.glob(f"jfleg/{split}.ref?")))
    scorer.read(oracles / "jfleg.kiyono.txt")
    assert caplog.messages == []


def test_a_shift_late_in_a_published_output_is_refused(mirror, oracles):
    lines = read_lines(oracles / "jfleg.kiyono.txt")
    with pytest.raises(GecflowError, match=r"out:701: 4\d of 747 lines resemble another source"):
        check([*lines[:700], *lines[701:], ""], read_lines(mirror / "jfleg/test.src"))


def test_ukrainian_annotators_raise_no_alarm_over_their_dashes_and_quotation_marks(mirror, caplog):
    gold = read_m2(mirror / "ua-gec/gec-only.test.m2")[:500]
    sources, lines = [one.source for one in gold], [one.corrected(1) for one in gold]
    check_lines("second", lines, sources, "gold", language=Language("uk"))
    assert caplog.messages == []
