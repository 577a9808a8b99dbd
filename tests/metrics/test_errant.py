"""The errant package's own commands are the oracle. They run in this process, which has spaCy imported already."""

import importlib
import sys
from importlib.resources import files

import pytest

from gecflow.cli.main import main
from gecflow.files import read_lines, write_lines
from gecflow.metrics.errant import ErrantScorer
from gecflow.metrics.gold import Gold
from gecflow.metrics.scorer import METRICS
from gecflow.text import annotation
from gecflow.text.annotation import EditAnnotator
from gecflow.text.edits import Edit
from gecflow.text.m2 import M2Sentence, read_m2, write_m2

HAND_MADE = [
    M2Sentence("My sister have two cat .", {0: [Edit(1, 5, "sister has two cats", "SVA")], 1: []}),
    M2Sentence("It is much the blue of .", {0: [Edit(0, 1, "This", "Pref"), Edit(2, 6, "much the blue of", "Um")]}),
]


@pytest.fixture
def errant_command(monkeypatch, capsys):
    def run(module, *arguments):
        monkeypatch.setattr(sys, "argv", [module, *map(str, arguments)])
        importlib.import_module(f"errant.commands.{module}").main()
        return capsys.readouterr().out

    return run


@pytest.fixture
def hand_made(tmp_path):
    write_m2(tmp_path / "hand.m2", HAND_MADE)
    return tmp_path / "hand.m2"


@pytest.fixture(params=["demo", "jfleg"])
def texts(request):
    """Sources, a system's output, and two references."""
    if request.param == "jfleg":
        mirror = request.getfixturevalue("mirror")
        return [read_lines(mirror / f"jfleg/test.{name}")[:60] for name in ("src", "ref2", "ref0", "ref1")]
    sources, *references = (read_lines(files("gecflow.corpora") / f"demo/test.{x}") for x in ("src", "ref0", "ref1"))
    choices = zip(sources, *references, strict=True)
    output = [[*lines, "", lines[1].replace(" the ", " a ")][index % 5] for index, lines in enumerate(choices)]
    return [sources, output, *references]


@pytest.fixture
def annotated(texts, tmp_path, errant_command):
    """The source's and the references' files, and errant_parallel's M2 of the references and of the output."""
    source, output, *references = paths = [tmp_path / f"{index}.txt" for index in range(len(texts))]
    for path, lines in zip(paths, texts, strict=True):
        write_lines(path, lines)
    gold, proposed = tmp_path / "gold.m2", tmp_path / "proposed.m2"
    errant_command("parallel_to_m2", "-orig", source, "-cor", *references, "-out", gold)
    errant_command("parallel_to_m2", "-orig", source, "-cor", output, "-out", proposed)
    return source, references, gold, proposed


def counts(summary):
    return [summary[name] for name in ("tp", "fp", "fn")]


def test_counts_equal_errant_compare_overall_by_operation_and_by_tag(texts, annotated, errant_command, caplog):
    _, _, gold, proposed = annotated
    annotator = EditAnnotator()
    for beta in (0.5, 2):
        statistics = ErrantScorer(gold, beta, annotator=annotator).statistics(texts[1], as_is=True)
        for level, parts in ((1, statistics.by_operation()), (3, statistics.by_tag())):
            report = errant_command("compare_m2", "-hyp", proposed, "-ref", gold, "-cat", level, "-b", beta)
            *categories, overall = (
                line.split() for line in report.splitlines() if line[-1:].isdigit() and "TP" not in line
            )
            assert {name: counts(part) for name, part in parts.items()} == {
                row[0]: list(map(int, row[1:4])) for row in categories
            }
            assert counts(statistics.summary()) == list(map(int, overall[:3]))
            assert statistics.summary()["score"] == pytest.approx(100 * float(overall[5]), abs=0.005)
    assert min(counts(statistics.summary())) > 0
    assert [message for message in caplog.messages if "lines are blank" not in message] == []


def test_annotate_and_detection_equal_errants_commands(texts, annotated, errant_command, capsys):
    source, references, gold, proposed = annotated
    assert main(["annotate", "--source", str(source), "--refs", *map(str, references)]) == 0
    assert capsys.readouterr().out == gold.read_text(encoding="utf-8")
    for metric, flag in (("errant-span-detection", "-ds"), ("errant-token-detection", "-dt")):
        report = errant_command("compare_m2", "-hyp", proposed, "-ref", gold, flag)
        overall = next(line.split() for line in report.splitlines() if line[:1].isdigit())
        scorer = METRICS[metric](Gold.from_references(source, references))
        for outputs in (texts[1], scorer.read(proposed)):
            assert counts(scorer.statistics(outputs, as_is=True).summary()) == list(map(int, overall[:3]))
    scorer = ErrantScorer(gold)
    judged = [[len(edits) for edits in judgement[1:]] for judgement in scorer.judge(texts[1])]
    assert judged == scorer.statistics(texts[1], as_is=True).counts.tolist()


def test_reextracted_gold_equals_errant_m2(hand_made, tmp_path, errant_command):
    errant_command("m2_to_m2", "-auto", hand_made, "-out", tmp_path / "auto.m2")
    assert EditAnnotator().reextract(HAND_MADE) == read_m2(tmp_path / "auto.m2")


def test_hand_made_spans_warn_unless_they_are_reextracted(hand_made, caplog):
    output = [sentence.corrected() for sentence in HAND_MADE]
    assert counts(ErrantScorer(hand_made, reextract=True).statistics(output).summary()) == [3, 0, 0]
    assert caplog.messages == []
    assert ErrantScorer(hand_made).statistics(output).summary()["score"] < 100
    assert "--reextract" in caplog.text


def test_a_grid_annotates_each_distinct_pair_once(hand_made, monkeypatch):
    scorer, annotate, seen = ErrantScorer(hand_made), annotation.errant_edits, []

    def record(annotator, source, target):
        seen.append(target.doc.text.strip())
        return annotate(annotator, source, target)

    monkeypatch.setattr(annotation, "errant_edits", record)
    for first in ("My sister has two cat .", "My sister has two cats .") * 20:
        scorer.statistics([first, "It is blue ."])
    assert sorted(seen) == ["It is blue .", "My sister has two cat .", "My sister has two cats ."]
