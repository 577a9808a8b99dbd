"""Each family's CUDA paths, against the CPU's results."""

import json

import pytest
import torch

from gecflow import Decoder, Pair, Setting, load_model
from gecflow.datastore.shard import compute_keys
from gecflow.models.recipe import Lora, Recipe
from gecflow.models.training.gate import measure_gate
from gecflow.models.training.loop import train
from gecflow.text.pair import write_pairs
from tests.tiny import DECODER_ONLY, save_tiny

pytestmark = [
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"),
    pytest.mark.parametrize("family", ["bart", "t5", "gated-t5", *DECODER_ONLY]),
]

PROMPT = "k l {source} j"
PAIRS = [Pair("a b c d", "a c c d"), Pair("e f", "e f g"), Pair("h a b i i c", "h a b i c"), Pair("d d e", "d e")]
GRID = [Setting(beam=1), Setting(), Setting(search="global"), Setting(search="local"), Setting(keep_bias=2)]


def decoded(model):
    found = Decoder(model).decode([pair.source for pair in PAIRS], GRID)
    return [hypotheses[0] for per_setting in found for hypotheses in per_setting]


def keys(model):
    sources = [model.vocabulary.encode_source(pair.source) for pair in PAIRS]
    targets = [model.vocabulary.encode_target(pair.target) for pair in PAIRS]
    return torch.cat([torch.tensor(rows).float() for rows in compute_keys(model, sources, targets)])


def test_decoding_and_keys_equal_the_cpus(tmp_path, family):
    save_tiny(tmp_path, family, copy_head=True)
    cpu, gpu = (load_model(tmp_path, prompt=PROMPT, device=device) for device in ("cpu", "cuda"))
    for ours, expected in zip(decoded(gpu), decoded(cpu), strict=True):
        assert (ours.tokens, ours.score) == (expected.tokens, pytest.approx(expected.score, abs=1e-3))
    assert torch.allclose(keys(gpu), keys(cpu), atol=1e-2)
    gates = [measure_gate(tmp_path, PAIRS, device=device, prompt=PROMPT) for device in ("cpu", "cuda")]
    assert gates[1] == pytest.approx(gates[0], abs=1e-3)


@pytest.mark.parametrize("lora", [None, Lora(rank=8)], ids=["whole", "adapter"])
def test_training_follows_the_cpus_and_its_model_decodes_in_half_precision(tmp_path, family, lora):
    save_tiny(tmp_path / "base", family)
    write_pairs(tmp_path / "pairs.tsv", PAIRS)
    options = {"batch_size": 2, "gradient_accumulation": 2, "learning_rate": 1e-2, "copy_head": True, "lora": lora}
    losses = {}
    for name, device, mixed in (("cpu", "cpu", False), ("gpu", "cuda", False), ("mixed", "cuda", True)):
        recipe = Recipe(steps=80, mixed_precision=mixed, **options)
        train(tmp_path / "base", tmp_path / "pairs.tsv", tmp_path / name, recipe, prompt=PROMPT, device=device)
        losses[name] = json.loads((tmp_path / name / "manifest.json").read_text())["loss"]
    assert losses["gpu"][:5] == pytest.approx(losses["cpu"][:5], abs=1e-2)
    assert losses["mixed"][0] == pytest.approx(losses["cpu"][0], rel=0.05)
    assert losses["mixed"][-1] < losses["mixed"][0] / 2
    expected = [found.text for found in decoded(load_model(tmp_path / "mixed"))[:: len(GRID)]]
    for precision in ["bfloat16"] if "t5" in family else ["bfloat16", "float16"]:
        model = load_model(tmp_path / "mixed", device="cuda", precision=precision)
        assert [found.text for found in decoded(model)[:: len(GRID)]] == expected


def test_training_repeats_exactly(tmp_path, family):
    save_tiny(tmp_path / "base", family)
    write_pairs(tmp_path / "pairs.tsv", PAIRS)
    recipe = Recipe(steps=10, dropout=0.1, freeze_embeddings=False, copy_head=True, mixed_precision=True)
    for name in ("one", "other"):
        train(tmp_path / "base", tmp_path / "pairs.tsv", tmp_path / name, recipe, prompt=PROMPT, device="cuda")
    assert (tmp_path / "one/model.safetensors").read_bytes() == (tmp_path / "other/model.safetensors").read_bytes()
