"""Models' folders as people really have them, and a family that a user adds."""

import json
import re
import shutil
import subprocess
import sys
import weakref

import grimp
import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModelForSeq2SeqLM

from gecflow import Decoder, GecflowError, Pair, Setting, build_datastore, load_model, load_plugin
from gecflow.models.loading.checkpoint import Checkpoint
from gecflow.models.recipe import Lora, Recipe
from gecflow.models.training.loop import train
from gecflow.text.pair import write_pairs
from tests.models.test_model import assert_equals_transformers
from tests.tiny import WORDS, save_tiny

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 1\n".encode()
PLUGIN = """
from gecflow.models.families.llama import Llama
from gecflow.models.family import FAMILIES


@FAMILIES.register("my-llama")
class MyLlama(Llama):
    def has_biases(self):
        return True
"""


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    save_tiny(folder, "t5")
    return folder


@pytest.fixture
def folder(sound, tmp_path):
    write_pairs(tmp_path / "pairs.tsv", [Pair("a b", "a c")])
    return shutil.copytree(sound, tmp_path / "model")


def train_on(folder, **recipe):
    train(folder, folder.parent / "pairs.tsv", folder.parent / "out", Recipe(steps=1, **recipe))
    return folder.parent / "out"


def with_config(**changes):
    return lambda content: json.dumps(json.loads(content) | changes).encode()


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("config.json", lambda content: content[:50], r"config\.json: damaged or cut short"),
        ("config.json", lambda _: b"[]", "expected a JSON object"),
        ("config.json", lambda _: b'{"model_type": "t5"}', r"config\.json lacks 'vocab_size'"),
        ("config.json", with_config(vocab_size=17), "17.*15|15.*17"),
        ("config.json", with_config(vocab_size=13), "the tokenizer has 15 tokens, but the model's vocabulary only 13"),
        ("config.json", with_config(d_ff=8), r"is \[24, 16\] in the weights, but \[8, 16\] by the config"),
        ("config.json", with_config(num_layers=3), r"the checkpoint lacks 'encoder\.block\.2"),
        ("tokenizer.json", lambda content: content[:50], r"tokenizer\.json: the tokenizer is damaged or cut short"),
        ("tokenizer.json", lambda _: POINTER, r"tokenizer\.json: is a Git LFS pointer.*git lfs pull"),
        ("model.safetensors", lambda _: POINTER, r"model\.safetensors: is a Git LFS pointer.*git lfs pull"),
        ("model.safetensors", lambda _: b"", "cannot read the"),
    ],
)
@pytest.mark.parametrize("use", [load_model, train_on])
def test_a_damaged_file_is_named_in_one_line(folder, name, spoil, message, use):
    (folder / name).write_bytes(spoil((folder / name).read_bytes()))
    with pytest.raises(GecflowError, match=message) as raised:
        use(folder)
    assert "\n" not in str(raised.value)


def test_only_the_weights_that_transformers_would_read_are_read(folder, sound):
    weights = load_file(folder / "model.safetensors")
    zeros = {name: torch.zeros_like(tensor) for name, tensor in weights.items()}
    save_file(zeros, folder / "model_old.safetensors")
    torch.save(zeros, folder / "pytorch_model.bin")
    assert load_model(folder).fingerprint == load_model(sound).fingerprint
    (folder / "model.safetensors").unlink()
    torch.save(weights, folder / "pytorch_model.bin")
    assert_equals_transformers(load_model(folder), AutoModelForSeq2SeqLM.from_pretrained(sound), ["a b"], ["c"])


@pytest.mark.parametrize("value", [torch.nan, -torch.inf, 3e38])
def test_numbers_that_are_not_finite_give_no_output_no_store_and_no_training(folder, tmp_path, value):
    weights = load_file(folder / "model.safetensors")
    weights["encoder.block.0.layer.1.DenseReluDense.wo.weight"][0] = value  # the last is finite, but overflows
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    uses = [
        lambda: list(Decoder(load_model(folder)).decode(["a b"], [Setting()])),
        lambda: build_datastore(load_model(folder), [Pair("a b", "a")], tmp_path / "store"),
        lambda: train_on(folder),
    ]
    for use in uses:
        with pytest.raises(GecflowError, match="numbers are not finite"):
            use()
    assert not (tmp_path / "store").exists()


def test_the_tokenizers_fingerprint_follows_its_subwords_and_not_its_layout(folder, tmp_path):
    before, file = load_model(folder).tokenizer_fingerprint, folder / "tokenizer.json"
    tokenizer = json.loads(file.read_text())
    file.write_text(json.dumps(tokenizer, sort_keys=True, indent=7), encoding="utf-8-sig", newline="\r\n")
    assert load_model(folder).tokenizer_fingerprint == before
    save_tiny(tmp_path / "other", "t5", words=WORDS[::-1])
    assert load_model(tmp_path / "other").fingerprint == load_model(folder).fingerprint
    assert load_model(tmp_path / "other").tokenizer_fingerprint != before


@pytest.mark.parametrize(("first", "opening"), [(2, [0]), (2, []), (0, [])])
def test_a_bart_starts_as_it_was_trained_to(tmp_path, first, opening):
    network, target = save_tiny(tmp_path), [*opening, 4, 5, 6, 7, 2]
    network.config.decoder_start_token_id = first
    sources = torch.tensor([[0, 4, 5, 9, 7, 2], [0, 3, 3, 3, 3, 2]])
    for parameter in network.parameters():
        parameter.data *= 0.2 if parameter.ndim == 2 else 1  # which learns in fewer steps
    optimizer = torch.optim.Adam(network.parameters(), 1e-2)
    for _ in range(50):
        optimizer.zero_grad()
        network(sources, labels=torch.tensor([target] * 2)).loss.backward()
        optimizer.step()
    network.save_pretrained(tmp_path)
    model = load_model(tmp_path)
    assert model.vocabulary.start == [first, *opening]
    assert next(Decoder(model).decode(["a b f d"], [Setting()]))[0][0].text == "a b c d"


def test_a_t5s_dense_act_fn_overrides_its_feed_forward_proj(folder):
    config = folder / "config.json"
    config.write_bytes(with_config(dense_act_fn="silu")(config.read_bytes()))
    assert_equals_transformers(load_model(folder), AutoModelForSeq2SeqLM.from_pretrained(folder), ["a b"], ["c"])


@pytest.mark.parametrize("family", ["bart", "t5"])
@pytest.mark.parametrize("setting", ["eos_token_id", "forced_bos_token_id"])
def test_further_end_tokens_and_a_forced_first_token_are_followed_and_outlast_training(tmp_path, family, setting):
    folder, sources = tmp_path / "model", [f"{word} b c" for word in WORDS]
    save_tiny(folder, family)
    write_pairs(tmp_path / "pairs.tsv", [Pair("a b", "a c")])

    def greedy_outputs(model):
        decoder = Decoder(model, length_ratio=0, length_slack=8)
        return [list(found[0][0].tokens[:-1]) for found in decoder.decode(sources, [Setting(beam=1)])]

    plain = load_model(folder).vocabulary
    before = greedy_outputs(load_model(folder))
    token = next(token for tokens in before for token in tokens[1:] if token > 3)  # a word that it writes
    settings = {"forced_bos_token_id": plain.start[1] if family == "bart" else None, "forced_eos_token_id": None}
    settings[setting] = [plain.end, token] if setting == "eos_token_id" else token
    file = folder / "generation_config.json"
    file.write_bytes(with_config(**settings)(file.read_bytes()))
    model, reference = load_model(folder), AutoModelForSeq2SeqLM.from_pretrained(folder)
    forced = int(settings["forced_bos_token_id"] is not None)
    options = {"min_new_tokens": forced + 1, "max_new_tokens": forced + 8, "suppress_tokens": [plain.pad]}
    written = [reference.generate(torch.tensor([plain.encode_source(one)]), **options)[0].tolist() for one in sources]
    ends = settings.get("eos_token_id", [plain.end])
    assert greedy_outputs(model) == [[one for one in row[1 + forced :] if one not in ends] for row in written] != before
    trained = load_model(train_on(folder)).vocabulary
    assert (trained.start, trained.ends) == (model.vocabulary.start, ends)


@pytest.mark.parametrize("family", ["bart", "t5"])
def test_loading_frees_each_stored_matrix_once_it_is_converted(tmp_path, monkeypatch, family):
    save_tiny(tmp_path, family)
    read, stack, matrices, alive = Checkpoint.stored_weights, torch.cat, weakref.WeakValueDictionary(), []

    def read_and_watch(checkpoint):
        weights = read(checkpoint)
        matrices.update({name: tensor for name, tensor in weights.items() if re.search(r"\.\d\.", name)})
        return weights

    monkeypatch.setattr(Checkpoint, "stored_weights", read_and_watch)
    monkeypatch.setattr(torch, "cat", lambda *arguments: alive.append(len(matrices)) or stack(*arguments))
    load_model(tmp_path)
    assert alive[0] >= 18 and min(filter(None, alive)) <= 4


def test_a_plugin_adds_a_family(folder, tmp_path):
    reference = save_tiny(folder, "qwen2")  # a Llama with biases on some of its matrices
    config = folder / "config.json"
    config.write_bytes(with_config(model_type="my-llama")(config.read_bytes()))
    with pytest.raises(GecflowError, match=r"'my-llama' is not supported; use a decoder-only .* one of bart, mt5, t5,"):
        load_model(folder)
    (plugin := tmp_path / "mine.py").write_text(PLUGIN)
    load_plugin(plugin)
    adapter = train_on(folder, learning_rate=1e-12, lora=Lora())
    for model in (folder, adapter):
        assert_equals_transformers(load_model(model), reference, ["a b"], ["c d"])
    plugin.write_text(PLUGIN.replace("True", "1 / 0"))
    load_plugin(plugin)
    with pytest.raises(GecflowError, match=r"mine\.py:9: ZeroDivisionError"):
        load_model(folder)


def test_planning_with_models_loads_no_torch(sound):
    program = (
        "import sys;"
        "from gecflow.models.loading.hub import *;"
        f"fetch_model({str(sound)!r}); cached_folder('some/name');"
        "print({'torch', 'transformers'} & set(sys.modules))"
    )
    variables = {"PYTHONPATH": ":".join(sys.path)}
    assert subprocess.run([sys.executable, "-c", program], env=variables, capture_output=True).stdout == b"set()\n"


def modules_reached_from(name):
    """By every import in the source, also those inside functions, as a job's stamp follows them."""
    graph = grimp.build_graph("gecflow", exclude_type_checking_imports=True, cache_dir=None)
    starts = [f"gecflow.models.{name}", *graph.find_children("gecflow.models.families")]
    return {module.removeprefix("gecflow.models.") for start in starts for module in graph.find_upstream_modules(start)}


def test_decoding_and_training_do_not_import_each_others_code():
    decoding, training = modules_reached_from("model"), modules_reached_from("training.loop")
    assert "loading.checkpoint" in decoding & training
    assert not {module for module in decoding if "training" in module or module.endswith(("recipe", "frozen"))}
    assert not training & {"model", "network.base", "network.layers", "network.attention", "int8.conversion"}
