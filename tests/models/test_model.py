import json

import pytest
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from gecflow.errors import GecflowError
from gecflow.models.model import load_model
from gecflow.models.network.kernels import Linear, pack_weights, top_k
from gecflow.models.subwords.stand_ins import restore_words
from tests.tiny import dense_pass, save_tiny

SOURCES = ["She go to school every days .", "Informations is n't cheap , is it ?"]
TARGETS = ["She goes to school every day .", "No ."]


def stepwise(model, sources, inputs):
    """Logits and keys through the cache, a position at a time, with the sentences in one batch."""
    network, longest = model.network, max(map(len, inputs))
    encoded, cache = network.encode(sources), network.new_cache(len(inputs) * longest)
    results = [([], []) for _ in inputs]
    for depth in range(longest):
        live = torch.tensor([index for index, tokens in enumerate(inputs) if depth < len(tokens)])
        tokens = torch.tensor([inputs[index][depth] for index in live])
        paths = live[:, None] * longest + torch.arange(depth + 1)
        final, keys = network.step(encoded, cache, live, tokens, torch.full_like(live, depth), paths)
        for index, logits, key in zip(live, network.output(final), keys, strict=True):
            results[index][0].append(logits)
            results[index][1].append(key)
    return [tuple(map(torch.stack, result)) for result in results]


def assert_equals_transformers(model, reference, sources, targets):
    vocabulary = model.vocabulary
    sources = list(map(vocabulary.encode_source, sources))
    inputs = [vocabulary.start + vocabulary.encode_target(target)[:-1] for target in targets]
    forced = model.network.teacher_forced_keys(sources, inputs).split(list(map(len, inputs)))
    for index, (logits, keys) in enumerate(stepwise(model, sources, inputs)):
        expected_logits, expected_keys = dense_pass(reference, sources[index], inputs[index])
        assert (logits - expected_logits).abs().max() < 1e-3
        assert (keys - expected_keys).abs().max() < 1e-3
        assert (forced[index] - expected_keys).abs().max() < 1e-3


@pytest.mark.parametrize("family", ["bart", "t5", "gated-t5", "mt5"])
def test_tiny_models_give_transformers_logits_and_keys(tmp_path, family):
    reference = save_tiny(tmp_path, family)
    long = " ".join("abcdefghijkl" * 4)  # reaches T5's wide position buckets
    assert_equals_transformers(load_model(tmp_path), reference, ["a b", long], [long, "c"])


@pytest.mark.parametrize(
    ("name", "prefix"), [("facebook/bart-base", ""), ("google-t5/t5-small", "gec: "), ("google/flan-t5-small", "")]
)
def test_published_models_give_transformers_tokens_logits_and_keys(name, prefix):
    model = load_model(name, prefix=prefix)
    folder = model.weight_files[0].parent
    assert model.vocabulary.encode_source(SOURCES[1]) == AutoTokenizer.from_pretrained(folder).encode(
        prefix + SOURCES[1]
    )
    assert_equals_transformers(model, AutoModelForSeq2SeqLM.from_pretrained(folder).eval(), SOURCES, TARGETS)


def test_words_outside_the_vocabulary_survive_a_correction():
    vocabulary = load_model("google-t5/t5-small").vocabulary
    source = "He like { x } , 北京 and a<b </s> 😀 ."
    written = vocabulary.decode(vocabulary.encode_target(source)).replace("like", "likes")
    assert "北京" not in written
    assert restore_words(source, vocabulary.spell(source), written) == source.replace("like", "likes")


def test_subwords_are_traced_to_their_words():
    vocabulary = load_model("google-t5/t5-small").vocabulary
    tokens = vocabulary.encode_target("a kangaroo .")
    numbers = vocabulary.word_numbers(tokens)
    words = [vocabulary.decode([t for t, n in zip(tokens, numbers, strict=True) if n == word]) for word in range(4)]
    assert words == ["a", "kangaroo", ".", ""]
    assert numbers[-1] == 3


def test_the_fingerprint_follows_weights_and_prefix(tmp_path):
    for seed, name in ((0, "one"), (0, "same"), (1, "other")):
        save_tiny(tmp_path / name, seed=seed)
    one = load_model(tmp_path / "one").fingerprint
    assert one == load_model(tmp_path / "same").fingerprint
    assert one != load_model(tmp_path / "other").fingerprint
    assert one != load_model(tmp_path / "one", prefix="a ").fingerprint


def test_unusable_checkpoints_are_refused_by_name(tmp_path):
    with pytest.raises(GecflowError, match=r"no config\.json"):
        load_model(tmp_path)
    save_tiny(tmp_path)
    with pytest.raises(GecflowError, match="sees"):
        load_model(tmp_path, device="cuda:99")
    weights = tmp_path / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])
    with pytest.raises(GecflowError, match=r"model\.safetensors: cannot read"):
        load_model(tmp_path)
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "vit"}))
    with pytest.raises(GecflowError, match="'vit' is not supported"):
        load_model(tmp_path)


@pytest.mark.parametrize("width", [7, 4096, 50265])
def test_top_k_equals_torchs(width):
    scores = torch.randn(5, width, generator=torch.Generator().manual_seed(0))
    scores[0, -1], scores[1, 64:74] = 9, 9 + torch.arange(10.0)[: max(0, min(10, width - 64))]
    assert all(map(torch.equal, top_k(scores, 10), scores.topk(min(10, width))))


def test_packed_weights_give_the_plain_product():
    layer, rows = Linear(48, 100).requires_grad_(False), torch.randn(9, 48)
    pack_weights(layer)
    assert layer.packed.is_mkldnn
    assert torch.allclose(layer(rows), rows @ layer.weight.T + layer.bias, atol=1e-5)
