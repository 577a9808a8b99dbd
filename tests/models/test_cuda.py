"""Each family's CUDA paths, against the CPU's results."""

import json

import pytest
import torch

from gecflow import Datastore, Decoder, Pair, Setting, build_datastore, load_model
from gecflow.datastore.index_options import Pruning
from gecflow.datastore.pruning import prune_datastore
from gecflow.datastore.shard import compute_keys
from gecflow.decoding.methods import combiners
from gecflow.models.recipe import Lora, Recipe
from gecflow.models.training.gate import measure_gate
from gecflow.models.training.loop import train
from gecflow.text.pair import write_pairs
from tests.tiny import save_tiny

pytestmark = pytest.mark.usefixtures("cuda")

PROMPT = "k l {source} j"
PAIRS = [Pair("a b c d", "a c c d"), Pair("e f", "e f g"), Pair("h a b i i c", "h a b i c"), Pair("d d e", "d e")]
GRID = [Setting(beam=1), Setting(), Setting(search="global"), Setting(search="local"), Setting(keep_bias=2)]
ADAPTER = Lora(rank=8)
TRAININGS = [("bart", None), ("t5", None), ("llama", ADAPTER), ("qwen2", None), ("gated-t5", ADAPTER)]


def decoded(model):
    found = Decoder(model).decode([pair.source for pair in PAIRS], GRID)
    return [hypotheses[0] for per_setting in found for hypotheses in per_setting]


def keys(model):
    sources = [model.vocabulary.encode_source(pair.source) for pair in PAIRS]
    targets = [model.vocabulary.encode_target(pair.target) for pair in PAIRS]
    return torch.cat([torch.tensor(rows).float() for rows in compute_keys(model, sources, targets)])


@pytest.mark.parametrize("family", ["bart", "t5", "gated-t5", "mistral"])
def test_decoding_and_keys_equal_the_cpus(tmp_path, family):
    save_tiny(tmp_path, family, copy_head=True)
    cpu, gpu = (load_model(tmp_path, prompt=PROMPT, device=device) for device in ("cpu", "cuda"))
    for ours, expected in zip(decoded(gpu), decoded(cpu), strict=True):
        assert (ours.tokens, ours.score) == (expected.tokens, pytest.approx(expected.score, abs=1e-3))
    assert torch.allclose(keys(gpu), keys(cpu), atol=1e-2)
    gates = [measure_gate(tmp_path, PAIRS, device=device, prompt=PROMPT) for device in ("cpu", "cuda")]
    assert gates[1] == pytest.approx(gates[0], abs=1e-3)


def test_a_decoder_only_step_never_waits_for_the_card(tmp_path, stand_in):
    save_tiny(tmp_path, "mistral", copy_head=True, sliding_window=3)
    model = load_model(tmp_path, prompt=PROMPT, device="cuda")
    encoded = model.network.encode([model.vocabulary.encode_source(pair.source) for pair in PAIRS])
    cache, rows, before = model.network.new_cache(4), torch.arange(4, device="cuda"), stand_in.waits
    final, _ = model.network.step(encoded, cache, rows, rows, torch.zeros_like(rows), rows[:, None])
    model.network.predict(encoded, rows, final)
    assert stand_in.waits == before


def trained(folder, name, device, lora, **options):
    """The loss at each step."""
    recipe = Recipe(batch_size=2, learning_rate=1e-2, copy_head=True, lora=lora, **options)
    write_pairs(folder / "pairs.tsv", PAIRS)
    train(folder / "base", folder / "pairs.tsv", folder / name, recipe, prompt=PROMPT, device=device)
    return json.loads((folder / name / "manifest.json").read_text())["loss"]


@pytest.mark.parametrize(("family", "lora"), TRAININGS)
def test_training_follows_the_cpus(tmp_path, family, lora):
    save_tiny(tmp_path / "base", family)
    expected = trained(tmp_path, "cpu", "cpu", lora, steps=2, gradient_accumulation=2)
    assert trained(tmp_path, "gpu", "cuda", lora, steps=2, gradient_accumulation=2) == pytest.approx(expected, abs=1e-2)
    mixed = trained(tmp_path, "mixed", "cuda", lora, steps=1, gradient_accumulation=2, mixed_precision=True)
    assert mixed[0] == pytest.approx(expected[0], rel=0.05) and mixed[0] != expected[0]


@pytest.mark.slow
@pytest.mark.parametrize(("family", "lora"), TRAININGS[:3])
def test_mixed_precision_learns_and_its_model_decodes_in_half_precision(tmp_path, family, lora):
    save_tiny(tmp_path / "base", family)
    losses = trained(tmp_path, "mixed", "cuda", lora, steps=80, gradient_accumulation=2, mixed_precision=True)
    assert losses[-1] < losses[0] / 2
    expected = [found.text for found in decoded(load_model(tmp_path / "mixed"))[:: len(GRID)]]
    for precision in ["bfloat16"] if "t5" in family else ["bfloat16", "float16"]:
        model = load_model(tmp_path / "mixed", device="cuda", precision=precision)
        assert [found.text for found in decoded(model)[:: len(GRID)]] == expected


@pytest.mark.parametrize("family", ["bart", "t5", "llama"])
def test_training_repeats_exactly(tmp_path, family):
    save_tiny(tmp_path / "base", family)
    write_pairs(tmp_path / "pairs.tsv", PAIRS)
    recipe = Recipe(steps=2, dropout=0.1, freeze_embeddings=False, copy_head=True, mixed_precision=True)
    for name in ("one", "other"):
        train(tmp_path / "base", tmp_path / "pairs.tsv", tmp_path / name, recipe, prompt=PROMPT, device="cuda")
    assert (tmp_path / "one/model.safetensors").read_bytes() == (tmp_path / "other/model.safetensors").read_bytes()


def test_scoring_pruning_and_fitting_equal_the_cpus(tmp_path, monkeypatch):
    monkeypatch.setattr(combiners, "_UPDATES", 5)
    save_tiny(tmp_path / "model")
    scores, sizes = [], []
    for device in ("cpu", "cuda"):
        model = load_model(tmp_path / "model", device=device)
        build_datastore(model, PAIRS[:2], tmp_path / "whole")
        for by in ("known", "merging"):
            prune_datastore(model, tmp_path / "whole", tmp_path / by, Pruning(by=by))
        stores = {name: Datastore(tmp_path / name, model) for name in ("known", "merging")}
        grid = [
            Setting(datastore="known", adaptive=True, fit_on="p"),
            Setting(datastore="merging", rescoring=True, fit_on="p"),
        ]
        (found,) = Decoder(model, stores, datasets={"p": PAIRS[2:]}).decode(["a b"], grid)
        scores.append([*model.log_probs(PAIRS), *(own[0].score for own in found)])
        sizes.append(list(map(len, stores.values())))
    assert sizes[1] == sizes[0] and scores[1] == pytest.approx(scores[0], abs=1e-2)
