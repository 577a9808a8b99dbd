from collections import Counter

import pytest

from gecflow.corpora.catalogue import Corpus
from gecflow.corpora.pair_warnings import warn_of_repeated_sources
from gecflow.corpora.reading import gold_sentences, iter_block, iter_sentences
from gecflow.errors import GecflowError
from gecflow.text.edits import Edit
from gecflow.text.pair import CorpusSentence

FIRST, SECOND, THIRD = "1" * 32, "2" * 32, "3" * 32


def block(correction, annotator=0, source="It work ."):
    return f"S {source}\nA 1 2|||R:VERB|||{correction}|||REQUIRED|||-NONE-|||{annotator}\n\n"


@pytest.fixture
def read(tmp_path):
    """Each record of files with these contents, as its source followed by its references."""

    def rows(corpus_format, *contents, **keys):
        paths = [tmp_path / f"{n}.{'m2' if text.startswith('S ') else 'txt'}" for n, text in enumerate(contents)]
        for path, text in zip(paths, contents, strict=True):
            path.write_text(text, encoding="utf-8")
        records = iter_sentences(Corpus(format=corpus_format, files=paths, **keys), paths)
        return [[record.source, *record.references] for record in records]

    return rows


def test_m2_files_follow_each_other(read):
    assert read("m2", block("works"), "S Fine .\n") == [["It work .", "It works ."], ["Fine .", "Fine ."]]


def test_a_declared_annotator_without_a_line_found_no_error(read):
    assert read("m2", block("works", annotator=1), annotators=2) == [["It work .", "It work .", "It works ."]]


def test_m2_annotators_stand_side_by_side(read):
    assert read("m2_annotators", block("works"), block("worked")) == [["It work .", "It works .", "It worked ."]]


def test_gold_has_the_annotators_own_spans_and_tags(tmp_path):
    paths = [tmp_path / "a.m2", tmp_path / "b.m2"]
    paths[0].write_text(block("works"))
    paths[1].write_text("S It work .\nA 0 2|||SVA|||It works|||REQUIRED|||-NONE-|||0\n")
    narrow, wide = [Edit(1, 2, "works", "R:VERB")], [Edit(0, 2, "It works", "SVA")]

    def edits(corpus_format):
        return [sentence.edits for sentence in gold_sentences(Corpus(format=corpus_format, files=paths), paths)]

    assert edits("m2_annotators") == [{0: narrow, 1: wide}]
    assert edits("m2") == [{0: narrow}, {0: wide}]
    assert gold_sentences(Corpus(format="parallel", files=paths), paths) is None


def test_parallel_ignores_spacing_and_blank_lines_at_the_end(read):
    assert read("parallel", "a  b \nc\n\n", "\ufeffd\ne", "f\ng\n \n\n") == [["a b", "d", "f"], ["c", "e", "g"]]


def test_an_empty_reference_is_a_sentence_deleted_even_in_the_last_line(read):
    assert read("parallel", "a\nb\nc\n", "\nB\n\n") == [["a", ""], ["b", "B"], ["c", ""]]


def test_parallel_takes_its_sources_from_m2(read):
    assert read("parallel", block("works"), "It ran .\n") == [["It work .", "It ran ."]]


def test_source_only_keeps_its_line_numbers(read):
    assert read("source_only", "a\n\nb\n\n") == [["a"], [""], ["b"]]


def test_raw_text_is_tokenised_on_request(read):
    assert read("tsv", "It dont.\tIt doesn't.\n", tokenized=False) == [["It dont .", "It does n't ."]]
    assert read("tsv", "It dont.\tIt doesn't.\n") == [["It dont.", "It doesn't."]]


def test_no_change_is_matched_before_the_text_is_tokenised(read):
    keys = {"tokenized": False, "no_change": "Fine."}
    assert read("parallel", "We go.\n", "Fine.\n", **keys) == [["We go .", "We go ."]]
    assert read("pairs", "We go.\tFine.\n", **keys) == [["We go .", "We go ."]]


def test_text_keeps_whole_sentences_once(read):
    lines = ["“We don’t mind,” she said.", "Too short.", "no capital at the start.", "See the [1] note here."]
    lines += [
        "A heading without a stop",
        "An (open bracket stays open.",
        "They don 't mind it .",
        "They DON'T mind it.",
    ]
    assert read("text", "\n".join(lines)) == [['" We do n\'t mind , " she said .'], ["They do n't mind it ."]]


def test_wikisplit_gives_three_sentences_a_row_less_the_noisy(read):
    row = "The mill is old and well - known .\tThe mill is old . <::::> It is called '' Anna '' .\n"
    assert read("wikisplit", row) == [["The mill is old ."], ['It is called " Anna " .']]


def test_onestop_restores_sure_apostrophes_and_drops_doubtful_lines(read):
    text = "They dont think theyre late.\nIts a long way home.\n*******\n"
    assert read("onestop", text) == [["They do n't think they 're late ."]]


def test_c4_200m_skips_and_counts_rows_with_stray_tabs(read, caplog):
    assert read("c4_200m", '"Go, he say.\t"Go," he says.\na\tb\tc\n') == [['" Go , he say .', '" Go , " he says .']]
    assert "skipped 1 rows" in caplog.text


def test_c4_200m_edits_are_byte_offsets_into_the_clean_line(read, caplog):
    edits = f"{FIRST}\t0\t4\t\n{FIRST}\t10\t15\topen\n{SECOND}\t0\t1\tno clean line\n{THIRD}\t1\t2\thalf a letter\n"
    targets = f"{'0' * 32}\tUnused.\n{FIRST}\tThe café opens.\n{THIRD}\tÉcole\n"
    assert read("c4_200m_edits", edits, targets) == [["café open .", "The café opens ."]]
    assert "skipped 2 sentences" in caplog.text


@pytest.mark.parametrize(
    ("corpus_format", "contents", "message"),
    [
        ("parallel", ["a\nb\n", "a\n"], r"1.txt: ends after 1 sentences, but .*0.txt has more"),
        ("parallel", ["a\n", "a\nb\n"], r"0.txt: ends after 1 sentences, but .*1.txt has more"),
        ("m2_annotators", [block("a") * 2, block("a")], "1.m2: 1 sentences, but"),
        ("m2_annotators", [block("a"), block("a", source="We go")], "1.m2: sentence 1 differs"),
        ("parallel", ["We go home .\nIt is late .\n", "OK\nOK\n"], "1.txt: the unrelated target 'OK' stands in 2"),
        ("essays", ["Hi.\n# 1\nWe goes.\n", "Hi.\n# 1\nWe go.\n"], "text 2 is the header line"),
        ("essays", ["# 1\nWe goes.\n# 2\nIt are.\n", "# 1\nWe go.\n"], "1.txt: no essay under '# 2'"),
        ("essays", ["# 1\nWe goes.\n# 1\nIt are.\n", "# 1\nWe go.\n"], "0.txt:3: the header '# 1' stands twice"),
        ("c4_200m", ["no tab\n"], "0.txt:1: expected a source, a tab and a target"),
        ("c4_200m_edits", [f"{SECOND}\t0\t1\ta\n{FIRST}\t0\t1\ta\n", ""], "0.txt:2: the rows are not sorted"),
        ("c4_200m_edits", [f"{FIRST}\tclean\n", ""], "0.txt:1: expected md5, byte start"),
        ("c4_200m_edits", ["a\tb\n", ""], "0.txt:1: expected an md5"),
    ],
)
def test_faulty_files_are_named(read, corpus_format, contents, message):
    with pytest.raises(GecflowError, match=message):
        read(corpus_format, *contents)


@pytest.mark.parametrize(
    ("rows", "skipped"),
    [("a\tb\tc\n{}", 1), ("{}a\t\n \tb\n", 2), ("\n{}\n", 0)],
    ids=["first row", "empty sides", "blank lines"],
)
def test_c4_200m_goes_on_after_any_bad_row_and_keeps_a_carriage_return(tmp_path, rows, skipped):
    path, tally = tmp_path / "c4.tsv", Counter()
    path.write_bytes(rows.format("It\rwork.\tIt works.\r\n").encode())
    records = list(iter_sentences(Corpus(format="c4_200m", files=[path]), [path], tally))
    assert (records, tally["skipped"]) == ([("It work .", ("It works .",))], skipped)


@pytest.mark.parametrize(("sentences", "sources", "skipped"), [((None, 1), "a", 1), ((-2, None), "bc", 2)])
def test_a_block_counts_only_its_own_skipped_rows(tmp_path, caplog, sentences, sources, skipped):
    path, tally = tmp_path / "c4.tsv", Counter()
    path.write_text("bad\na\tA\nb\tB\nbad\nbad\nc\tC\n")
    records = iter_block(Corpus(format="c4_200m", files=[path]), [path], sentences, tally)
    assert ("".join(record.source for record in records), tally["skipped"]) == (sources, skipped)
    assert "skipped" in caplog.text


def test_a_row_per_reference_is_warned_of_or_merged(read, caplog):
    rows = "It work .\tIt works .\nWe goes .\tWe go .\nIt work .\tIt worked .\n"
    assert read("pairs", rows, merge_repeats=True) == [
        ["It work .", "It works .", "It worked ."],
        ["We goes .", "We go ."],
    ]
    greetings = [CorpusSentence("Thank you .", ("Thanks .",)), CorpusSentence("Thank you .", ("Thank you .",))]
    warn_of_repeated_sources("sets.exam", [*greetings, *(CorpusSentence(f"Line {number}") for number in range(20))])
    assert not caplog.text
    warn_of_repeated_sources(
        "sets.exam", [CorpusSentence(source, tuple(rest)) for source, *rest in read("pairs", rows)]
    )
    first_line, quotation = caplog.messages[0].splitlines()
    assert "1 sources stand in more than one row" in first_line and "It work" not in first_line
    assert "'It work .'" in quotation


def test_parallel_files_of_prose_or_with_blanks_are_warned_of(read, caplog):
    read("parallel", "It work.\nWe goes.\nGo.\n", "It works.\nWe go.\nGo.\n", "It works.\n\n\n")
    assert "0.txt: the text looks untokenised" in caplog.text
    assert "2.txt:2: read as a sentence that is deleted, since its target is empty (2 such in all)" in caplog.text


def test_wikiextractor_gives_the_whole_sentences_of_paragraphs(read):
    text = (
        '<doc id="1" title="Who is the miller?">\nWho is the miller?\n\n'
        "The mill (; Mühle) is old. It stands on a hill. It is  tall and wide. It has approx. 40 stairs in all.\n"
        "Dr. Oak bought it in 1900.\n</doc>\n"
    )
    assert read("wikiextractor", text) == [["It stands on a hill ."], ["Dr. Oak bought it in 1900 ."]]


def test_essays_come_as_two_files_or_one_table_and_count_what_is_unaligned(read, caplog):
    text, correction = "My cat like fish.it sleep a lot. Bye now!", "My cat likes fish. It sleeps a lot."
    pairs = [["My cat like fish .", "My cat likes fish ."], ["it sleep a lot . Bye now !", "It sleeps a lot ."]]
    assert read("essays", text, correction) == pairs
    assert read("essays", f"mark\tessay\tfixed\nB\t{text}\t{correction}", columns=["essay", "fixed"]) == pairs
    assert "1 sentences in 1 texts could not be aligned, the first in text 1" in caplog.text
    with pytest.raises(GecflowError, match="text 1 has over 10,000 words"):
        read("essays", "word " * 10_001, "Word.")


def test_essays_are_paired_by_their_headers_wherever_their_lines_break(read):
    texts = "### id = 1\nWe has a boat. It are red.\n\n### id = 2\nThe lake are cold.\n"
    corrections = "### id = 2\nThe lake is cold.\n### id = 1\nWe have a boat.\nIt is red.\n"
    assert read("essays", texts, corrections) == [
        ["We has a boat .", "We have a boat ."],
        ["It are red .", "It is red ."],
        ["The lake are cold .", "The lake is cold ."],
    ]


def test_a_corpus_is_cut_as_its_language_is(read, caplog):
    assert read("pairs", "他跑的快。\t他跑得快。\n", language="zh") == [["他 跑 的 快 。", "他 跑 得 快 。"]]
    assert read("source_only", "# 0001\nЦе м'ясо, так.\n", language="uk", tokenized=False, headers=r"# \d+") == [
        ["Це м'ясо , так ."]
    ]
    assert read("text", "他跑得快。\n\n他跑得快。\n", language="zh") == [["他 跑 得 快 。"]]
    assert not caplog.messages
