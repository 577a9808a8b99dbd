"""Reading fairseq's files. test_fairseq_oracle.py checks the arithmetic against fairseq itself."""

import os
import shutil

import pytest
import torch

from gecflow.cli.main import main
from gecflow.errors import GecflowError
from gecflow.files import read_lines
from gecflow.models.model import load_model
from tests.fairseq_models import random_2019_weights, save_2019

SOURCE, TARGET = ["t@@", "h@@", "the", "e", "X", "q"], ["X", "the", "e", "h@@", "t@@"]


@pytest.fixture
def folder(tmp_path):
    save_2019(tmp_path / "checkpoint_best.pt", weights(), source_lang="en", target_lang="cor")
    (tmp_path / "bpecodes").write_text("#version: 0.2\nt h\nth e</w>\n")
    for language, subwords in (("en", SOURCE), ("cor", TARGET)):
        (tmp_path / f"dict.{language}.txt").write_text("".join(f"{subword} 9\n" for subword in subwords))
    return tmp_path


def weights():
    return random_2019_weights(len(SOURCE) + 4, len(TARGET) + 4)


@pytest.mark.parametrize(
    "saved", [lambda text: text, lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n") + b"\r\n"]
)
def test_each_side_has_its_own_dictionary(folder, saved):
    for path in (folder / "bpecodes", *folder.glob("dict.*")):
        path.write_bytes(saved(path.read_bytes()))
    vocabulary = load_model(folder).vocabulary
    assert vocabulary.encode_source("the he") == [6, 5, 7, 2]
    assert vocabulary.encode_target("the he") == [5, 7, 6, 2]
    assert vocabulary.decode([5, 7, 6, 2]) == "the he"
    assert vocabulary.spell("the q e@@") == "the X X"  # only the source knows q


def test_pretlarges_own_dictionaries_and_codes_spell_a_test_set(mirror, tmp_path, capsys):
    folder = shutil.copytree(mirror / "gec-pseudodata", tmp_path / "model", copy_function=shutil.copyfile)
    folder.chmod(0o755)
    rows = [len(read_lines(folder / f"dict.{side}_bpe8000.txt")) + 4 for side in ("src", "trg")]
    for name in ("pretrain.pt", "finetune.pt"):
        save_2019(folder / name, random_2019_weights(*rows), source_lang="src_bpe8000", target_lang="trg_bpe8000")
    with pytest.raises(GecflowError, match=r"finetune\.pt and pretrain\.pt could both be the checkpoint"):
        load_model(folder)
    vocabulary = load_model(folder / "finetune.pt").vocabulary
    sentences = [" ".join(line.split()) for line in read_lines(mirror / "jfleg/dev.src")]
    assert sum(vocabulary.decode(vocabulary.encode_target(one)) == one for one in sentences) > 0.99 * len(sentences)
    (tmp_path / "text").write_text("He go.\n")
    assert main(["correct", str(tmp_path / "text"), "--model", str(folder / "finetune.pt")]) == 0
    assert capsys.readouterr().out.count("\n") == 1


@pytest.mark.parametrize(
    ("flags", "extra", "cause"),
    [
        ({"arch": "lstm"}, {}, "--arch lstm"),
        ({"task": "translation_lev"}, {}, "--task translation_lev"),
        ({"adaptive_softmax_cutoff": "10,20"}, {}, "--adaptive-softmax-cutoff"),
        ({"activation_fn": "tanh"}, {}, "--activation-fn tanh"),
        ({"bpe": "sentencepiece"}, {}, "--bpe sentencepiece"),
        ({"encoder_attention_heads": 4}, {}, "--encoder-attention-heads differing from --decoder-attention-heads"),
        ({}, {"decoder.copy_alpha_linear.weight": torch.zeros(1)}, "the weight decoder.copy_alpha_linear.weight"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(folder, flags, extra, cause):
    save_2019(folder / "checkpoint_best.pt", weights() | extra, source_lang="en", target_lang="cor", **flags)
    with pytest.raises(GecflowError, match=f"not supported: {cause}"):
        load_model(folder)


def test_pickled_code_is_never_run(folder):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(folder / "ran"),)

    save_2019(folder / "checkpoint_best.pt", weights(), extra=MakesAFolder())
    with pytest.raises(GecflowError, match=r"its pickle names \w+\.mkdir"):
        load_model(folder)
    assert not (folder / "ran").exists()


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("checkpoint_best.pt", lambda content: content[:-99], "not a whole PyTorch checkpoint"),
        ("checkpoint_best.pt", lambda content: content[:99], "not a whole PyTorch checkpoint"),
        ("checkpoint_best.pt", lambda _: b"<html>Access denied</html>", "not a whole PyTorch checkpoint"),
        ("dict.cor.txt", lambda content: content + b"more 1\n", "has 6 subwords, but the checkpoint has 5"),
        ("dict.en.txt", lambda content: b"the\n" + content, r"dict\.en\.txt:1: expected a subword"),
        ("bpecodes", lambda _: b"t h 512\n", "bpecodes:1: expected two subwords"),
        ("bpecodes", None, "found no BPE codes; expected one of bpecodes"),
        ("dict.en.txt", None, r"found no source dictionary; expected one of dict\.en\.txt"),
    ],
)
def test_a_damaged_or_missing_file_is_named(folder, name, spoil, message):
    content = (folder / name).read_bytes()
    (folder / name).unlink()
    if spoil:
        (folder / name).write_bytes(spoil(content))
    with pytest.raises(GecflowError, match=message):
        load_model(folder)
