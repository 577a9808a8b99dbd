import json
import shutil
import warnings
from unittest.mock import patch

import pytest
import torch
from peft import IA3Config, LoraConfig, PeftModel, get_peft_model
from safetensors.torch import load_file
from transformers import AutoTokenizer

from gecflow import Datastore, GecflowError, Pair, load_model
from gecflow.cli.main import main
from gecflow.models.loading.checkpoint import Checkpoint
from gecflow.models.recipe import Lora, Recipe, Scratch
from gecflow.models.training import loop as training
from gecflow.models.training.batches import make_batch
from gecflow.models.training.loop import train
from gecflow.models.training.trainable import Trainable
from gecflow.study.plan.artifact_jobs import using_model
from gecflow.study.plan.plan import Plan
from gecflow.text.pair import write_pairs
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


def save_foreign(folder, family="llama", tied=False, added_token=False, **options):
    """An adapter as peft itself saves it, with its base beside it."""
    base = save_tiny(folder / "base", family, **({"tie_word_embeddings": tied} if family == "llama" else {}))
    if family == "gated-t5":  # as Flan-T5 does, it has an output layer of its own
        base.lm_head.weight = torch.nn.Parameter(torch.randn_like(base.lm_head.weight))
        base.save_pretrained(folder / "base")
    base.name_or_path = str(folder / "base")
    if added_token:
        tokenizer = AutoTokenizer.from_pretrained(folder / "base")
        tokenizer.add_tokens(["new"])
        tokenizer.save_pretrained(folder / "foreign")
        with patch.object(base.config, "tie_word_embeddings", base.config.tie_word_embeddings and family != "gated-t5"):
            base.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    targets = ["q", "v"] if "t5" in family else ["q_proj", "v_proj"]
    adapted = get_peft_model(base, LoraConfig(**{"r": 3, "target_modules": targets} | options))
    for parameter in adapted.parameters():
        if parameter.requires_grad:
            parameter.data += 0.2 * torch.randn_like(parameter)
    adapted.save_pretrained(folder / "foreign", save_embedding_layers=added_token)
    return adapted.eval()


def assert_loads_and_trains_on(folder, pairs, adapted, sources, targets):
    """The adapter gives peft's numbers, and so do the models that a negligible training makes of it."""
    with warnings.catch_warnings(action="error", category=UserWarning):
        assert_equals_transformers(load_model(folder / "foreign"), adapted, sources, targets)
    for name, lora in (("adapter", Lora()), ("whole", None)):
        train(folder / "foreign", pairs, folder / name, Recipe(steps=1, learning_rate=1e-12, lora=lora))
        assert (folder / name / "model.safetensors").exists() == (lora is None)
        assert_equals_transformers(load_model(folder / name), adapted, sources, targets)


@pytest.mark.parametrize(
    ("family", "matrices"), [("mt5", 2 * (7 + 11)), ("bart", 2 * (6 + 10)), ("qwen3", 2 * 7), ("gpt2", 2 * 4)]
)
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
    assert_loads_and_trains_on(tmp_path, pairs, save_foreign(tmp_path), *TEXTS)
    for lora, message in ((Lora(rank=8), "whose rank is 3"), (Lora(targets=["q_proj"]), "other targets")):
        with pytest.raises(GecflowError, match=message):
            train(tmp_path / "foreign", pairs, tmp_path / "other", Recipe(steps=1, lora=lora))


@pytest.mark.filterwarnings("ignore::UserWarning")  # peft's, while the test makes the adapter
@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("llama", {"target_modules": ["lm_head"]}),
        ("llama", {"target_modules": ["embed_tokens"]}),
        ("llama", {"target_modules": ["embed_tokens"], "ensure_weight_tying": True}),
        ("t5", {"target_modules": ["lm_head"]}),
        ("bart", {"target_modules": ["lm_head"]}),
        ("bart", {"target_modules": ["decoder.embed_tokens"]}),
    ],
)
def test_an_adapter_on_a_tied_matrix_changes_only_what_it_does_in_peft(tmp_path, pairs, family, options):
    assert_loads_and_trains_on(tmp_path, pairs, save_foreign(tmp_path, family, tied=True, **options), *TEXTS)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("llama", {}),
        ("llama", {"tied": True}),
        ("llama", {"modules_to_save": ["embed_tokens", "lm_head"]}),
        ("bart", {}),
        ("gated-t5", {}),
    ],
)
def test_an_adapter_brings_the_embeddings_of_an_added_token(tmp_path, pairs, family, options):
    adapted = save_foreign(tmp_path, family, added_token=True, **options)
    assert load_model(tmp_path / "foreign").vocabulary.spell("a new") == "a new"
    assert_loads_and_trains_on(tmp_path, pairs, adapted, ["a new c"], ["new b"])


@pytest.mark.parametrize("is_merged", [False, True])
def test_an_adapter_beside_a_whole_model_is_applied_once(tmp_path, is_merged):
    adapted = save_foreign(tmp_path)
    shutil.copytree(tmp_path / "base", tmp_path / "foreign", dirs_exist_ok=True)
    if is_merged:
        adapted = adapted.merge_and_unload()
        adapted.save_pretrained(tmp_path / "foreign")
    assert_equals_transformers(load_model(tmp_path / "foreign"), adapted, *TEXTS)
    shutil.rmtree(tmp_path / "base")
    shutil.move(tmp_path / "foreign", tmp_path / "base")  # the adapter now names its own folder as its base
    with pytest.raises(GecflowError, match=r"holds both model\.safetensors and an adapter"):
        load_model(tmp_path / "base")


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


def test_an_adapter_is_applied_to_the_base_that_is_given(tmp_path, pairs):
    save_foreign(tmp_path)
    named = load_model(tmp_path / "foreign").fingerprint
    moved = shutil.move(tmp_path / "base", tmp_path / "moved")
    with pytest.raises(GecflowError, match=r"needs its base.*--adapter-base"):
        load_model(tmp_path / "foreign")
    assert load_model(tmp_path / "foreign", adapter_base=moved).fingerprint == named
    with pytest.raises(GecflowError, match="is not an adapter"):
        load_model(moved, adapter_base=moved)

    other = tmp_path / "other"
    adapted = PeftModel.from_pretrained(save_tiny(other, "llama", seed=1), tmp_path / "foreign")
    model = load_model(tmp_path / "foreign", adapter_base=other)
    assert model.fingerprint != named
    assert_equals_transformers(model, adapted, *TEXTS)
    recipe = Recipe(steps=1, learning_rate=1e-12, lora=Lora())
    train(tmp_path / "foreign", pairs, tmp_path / "out", recipe, adapter_base=other)
    assert_equals_transformers(load_model(tmp_path / "out"), adapted, *TEXTS)
    options = ["--model", tmp_path / "foreign", "--adapter-base", other, "--pairs", pairs, "--out", tmp_path / "store"]
    assert main(["build", *map(str, options)]) == 0
    assert len(Datastore(tmp_path / "store", model)) == 7


def test_a_study_loads_the_base_that_is_given_and_sees_its_content(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_foreign(tmp_path)
    shutil.move("base", "moved")
    config = tmp_path / "study.yaml"
    config.write_text("""
        name: one
        sets: {test: {corpus: jfleg-test}}
        models: {theirs: {base: foreign, adapter_base: moved}}
        experiments: {models: {models: theirs, sets: test}}
    """)
    plan = Plan(config)
    assert load_model(**plan.inference_options("theirs")).weight_files[0].parent.name == "moved"
    before = using_model(plan, "theirs").given
    save_tiny(tmp_path / "moved", "llama", seed=1)
    after = using_model(Plan(config), "theirs").given
    assert [name for name in before if before[name] != after[name]] == ["the base of that adapter"]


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
