import gzip
import io
import json
import os
import re

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from gecflow.corpora.pair_files import iter_pairs
from gecflow.errors import GecflowError
from gecflow.text.m2 import read_m2
from gecflow.text.pair import Pair

PAIRS = [Pair("He go .", "He goes ."), Pair('" Hi , " she say', '" Hi , " she says')]
PLAIN = 'He go .\tHe goes .\n" Hi , " she say\t" Hi , " she says\n'
M2 = (
    "S He go .\nA 1 2|||R|||goes|||REQUIRED|||-NONE-|||0\nA 1 2|||R|||went|||REQUIRED|||-NONE-|||1\n\n"
    'S " Hi , " she say\nA 5 6|||R|||says|||REQUIRED|||-NONE-|||0\n'
)
SAVED = {
    "plain": PLAIN,
    "Windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "blank rows": "\n" + PLAIN.replace("\n", "\n\t\n"),
    "padded cells and empty columns": PLAIN.replace("\t", " \t ").replace("\n", "\t\t\n"),
    "header": "Source\tTarget\n" + PLAIN,
    "other columns": 'id\tCorrected text\toriginal\n1\tHe goes .\tHe go .\n2\t" Hi , " she says\t" Hi , " she say\n',
    "spreadsheet quoting": '"He go ."\t" He goes ."\n""" Hi , "" she say"\t""" Hi , "" she says"\n',
    "two files joined": "src\ttgt\n" + PLAIN.replace("\n", "\nsrc\ttgt\n"),
    "empty columns before and between": "".join(f"\t{source}\t\t{target}\n" for source, target in PAIRS),
    "a title": "My pairs\nSaved on\t3 May\n\nsource\ttarget\n" + PLAIN,
    "blank last lines": PLAIN + "\n \n\t\n",
}


@pytest.fixture
def read(tmp_path):
    def pairs(text):
        (tmp_path / "pairs.tsv").write_bytes(text.encode())
        return list(iter_pairs(tmp_path / "pairs.tsv"))

    return pairs


@pytest.mark.parametrize("form", SAVED)
def test_pairs_as_people_save_them(read, form):
    assert read(SAVED[form]) == PAIRS


def test_m2_is_read_as_its_first_annotator_corrected_it(read_as):
    assert read_as("pairs.m2", M2) == PAIRS


def test_tokenised_quotation_marks_are_text(read):
    assert read('" Stop\t" Stop . "\nS is a letter\tnow "\n') == [('" Stop', '" Stop . "'), ("S is a letter", 'now "')]


def test_a_first_row_without_a_target_warns(read, caplog):
    assert read("My pairs\t\n" + PLAIN) == [("My pairs", ""), *PAIRS]
    assert "pairs.tsv:1: read as a sentence that is deleted" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("He go .,He goes .\n", ":1: too few columns"),
        (PLAIN + 'a\t"broken\ncell"\n', ":4: too few columns.* on one line"),
        (PLAIN + "a\tb\tc\n", ":3: 3 columns where 2 are expected"),
        (PLAIN + "Total\t2\n", ":3: the last row, 'Total', '2', looks like a total"),
        (PLAIN + "We goes .\tnan\n", ":3: 'nan' marks a missing value"),
        (PLAIN + "#NAME?\t- We go .\n", ":3: '#NAME.' marks a missing value"),
    ],
)
def test_faulty_rows_are_named(read, text, message):
    with pytest.raises(GecflowError, match=f"pairs.tsv{message}"):
        read(text)


def test_a_spreadsheets_utf16_is_refused_with_the_remedy(tmp_path):
    (tmp_path / "pairs.txt").write_text(PLAIN, encoding="utf-16")
    with pytest.raises(GecflowError, match="save it as UTF-8"):
        list(iter_pairs(tmp_path / "pairs.txt"))


HEN, HENS, A_HEN = "I keep two hen here .", "I keep two hens here .", "I keep a hen here ."
VAN, THE_VAN = 'He park , " slowly " , van .', 'He parks , " slowly " , the van .'
ROWS = [{"id": 1, "source": HEN, "ref0": HENS, "ref1": A_HEN}, {"id": 2, "source": VAN, "ref0": THE_VAN, "ref1": None}]
LISTS = [{"sentence": HEN, "corrections": [HENS, A_HEN]}, {"sentence": VAN, "corrections": [THE_VAN, THE_VAN]}]


def _quoted(text):
    return '"' + text.replace('"', '""') + '"'


def _parquet(rows):
    stream = pyarrow.BufferOutputStream()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), stream)
    return stream.getvalue().to_pybytes()


def _excel(*sheets):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(stream)
    return stream.getvalue()


TABLES = {
    "ragged.tsv": f"id\tsource\ttarget\n1\t{HEN}\t{HENS}\t{A_HEN}\n2\t{VAN}\t{THE_VAN}\n",
    "from-r.tsv": f"source\tref0\tref1\n{HEN}\t{HENS}\t{A_HEN}\n{VAN}\t{THE_VAN}\tNA\n",
    "semicolons.csv": f"Spring, term;;\nsource;ref0;ref1\n{HEN};{HENS};{A_HEN}\n{_quoted(VAN)};{_quoted(THE_VAN)};\n",
    "bare-semicolons.csv": f"{HEN};{HENS};{A_HEN}\n{VAN};{THE_VAN}\n",
    "book.xlsx": _excel([["Spring term"], [], list(ROWS[0]), *(list(row.values()) for row in ROWS)]),
    "named.tsv": f"source\tref0\tref1\n{HEN}\t{HENS}\t{A_HEN}\n{VAN}\t{THE_VAN}\n",
    "bare.txt": f"{HEN}\t{HENS}\t{A_HEN}\n{VAN}\t{THE_VAN}\t\n",
    "tabs.csv": f"{HEN}\t{HENS}\t{A_HEN}\n{VAN}\t{THE_VAN}\t\n",
    "pandas.CSV": f'\ufeff,Source,Reference 1,Reference 2\r\n0,{HEN},"{HENS}\r\n",{A_HEN}\r\n'
    f"1,{_quoted(VAN)},{_quoted(THE_VAN)},\r\n,,,\r\n",
    "columns.jsonl": "\n\n".join(map(json.dumps, ROWS)),
    "lists.json": "\n".join(map(json.dumps, LISTS)),
    "columns.parquet": _parquet(ROWS),
    "lists.parquet": _parquet(LISTS),
}


@pytest.fixture
def read_as(tmp_path):
    def pairs(name, content, columns=None, **options):
        data = content.encode() if isinstance(content, str) else content
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return list(iter_pairs(tmp_path / name, columns, **options))

    return pairs


@pytest.mark.parametrize("packing", ["", ".gz"])
@pytest.mark.parametrize("name", TABLES)
def test_every_kind_of_table_gives_each_reference(read_as, caplog, name, packing):
    assert read_as(name + packing, TABLES[name]) == [(HEN, HENS), (HEN, A_HEN), (VAN, THE_VAN)]
    assert not caplog.text


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        (f"error\tsentence\tcorrection\nnumber\t{HEN}\t{HENS}", None),
        (f"input\toutput\treference\n{HEN}\t{HEN}\t{HENS}", None),
        (f"text\tcorrect\ttarget\n{HEN}\tno\t{HENS}", None),
        (f"input\toutput\tgold\thypothesis\n{HEN}\t{HEN}\t{HENS}\t{A_HEN}", None),
        (f"# targetText\terroneous\n{HENS}\t{HEN}", None),
        (f"input\toutput\n{HEN}\t{HENS}", None),
        (f"Mended\tTyped\n{HENS}\t{HEN}", ["typed", "Mended"]),
        (f"A title\t\nMended\tTyped\n{HENS}\t{HEN}", ["typed", "Mended"]),
        (f"target\tsource\n{HENS}\t{HEN}", [2, 1]),
        (f"7\t{HENS}\t{HEN}", [3, 2]),
    ],
)
def test_the_right_columns_are_found_or_named(read_as, caplog, text, columns):
    assert read_as("a.tsv", text, columns) == [(HEN, HENS)]
    assert not caplog.text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tsv", f"fixed\tlearner\n{HENS}\t{HEN}", "among the columns 'fixed', 'learner'; name .* with --columns"),
        ("a.tsv", f"Right sentence\tWrong sentence\n{HENS}\t{HEN}", "among the columns 'Right sentence'"),
        ("a.csv", f"text_a,text_b\n{HENS},{HEN}", "among the columns 'text_a'"),
        ("a.csv", f"nr,avant,après\n1,{HEN},{HENS}", "among the columns 'nr'"),
        ("a.tsv", f"A title\t\nwhat I mended:\twhat the pupil typed:\n{HENS}\t{HEN}", "columns 'what I mended:'"),
        ("a.tsv", f"input\toutput\thuman\n{HEN}\t{HEN}\t{HENS}", "among the columns 'input', 'output', 'human'"),
        ("a.tsv", f"source\tcorrected\treference\n{HEN}\t{HEN}\t{HENS}", "among the columns 'source'"),
        ("a.tsv", f"source\ttarget\n{HEN}\t{THE_VAN}\n{VAN}\t{HENS}", "not sentence pairs: column 2"),
        ("a.jsonl", json.dumps({"x": HEN, "y": HENS}), "among the columns 'x', 'y'"),
        ("a.tsv", f"1\t{HEN}\n2\t{VAN}", "not sentence pairs: column 2"),
        ("a.tsv", f"{HEN}\tincorrect\n{HENS}\tcorrect", "not sentence pairs: column 2"),
        ("a.tsv", f"{HEN}\t{HENS}\tnoun number", "not sentence pairs: column 3"),
        ("a.csv", "When the rain stopped, we all went outside.", "not sentence pairs: column 2"),
        ("a.txt", f"\t{HEN}\n\t{VAN}", "only column 2 is filled"),
        ("a.jsonl", json.dumps({"text": HEN, "target": 0}), "not sentence pairs: column 2"),
        ("a.csv", f"sentence,target\n{HEN},wrong noun number", "not sentence pairs: column 2"),
        ("a.tsv", "1\t0.5\n2\t0.7", "not sentence pairs: column 2"),
        ("a.tsv.bz2", b"BZh9\xff", "unpack it"),
        ("a.parquet.GZ", gzip.compress(TABLES["lists.parquet"])[:-20], "not a whole Parquet file"),
        ("a.csv", f"sentence,corrections\n{HEN},['{HENS}' '{A_HEN}']", "a list stands"),
        ("a.csv", f"source,target\n{HEN},{HENS}\nYes , he go,Yes , he goes", ":3: 4 columns where 2"),
        ("a.csv", f'{HEN},{HENS}\n" Go,Go\n{HEN},{HENS}', ":2: not valid CSV"),
        ("a.json", json.dumps(ROWS), ":1: not JSON Lines .not an object"),
        ("a.jsonl", json.dumps(ROWS[0]) + '\n{"source": "cut', ":2: not JSON Lines"),
        ("a.jsonl", json.dumps(ROWS[0]) + '\n{"other": "We goes ."}', ":2: this row has text, but no source"),
        ("a.jsonl", f"{json.dumps(ROWS[0])}\n" * 100 + '{"other": "key"}', ":101: this row has none of the keys"),
        ("a.jsonl", json.dumps({"source": HEN.split(), "target": HENS.split()}), "a list stands"),
        ("a.jsonl", json.dumps({"source": f"{HEN}\ud83d", "target": HENS}), "surrogates"),
        ("a.parquet", TABLES["lists.parquet"][:-9], "not a whole Parquet file"),
        ("a.tsv.GZ", gzip.compress(PLAIN.encode())[:-9], "not a whole gzip file"),
        ("a.xlsx", b"PK\x03\x04\xff", "not a whole Excel file"),
        ("a.xlsx", _excel([[HEN, HENS]], [[VAN, THE_VAN]]), "several sheets"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_what_is_not_a_table_of_pairs_is_refused(read_as, name, content, message):
    with pytest.raises(GecflowError, match=f"{name}.*{message}"):
        read_as(name, content)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (["source", "gold"], "no column 'gold'; .*'ref0'"),
        ([1, 9], "no column 9"),
        ([1], "not two or more different"),
        ([1, 1], "not two or more different"),
    ],
)
def test_a_wrong_choice_of_columns_is_refused(read_as, columns, message):
    with pytest.raises(GecflowError, match=message):
        read_as("a.tsv", TABLES["named.tsv"], columns)


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (
            f"{HEN}\t{HENS}\n{VAN}\t\n\n{HENS}\t",
            "a.tsv:2: read as a sentence that is deleted, since its target is empty (2 ",
        ),
        (f"grammar: {HEN}\t{HENS}\nFix this: {VAN}\t{THE_VAN}", "the first is 'grammar:'"),
        *(
            ("\n".join(f"{prompt} {text}\t{text}" for text in (HEN, VAN, A_HEN)), f"the first is '{prompt}'")
            for prompt in ("<gec>", "fix", "Mend what I typed .")
        ),
        (f"{HEN} </s>\t{HENS} </s>", "subword marks or special tokens"),
        ("Well, he go home.\tWell, he goes home.", "looks untokenised"),
    ],
    ids=lambda text: text[:16],
)
def test_doubtful_pairs_are_read_with_one_warning(read_as, caplog, text, warning):
    assert read_as("a.tsv", text, quiet=True) == read_as("a.tsv", text) != []
    (message,) = caplog.messages
    assert warning in message
    assert not {"hen", "avant", "gec", "typed"} & set(re.findall(r"\w+", message.splitlines()[0].partition(": ")[2]))


def test_chosen_columns_are_read_despite_a_doubt(read_as, caplog):
    assert read_as("a.tsv", f"fixed\tlearner\n{HENS}\t{HEN}", [2, 1]) == [(HEN, HENS)]
    assert read_as("a.tsv", f"{HEN}\t{THE_VAN}", [1, 2]) == [(HEN, THE_VAN)]
    header, unlike = caplog.messages
    assert "first row is read as a header" in header and "column 2 does not hold corrections" in unlike


def test_rows_may_differ_in_their_number_of_references(read_as, caplog):
    text = f"1\t{VAN}\t{THE_VAN}\n2\t{HEN}\t{HENS}\t{A_HEN}\n"
    assert read_as("a.tsv", text, [2, 3]) == [(VAN, THE_VAN), (HEN, HENS)]
    assert read_as("a.tsv", text, [2, 3, 4]) == [(VAN, THE_VAN), (HEN, HENS), (HEN, A_HEN)]
    assert not caplog.text


@pytest.mark.parametrize("phrase", ["No errors", "OK", "-", "(the sentence is fine as it is)"])
def test_a_phrase_in_place_of_a_correction_is_refused_until_it_is_explained(read_as, phrase):
    text = f"{HEN}\t{HENS}\n{HENS}\t{phrase}\n{THE_VAN}\t{phrase}\n"
    with pytest.raises(GecflowError, match=r"stands in 2 rows, first in line 2.*--no-change"):
        read_as("a.tsv", text)
    assert read_as("a.tsv", text, no_change=phrase) == [(HEN, HENS), (HENS, HENS), (THE_VAN, THE_VAN)]


def test_an_empty_target_can_mean_no_change(read_as, caplog):
    assert read_as("a.tsv", f"{HENS}\t\n{HEN}\t{HENS}\n", no_change="") == [(HENS, HENS), (HEN, HENS)]
    assert not caplog.text


def test_a_pipe_is_refused_since_a_second_reading_would_lack_its_start(tmp_path):
    os.mkfifo(tmp_path / "pairs")
    with pytest.raises(GecflowError, match="a pipe"):
        list(iter_pairs(tmp_path / "pairs"))


def test_prose_is_tokenised_on_request(read_as, caplog):
    assert read_as("a.tsv", "He dont go.\tHe doesn't go.", tokenize=True) == [("He dont go .", "He does n't go .")]
    assert not caplog.text


@pytest.mark.parametrize(
    "first",
    [
        ("Hi .", "Hello ."),
        ("1", "1"),
        ("Dear teacher", "Dear Teacher"),
        ("My last holyday", "My last holiday"),
        ("Yes .", ""),
        ("S", "s"),
    ],
)
def test_a_file_without_a_header_may_start_with_any_pair(read_as, first):
    assert read_as("a.tsv", "\t".join(first) + "\n" + PLAIN) == [first, *PAIRS]


def test_real_corpora_as_tables_get_no_warning(mirror, read_as, caplog):
    sentences = read_m2(mirror / "cweb/CWEB-S.dev.m2")[:200]
    read_as("web.tsv", "\n".join(f"{sentence.source}\t{sentence.corrected()}" for sentence in sentences))
    files = [(mirror / f"jfleg/dev.{name}").read_text().splitlines() for name in ("src", "ref0", "ref1")]
    assert len(read_as("jfleg.tsv", "\n".join(map("\t".join, zip(*files, strict=True))))) > 754
    assert not caplog.text
