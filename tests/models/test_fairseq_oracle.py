"""Small models that fairseq-train has trained, decoded by us and by fairseq-generate."""

import json
import shutil
from importlib.resources import files

import numpy as np
import pytest

from gecflow.corpora.pair_files import iter_pairs
from gecflow.decoding.beam import Beam
from gecflow.decoding.decoder import Decoder
from gecflow.decoding.setting import Setting
from gecflow.files import read_lines
from gecflow.models.fairseq import training
from gecflow.models.fairseq.checkpoint import flags_of, read_state
from gecflow.models.fairseq.preprocessing import binarise, segment_pairs
from gecflow.models.model import load_model
from gecflow.text.pair import Pair, write_pairs
from tests.fairseq_models import generate, in_2019_layout, save_2019

pytestmark = pytest.mark.slow

DEMO = files("gecflow.corpora") / "demo"
SIDES = ("encoder", "decoder")
SIZES = {"layers": 2, "embed-dim": 48, "ffn-embed-dim": 96, "attention-heads": 4}
OPTIONS = {f"{side}-{name}": size for side in SIDES for name, size in SIZES.items()}
OPTIONS |= {"max-update": 500, "max-tokens": 700, "lr": 0.003, "dropout": 0, "save-interval": 1000, "num-workers": 0}
VARIANTS = {
    "post-norm": {"share-all-embeddings": True},
    "pre-norm": {f"{side}-{name}": True for side in SIDES for name in ("normalize-before", "learned-pos")}
    | {"activation-fn": "gelu", "layernorm-embedding": True, "no-scale-embedding": True, "decoder-layers": 1},
}


@pytest.fixture(scope="module", params=VARIANTS)
def trained(request, tmp_path_factory, fairseq_environment):
    folder = tmp_path_factory.mktemp("fairseq") / "with spaces"
    copies = [Pair(line, line) for line in read_lines(DEMO / "text.txt")]
    write_pairs(folder / "pairs.tsv", [*iter_pairs(DEMO / "train.tsv"), *copies])
    segment_pairs(folder / "pairs.tsv", folder / "bpe", merges=300)
    binarise(folder / "bpe", folder / "binary", joined=request.param == "post-norm")
    training.train_with_fairseq(folder / "binary", folder / "model", OPTIONS | VARIANTS[request.param])
    return folder / "model"


def sentences_for(model):
    """Seen and unseen. Those with an unknown subword are left out: we show the model a stand-in, and fairseq <unk>."""
    unseen = [*read_lines(DEMO / "dev.src"), *read_lines(DEMO / "test.src")]
    sentences = dict.fromkeys([*unseen, *(pair.source for pair in iter_pairs(DEMO / "train.tsv"))])
    return [sentence for sentence in sentences if model.vocabulary.spell(sentence) == sentence][:200]


def decode(model, sentences, setting, limit):
    decoder = Decoder(model, length_ratio=0, length_slack=limit, show_progress=False)
    return [[(one.text, one.score) for one in lists[0]] for lists in decoder.decode(sentences, [setting])]


def share_equal(ours, theirs):
    return np.mean([dict(a) == pytest.approx(dict(b), abs=1e-3) for a, b in zip(ours, theirs, strict=True)])


def test_beam_search_equals_fairseq_generate(trained, tmp_path):
    model = load_model(trained)
    sentences = sentences_for(model)
    theirs, _ = generate(trained, sentences, tmp_path, "--beam=5", "--max-len-b=60")
    assert len({found[0][0] for found in theirs}) > 150, "the outputs must depend on the input"
    assert share_equal(decode(model, sentences, Setting(stop="fairseq"), 60), theirs) >= 0.99


def test_global_search_equals_fairseqs_but_for_the_two_documented_differences(trained, tmp_path, monkeypatch):
    model, limit = load_model(trained), 5  # before any group ends, where fairseq would reassign its place
    sentences = [
        sentence for sentence in sentences_for(model) if len(model.vocabulary.encode_target(sentence)) > 2 * limit
    ]
    flags = ["--beam=4", "--nbest=4", "--diverse-beam-groups=4", "--diverse-beam-strength=0.7", f"--max-len-b={limit}"]
    theirs = [found[::-1] for found in generate(trained, sentences, tmp_path, *flags)[0]]  # so a repeat keeps its best
    advance = Beam.advance

    def also_using_the_runner_up(beam, offered):
        used = np.full((len(beam.finished), 2), -1)
        used[beam.sentences] = np.take_along_axis(offered.tokens, np.argsort(-offered.scores)[:, :2], 1)
        advance(beam, offered)
        return used

    monkeypatch.setattr(Beam, "advance", also_using_the_runner_up)
    assert len(sentences) > 30
    assert share_equal(decode(model, sentences, Setting(search="global", beam=4, nbest=4), limit), theirs) >= 0.99


def test_the_2019_layout_gives_the_same_results(trained, tmp_path):
    old, state = shutil.copytree(trained, tmp_path / "old"), read_state(trained / "model.pt")
    save_2019(old / "model.pt", in_2019_layout(state["model"]), **flags_of(state))
    model = load_model(trained)
    sentences = sentences_for(model)[:30]
    assert share_equal(decode(load_model(old), sentences, Setting(), 60), decode(model, sentences, Setting(), 60)) == 1


@pytest.mark.parametrize("trained", ["post-norm"], indirect=True)
def test_training_continues_a_model_and_resumes_after_an_interruption(trained, tmp_path, monkeypatch, capsys):
    options = OPTIONS | VARIANTS["post-norm"] | {"max-update": 40, "save-interval-updates": 10, "log-interval": 1}
    data, real = trained.parent / "binary", training.run_fairseq

    def cut_off(command, arguments):
        yield from real(command, [*arguments, "--max-update=20"])
        raise KeyboardInterrupt

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(training, "run_fairseq", cut_off)
        training.train_with_fairseq(data, tmp_path / "model", options, base=trained)
    capsys.readouterr()
    training.train_with_fairseq(data, tmp_path / "model", options, base=trained)
    assert "@ 20 updates)" in capsys.readouterr().err
    before, after = (json.loads((folder / "manifest.json").read_text()) for folder in (trained, tmp_path / "model"))
    assert after["loss_steps"] == list(range(1, 41))
    assert after["loss"][0] < before["loss"][0] / 2
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
