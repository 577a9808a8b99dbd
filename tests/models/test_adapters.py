import json
import shutil

import pytest
import torch
from peft import IA3Config, LoraConfig, PeftModel, get_peft_model
from safetensors.torch import load_file

from gecflow import GecflowError, Pair, load_model
from gecflow.corpora.pair_files import write_pairs
from gecflow.models.loading.checkpoint import Checkpoint
from gecflow.models.recipe import Lora, Recipe, Scratch
from gecflow.models.training import loop as training
from gecflow.models.training.batches import make_batch
from gecflow.models.training.loop import train
from gecflow.models.training.trainable import Trainable
from tests.models.test_model import assert_equals_transformers
from tests.tiny import save_tiny

RECIPE = Recipe(steps=4, learning_rate=2e-2, lora=Lora(rank=2, alpha=6, dropout=0.1))
TEXTS = ["a b c", "d"], ["a b", "e f g"]


@pytest.fixture
def pairs(tmp_path):
    write_pairs(tmp_path / "pairs.tsv", list(map(Pair, *TEXTS)))
    return tmp_path / "pairs.tsv"


def losses(folder):
    return json.loads((folder / "manifest.json").read_text())["loss"]


def save_foreign(folder, family="llama", **options):
    """An adapter as peft itself saves it, with its base beside it."""
    base = save_tiny(folder / "base", family)
    base.name_or_path = str(folder / "base")
    adapted = get_peft_model(base, LoraConfig(**{"r": 3, "target_modules": ["q_proj", "v_proj"]} | options))
    for parameter in adapted.parameters():
        if parameter.requires_grad:
            parameter.data += 0.2 * torch.randn_like(parameter)
    adapted.save_pretrained(folder / "foreign", save_embedding_layers=False)
    return adapted.eval()


@pytest.mark.parametrize(("family", "matrices"), [("gated-t5", 2 * (7 + 11)), ("bart", 2 * (6 + 10)), ("qwen2", 2 * 7)])
def test_only_the_adapter_is_stored_and_it_loads_as_in_peft(tmp_path, pairs, family, matrices):
    base = save_tiny(tmp_path / "base", family)
    train(tmp_path / "base", pairs, tmp_path / "out", RECIPE)
    assert losses(tmp_path / "out")[-1] < losses(tmp_path / "out")[0]
    assert [path.name for path in (tmp_path / "out").glob("*.safetensors")] == ["adapter_model.safetensors"]
    assert len(load_file(tmp_path / "out/adapter_model.safetensors")) == 2 * matrices
    assert_equals_transformers(load_model(tmp_path / "out"), PeftModel.from_pretrained(base, tmp_path / "out"), *TEXTS)


@pytest.mark.parametrize("family", ["t5", "gated-t5", "bart", "qwen2"])
@pytest.mark.parametrize("recomputes", [False, True])
def test_a_base_in_int8_gives_nearly_float32s_gradient(tmp_path, pairs, family, recomputes):
    save_tiny(tmp_path / "base", family)
    checkpoint, gradients = Checkpoint(tmp_path / "base"), []
    batch = make_batch(list(map(Pair, *TEXTS)), checkpoint.vocabulary(), 20, torch.device("cpu"))
    for in_int8 in (False, True):
        recipe = Recipe(steps=4, learning_rate=2e-2, lora=Lora(int8_base=in_int8), gradient_checkpointing=recomputes)
        torch.manual_seed(0)
        model = Trainable(checkpoint, recipe).train()
        model.loss(batch).backward()
        gradients.append(torch.cat([one.grad.flatten() for one in model.parameters() if one.requires_grad]))
    exact, rounded = gradients
    assert not rounded.equal(exact) and torch.cosine_similarity(rounded, exact, 0) > 0.95
    assert (rounded.norm() / exact.norm()).item() == pytest.approx(1, rel=0.1)

    train(tmp_path / "base", pairs, tmp_path / "out", recipe)
    assert losses(tmp_path / "out")[-1] < losses(tmp_path / "out")[0]
    adapted = PeftModel.from_pretrained(save_tiny(tmp_path / "again", family), tmp_path / "out")
    assert_equals_transformers(load_model(tmp_path / "out"), adapted, *TEXTS)


@pytest.mark.parametrize(
    "options", [{"use_dora": True}, {"use_rslora": True, "rank_pattern": {"v_proj": 1}, "modules_to_save": ["lm_head"]}]
)
def test_an_adapter_that_peft_saved_loads(tmp_path, options):
    adapted = save_foreign(tmp_path, **options)
    assert_equals_transformers(load_model(tmp_path / "foreign"), adapted, *TEXTS)


def test_training_goes_on_from_an_adapter_with_or_without_merging_it(tmp_path, pairs):
    adapted = save_foreign(tmp_path)
    for name, lora in (("adapter", Lora()), ("whole", None)):
        train(tmp_path / "foreign", pairs, tmp_path / name, Recipe(steps=1, learning_rate=1e-12, lora=lora))
        assert (tmp_path / name / "model.safetensors").exists() == (lora is None)
        assert_equals_transformers(load_model(tmp_path / name), adapted, *TEXTS)
    for lora, message in ((Lora(rank=8), "whose rank is 3"), (Lora(targets=["q_proj"]), "other targets")):
        with pytest.raises(GecflowError, match=message):
            train(tmp_path / "foreign", pairs, tmp_path / "other", Recipe(steps=1, lora=lora))


def test_progress_holds_only_what_is_trained_and_resumes_to_the_same_adapter(tmp_path, pairs, monkeypatch):
    save_tiny(tmp_path / "base", "llama")
    recipe = RECIPE.model_copy(update={"copy_head": True})
    train(tmp_path / "base", pairs, tmp_path / "whole", recipe)
    step, steps = training._Run._step, []

    def stop_at_the_third(run, batches):
        steps.append(batches)
        if len(steps) == 3:
            raise KeyboardInterrupt
        step(run, batches)

    monkeypatch.setattr(training._Run, "_step", stop_at_the_third)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "base", pairs, tmp_path / "resumed", recipe, save_every_seconds=0)
    saved = torch.load(tmp_path / ".resume.resumed.pt")["model"]
    assert all(".lora_" in name or name.startswith("copy_head.") for name in saved)
    train(tmp_path / "base", pairs, tmp_path / "resumed", recipe)
    assert len(steps) == 3 + 2
    for name in ("adapter_model.safetensors", "adapter_config.json", "copy_head.safetensors"):
        assert (tmp_path / "whole" / name).read_bytes() == (tmp_path / "resumed" / name).read_bytes()


def test_an_adapter_moves_with_its_base_and_refuses_another(tmp_path, pairs):
    save_tiny(tmp_path / "study/base")
    train(tmp_path / "study/base", pairs, tmp_path / "study/out", RECIPE)
    fingerprint = load_model(tmp_path / "study/out").fingerprint
    moved = shutil.move(tmp_path / "study", tmp_path / "moved")
    assert load_model(moved / "out").fingerprint == fingerprint != load_model(moved / "base").fingerprint
    config = moved / "out/adapter_config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"lora_alpha": 1}))
    assert load_model(moved / "out").fingerprint != fingerprint
    save_tiny(moved / "base", seed=1)
    with pytest.raises(GecflowError, match="has other weights than it was trained on"):
        load_model(moved / "out")
    shutil.rmtree(moved / "base")
    with pytest.raises(GecflowError, match="is an adapter, and needs its base"):
        load_model(moved / "out")


def test_unusable_adapters_are_refused_by_name(tmp_path, pairs):
    save_foreign(tmp_path)
    with pytest.raises(GecflowError, match="has no matrix 'q' to adapt, only down_proj, gate_proj"):
        train(tmp_path / "base", pairs, tmp_path / "out", Recipe(steps=1, lora=Lora(targets=["q"])))
    with pytest.raises(GecflowError, match="would delete"):
        train(tmp_path / "base", pairs, tmp_path / "base", RECIPE)
    with pytest.raises(GecflowError, match="needs a trained base"):
        train(Scratch(), pairs, tmp_path / "out", RECIPE)
    for other in ({"num_hidden_layers": 1}, {"num_hidden_layers": 3}, {"num_key_value_heads": 1}):
        base = save_tiny(tmp_path / "base", "llama", **other)
        with pytest.raises(GecflowError, match="does not fit its base"):
            load_model(tmp_path / "foreign")
    base.name_or_path = str(tmp_path / "base")
    get_peft_model(base, IA3Config()).save_pretrained(tmp_path / "ia3")
    with pytest.raises(GecflowError, match="not supported: the peft_type 'IA3'"):
        load_model(tmp_path / "ia3")
