from gecflow.files import read_lines
from gecflow.metrics.gleu import GleuScorer
from gecflow.metrics.outputs import read_hypotheses
from gecflow.text.m2 import read_m2


def test_published_outputs_and_references_raise_no_false_alarm(mirror, oracles, caplog):
    gold = mirror / "conll14/official-2014.combined.m2"
    sources = [sentence.source for sentence in read_m2(gold)]
    for system in ("AMU", "CAMB", "CUUI", "kiyono"):
        read_hypotheses(oracles / f"conll14.{system}.txt", sources, gold)
    for split in ("dev", "test"):
        GleuScorer(mirror / f"jfleg/{split}.src", sorted(mirror.glob(f"jfleg/{split}.ref?")))
    assert caplog.messages == []


def test_a_shift_late_in_a_published_output_is_found(mirror, oracles, tmp_path, caplog):
    lines = read_lines(oracles / "jfleg.kiyono.txt")
    (tmp_path / "out").write_text("\n".join([*lines[:700], *lines[701:], "", ""]), encoding="utf-8")
    read_hypotheses(tmp_path / "out", read_lines(mirror / "jfleg/test.src"), mirror / "jfleg/test.src")
    assert "shifted from line 701 on" in caplog.text
