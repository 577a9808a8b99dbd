from importlib.resources import files
from pathlib import Path

import pytest

from gecflow.corpora.catalogue import Corpus, load_catalogue
from gecflow.corpora.reading import iter_sentences
from gecflow.errors import GecflowError
from gecflow.files import sha256_of

ROOT = Path(__file__).parents[2]
CATALOGUE = load_catalogue(ROOT / "config/corpora.yaml")


def test_every_corpus_is_credited_and_checked_or_says_where_to_ask():
    manual = (ROOT / "docs/corpora.md").read_text(encoding="utf-8")
    for name, corpus in CATALOGUE.items():
        assert corpus.terms and f"`{name}`" in manual, name
        for file in corpus.files:
            assert file.packaged or corpus.citation, name
            is_checked = file.sha256 or file.archive_sha256 if file.url else corpus.ask_at
            # PretLargeSSE's makers publish no checksum, and a checkpoint is read without running its code.
            assert file.packaged or is_checked or file.path.endswith(".pt"), file.path


def test_the_mirror_matches_the_checksums(mirror):
    hashed = [file for corpus in CATALOGUE.values() for file in corpus.files if file.sha256]
    assert {file.path: sha256_of(mirror / file.path) for file in hashed} == {file.path: file.sha256 for file in hashed}


@pytest.mark.parametrize(
    ("name", "sentences", "references"),
    [
        ("demo-train", 409, 1),
        ("demo-dev", 20, 2),
        ("demo-test", 40, 2),
        ("demo-text", 250, 0),
        ("conll13", 1381, 1),
        ("conll14", 1312, 2),
        ("conll14-bryant-ng", 1312, 8),
        ("conll14-10", 1312, 10),
        ("conll14-sakaguchi", 1312, 4),
        ("jfleg-dev", 754, 4),
        ("jfleg-test", 747, 4),
        ("cweb-dev", 6729, 2),
        ("cweb-test", 6845, 2),
        ("ua-gec-test", 2696, 2),
        ("zaebuc-dev", 510, 1),
    ],
)
def test_corpora_have_their_known_sizes(request, name, sentences, references):
    corpus = CATALOGUE[name]
    folder = files("gecflow.corpora") if corpus.files[0].packaged else request.getfixturevalue("mirror")
    records = list(iter_sentences(corpus, [folder / file.path for file in corpus.files]))
    assert (len(records), {len(record.references) for record in records}) == (sentences, {references})


def test_bare_paths_and_shards(tmp_path):
    (tmp_path / "c.yaml").write_text("own: {format: text, files: [a.txt, {path: 'part-#####', shards: [9, 10]}]}")
    corpus = load_catalogue(tmp_path / "c.yaml")["own"]
    assert [file.path for file in corpus.files] == ["a.txt", "part-00009", "part-00010"]
    assert not corpus.has_references


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("{format: csv, files: [a]}", "own.format: Input should be 'm2'"),
        ("{format: m2, files: [a], licence: MIT}", "own.licence: Extra inputs"),
        ("{format: m2, files: [{path: a, sha256: abc}]}", "own.files.0.sha256"),
        ("{format: m2, files: [{path: ../a, url: 'http://127.0.0.1/a'}]}", "must lie inside the data folder"),
        ("{format: m2, files: [{path: a, shards: 3}]}", "shards must be"),
        ("{format: m2, files: [{path: a, shards: [0, 999999999]}]}", "at most 10,000 files"),
        ("{format: text, files: [{path: 'a##', shards: [0, 1], checksums: mine}]}", "one of gecflow's own lists"),
        ("{format: text, files: [{path: 'a##', shards: [0, 1], checksums: wikipedia2018}]}", "lack a00"),
        ("{format: m2, files: [a], columns: [a, b]}", "columns belongs to tables"),
        ("{format: m2, files: [a], merge_repeats: true}", "merge_repeats belongs to"),
        ("{format: pairs, files: [a], reextract: false}", "keeps no edits of its own"),
        ("{format: essays, files: [a, b, c]}", "a file of texts and one of corrections"),
        ("{format: parallel, files: [a]}", "at least one reference file"),
        ("{format: c4_200m_edits, files: [a]}", "as many target sentence shards"),
        ("\n\tformat: m2", "c.yaml:2: not valid YAML"),
    ],
)
def test_a_faulty_entry_is_named(tmp_path, entry, message):
    (tmp_path / "c.yaml").write_text(f"own: {entry}")
    with pytest.raises(GecflowError, match=message):
        load_catalogue(tmp_path / "c.yaml")


def test_only_conll_is_reextracted_also_in_a_catalogue_without_the_key():
    m2 = {name: corpus for name, corpus in CATALOGUE.items() if corpus.has_own_edits and corpus.language == "en"}
    without_key = {name: Corpus(**corpus.model_dump(exclude={"reextract"})) for name, corpus in m2.items()}
    for catalogue in (m2, without_key):
        reextracted = [name for name, corpus in catalogue.items() if corpus.needs_reextraction]
        assert reextracted == ["conll13", "conll14", "conll14-bryant-ng", "conll14-10"]
    assert not Corpus(format="m2_annotators", files=["a.m2", "b.m2"]).needs_reextraction
    assert Corpus(format="m2", files=["own.m2"], reextract=True).needs_reextraction
    assert not Corpus(format="m2", files=m2["conll14"].files, reextract=False).needs_reextraction


def test_a_key_counts_for_signatures_only_where_it_is_set():
    plain = {"format": "tsv", "tokenized": True, "annotators": None}
    assert Corpus(format="tsv", files=["a"], terms="MIT", shareable=True).reading_options() == plain
    keys = {"columns": ["a", 2], "merge_repeats": True}
    assert Corpus(format="tsv", files=["a"], **keys).reading_options() == plain | keys


def test_only_open_corpora_may_be_shared():
    closed = {"wi-locness-train", "wi-locness-dev", "bea19-test", "fce-train", "fce-dev", "fce-test", "nucle", "lang8"}
    closed |= {"c4-200m", "c4-200m-edits"}
    assert {name for name, corpus in CATALOGUE.items() if corpus.is_restricted} == closed
    assert {name for name, corpus in CATALOGUE.items() if not corpus.may_be_shared} == closed


@pytest.mark.parametrize("file", ["own.m2", {"path": "own.m2", "url": "http://127.0.0.1/own.m2"}])
def test_a_users_own_corpus_is_shared_only_if_its_entry_allows_it(file):
    own = Corpus(format="m2", files=[file], terms="Our school's")
    assert not own.may_be_shared and not own.is_restricted
    assert Corpus(format="m2", files=[file], shareable=True).may_be_shared
