"""Tiny random decoder-only models, against transformers."""

import json
import logging

import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from gecflow import Datastore, Decoder, GecflowError, Pair, Setting, build_datastore, load_model
from gecflow.cli.main import main
from gecflow.decoding.shortcuts import NO_SHORTCUTS
from gecflow.models.network import decoder_only
from gecflow.models.recipe import Recipe
from gecflow.models.training.gate import measure_gate
from gecflow.models.training.loop import train
from gecflow.text.pair import write_pairs
from tests.models.test_model import assert_equals_transformers, stepwise
from tests.tiny import CHAT, dense_pass, letter_tokenizer, save_tiny

PROMPT = "k l k {source} j i"
SOURCES = ["a", "b c d", "e f g h a b", "c c", "l k j i h g f e d", "d a"]
LONG = " ".join("abcdefghijkl" * 4)


def rope(kind, **more):
    return {"rope_parameters": {"rope_type": kind, "rope_theta": 50.0, "factor": 4.0, **more}}


SLIDING = {"sliding_window": 5, "layer_types": ["sliding_attention", "full_attention"], "head_dim": 8}
EXPERTS = {"num_local_experts": 3, "num_experts_per_tok": 2}
LATENT = {"kv_lora_rank": 8, "q_lora_rank": 8, "qk_rope_head_dim": 4, "qk_nope_head_dim": 6, "v_head_dim": 4}
# Each family stands for what its comment names.
FAMILIES = {
    "llama": {"tie_word_embeddings": True, "attention_bias": True, "mlp_bias": True, "num_key_value_heads": 1},
    "qwen3": {"head_dim": 8},  # norms on queries and keys
    "gemma3_text": SLIDING,  # a window and a rotation for each type of layer
    "phi3": {"partial_rotary_factor": 0.5},  # stacked matrices
    "olmo2": {},  # norms after each block
    "gemma2": SLIDING | {"attn_logit_softcapping": 0.5, "final_logit_softcapping": 2.0},
    "granite": {"logits_scaling": 3.0, "attention_multiplier": 0.7},
    "gpt2": {},  # a table of positions, and transposed matrices
    "gpt_oss": SLIDING | EXPERTS,  # sinks and experts
    "deepseek_v3": LATENT | {"num_key_value_heads": 4},  # keys that are wider than values
}


def generated(reference, prompt, limit, **options):
    """What transformers writes, with an end token where the limit cuts it off."""
    options |= {"min_new_tokens": 1, "max_new_tokens": limit + 1, "forced_eos_token_id": 2, "pad_token_id": 1}
    output = reference.generate(torch.tensor([prompt]), attention_mask=torch.ones(1, len(prompt)), **options)
    return output[0, len(prompt) :].tolist()


@pytest.mark.parametrize("family", FAMILIES)
def test_logits_keys_and_greedy_output_equal_transformers(tmp_path, monkeypatch, family):
    reference = save_tiny(tmp_path, family, **FAMILIES[family])
    model = load_model(tmp_path, prompt=PROMPT)
    assert_equals_transformers(model, reference, ["a", LONG], ["b c d e f g h", "c"])
    found = Decoder(model, length_ratio=0, length_slack=8).decode(SOURCES[:2], [Setting(beam=1)])
    for source, [[greedy]] in zip(SOURCES[:2], found, strict=True):
        assert list(greedy.tokens) == generated(reference, model.vocabulary.encode_source(source), 8)
    monkeypatch.setattr(decoder_only, "reads_in_place", lambda _: False)  # as on a GPU
    assert_equals_transformers(model, reference, ["a", LONG], ["b c d", "c"])


@pytest.mark.parametrize("family", ["gemma2", "olmo2", "gpt2"])
def test_int8_is_close_and_a_querys_bits_are_those_of_its_stored_key(tmp_path, family):
    reference = save_tiny(tmp_path, family, **FAMILIES[family])
    model = load_model(tmp_path, prompt=PROMPT, precision="int8")
    sources = list(map(model.vocabulary.encode_source, SOURCES[:3]))
    inputs = [model.vocabulary.start + model.vocabulary.encode_target(text)[:-1] for text in SOURCES[3:]]
    logits, keys = map(torch.cat, zip(*stepwise(model, sources, inputs), strict=True))
    expected = torch.cat([dense_pass(reference, *pair)[0] for pair in zip(sources, inputs, strict=True)])
    assert 0.001 < ((logits - expected).norm(dim=1) / expected.norm(dim=1)).median() < 0.05
    assert model.network.teacher_forced_keys(sources, inputs).equal(keys)


def test_prompts_need_not_share_their_start(tmp_path):
    reference = save_tiny(tmp_path, "gemma3_text", **SLIDING)
    model, written = load_model(tmp_path, prompt=PROMPT), [2, 5, 6, 7]
    usual = model.vocabulary.encode_source("a b")
    for sources in ([usual, [usual[0], *range(4, 16), 5]], [usual, [6, 7, 8], [9]]):
        for source, (logits, _) in zip(sources, stepwise(model, sources, [written] * len(sources)), strict=True):
            assert torch.allclose(logits, dense_pass(reference, source, written)[0], atol=1e-4)


def test_the_text_model_of_one_that_also_reads_images_is_used(tmp_path):
    text = save_tiny(tmp_path, "gemma3_text", **SLIDING).config
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = AutoConfig.for_model(
        "gemma3", text_config=text, vision_config=sizes | {"image_size": 16}, mm_tokens_per_image=1
    )
    reference = AutoModelForCausalLM.from_config(config).eval()
    (tmp_path / "generation_config.json").unlink()
    reference.save_pretrained(tmp_path)
    assert_equals_transformers(load_model(tmp_path, prompt=PROMPT), reference, ["a b"], ["c d e f g h"])


def test_longrope_is_used_only_where_its_rotation_does_not_depend_on_the_length(tmp_path):
    factors = {"short_factor": [1.0, 1.5], "long_factor": [2.0, 4.0], "original_max_position_embeddings": 64}
    reference = save_tiny(tmp_path, "llama", **rope("longrope", **factors))
    model = load_model(tmp_path)
    assert model.max_tokens == 32
    assert_equals_transformers(model, reference, ["a b"], [LONG])


def test_attention_in_bfloat16_is_as_close_as_transformers_with_large_key_biases(tmp_path):
    """Qwen2.5 has such biases in the dimensions that hardly rotate. They shift all of a row's scores alike."""
    reference = save_tiny(tmp_path, "qwen2", head_dim=16, **rope("default", rope_theta=1e9))
    for layer in reference.model.layers:
        layer.self_attn.k_proj.bias.data[7::8], layer.self_attn.k_proj.weight.data[7::8] = 170, 0
    reference.save_pretrained(tmp_path)
    model = load_model(tmp_path, prompt=PROMPT, precision="bfloat16")
    source = model.vocabulary.encode_source("a b c d")
    written = model.vocabulary.start + model.vocabulary.encode_target(LONG)[:-1]
    exact = dense_pass(reference, source, written)[0].log_softmax(-1)
    theirs = dense_pass(AutoModelForCausalLM.from_pretrained(tmp_path, dtype=torch.bfloat16), source, written)[0]
    [(ours, _)] = stepwise(model, [source], [written])
    our_error, their_error = ((logits.float().log_softmax(-1) - exact).abs().mean() for logits in (ours, theirs))
    assert our_error < 1.5 * their_error


@pytest.mark.parametrize("kind", ["full_attention", "sliding_attention"])
def test_a_mistrals_layer_types_decide_whether_its_window_applies(tmp_path, kind):
    save_tiny(tmp_path, "mistral", sliding_window=3)
    config = json.loads((tmp_path / "config.json").read_text()) | {"layer_types": [kind] * 2}
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert_equals_transformers(load_model(tmp_path), AutoModelForCausalLM.from_pretrained(tmp_path), ["a"], [LONG])


def test_sharded_weights_and_an_older_config_load(tmp_path):
    reference = save_tiny(tmp_path, "llama", **rope("linear"))
    (tmp_path / "model.safetensors").unlink()
    reference.save_pretrained(tmp_path, max_shard_size="5KB")
    config = json.loads((tmp_path / "config.json").read_text())
    del config["rope_parameters"]
    config |= {"rope_theta": 50.0, "rope_scaling": {"type": "linear", "factor": 4.0}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    model = load_model(tmp_path)
    assert len(model.weight_files) > 2
    assert_equals_transformers(model, reference, ["a b"], ["c d e"])
    model.weight_files[1].unlink()
    with pytest.raises(GecflowError, match=r"model-00002-of-\d+\.safetensors: missing"):
        load_model(tmp_path)


@pytest.mark.parametrize(
    ("family", "settings", "cause"),
    [
        ("llama", {"quantization_config": {"quant_method": "gptq"}}, "quantised weights"),
        ("mamba", {}, "mamba's linear_attention layers, whose state the cache cannot hold"),
        ("lfm2", {"full_attn_idxs": [1]}, "lfm2's conv layers"),
        ("bloom", {"max_position_embeddings": None}, "bloom, which has ALiBi"),
        ("falcon", {"alibi": True}, "falcon, as its code fails over our cache"),
        ("xglm", {"ffn_dim": 8}, "xglm, as its attention does not go through transformers' attention interface"),
        ("bert", {}, "bert, as its attention also looks ahead"),
        # It takes each token's position from its place in the input, which nothing but the trial shows.
        (
            "pegasus",
            {"decoder_attention_heads": 2, "decoder_layers": 1, "decoder_ffn_dim": 8},
            "pegasus, as it does not give",
        ),
    ],
)
def test_what_is_not_supported_is_refused_by_name_before_any_training(tmp_path, family, settings, cause):
    save_tiny(tmp_path / "model", family, **settings)
    write_pairs(tmp_path / "pairs.tsv", [Pair("a b", "a c")])
    with pytest.raises(GecflowError, match=f"not supported: {cause}"):
        load_model(tmp_path / "model")
    with pytest.raises(GecflowError, match=f"not supported: {cause}"):
        train(tmp_path / "model", tmp_path / "pairs.tsv", tmp_path / "out", Recipe(steps=1))


def test_experts_are_refused_in_int8(tmp_path):
    save_tiny(tmp_path, "mixtral", **EXPERTS)
    with pytest.raises(GecflowError, match=r"not supported in int8: its layers\.0\.mlp\..*; use float32"):
        load_model(tmp_path, precision="int8")


def test_greedy_and_beam_output_equal_transformers(tmp_path):
    reference = save_tiny(tmp_path, "llama")
    model = load_model(tmp_path, prompt=PROMPT)
    settings = [Setting(beam=1), Setting(beam=3, stop="fairseq", length_penalty=0)]
    decoder = Decoder(model, shortcuts=NO_SHORTCUTS, length_ratio=0, length_slack=12)
    results, ended = list(decoder.decode(SOURCES, settings)), 0
    for source, ([greedy], [beam]) in zip(SOURCES, results, strict=True):
        prompt = model.vocabulary.encode_source(source)
        assert list(greedy.tokens) == generated(reference, prompt, 12)
        theirs = generated(reference, prompt, 12, num_beams=3, early_stopping=True, length_penalty=0.0)
        if len(theirs) <= 12:  # transformers does not score an end that the limit forces
            assert list(beam.tokens) == theirs
            ended += 1
    assert ended >= 2
    with_drafts = Decoder(model, length_ratio=0, length_slack=12).decode(SOURCES, settings[:1])
    assert [found[0][0].tokens for found in with_drafts] == [found[0][0].tokens for found in results]


def test_the_fixed_start_is_computed_once_for_all_batches(tmp_path):
    save_tiny(tmp_path, "llama")
    model, rows = load_model(tmp_path, prompt=f"{LONG} {{source}} j"), []
    first = model.network.backbone.get_input_embeddings()
    first.register_forward_hook(lambda _, inputs, __: rows.append(len(inputs[0])))
    model.network.backbone.lm_head.register_forward_hook(lambda *_: pytest.fail("a prompt needs no logits"))
    for batch in (["a b", "c"], ["d"]):
        model.network.encode([model.vocabulary.encode_source(source) for source in batch])
    assert rows == [48, 3 + 2, 2]


@pytest.fixture(scope="module")
def letters(tmp_path_factory):
    """The same model as a base model, and with a chat template."""
    folder = tmp_path_factory.mktemp("letters")
    for name in ("base", "chat"):
        save_tiny(folder / name, "llama", tokenizer=letter_tokenizer())
    (folder / "chat/chat_template.jinja").write_text(CHAT)
    return folder


def spelled_out(tokens):
    return letter_tokenizer().decode(tokens, skip_special_tokens=False)


@pytest.mark.parametrize(
    ("name", "prompt", "read", "written"),
    [
        ("base", "d: {source}\nc:", "<s>d: a b .\nc:", " b a</s>"),
        ("base", "<s>{source}\n", "<s>a b .\n", "b a</s>"),
        ("chat", "d: {source}", "<turn>u\nd: a b .<over>\n<turn>a\n", "b a<over>"),
        ("chat", "<turn>d\n{source}<turn>c\n", "<s><turn>d\na b .<turn>c\n", "b a<over>"),
    ],
)
def test_a_prompt_and_its_correction_are_cut_as_one_text_is(letters, name, prompt, read, written):
    vocabulary = load_model(letters / name, prompt=prompt).vocabulary
    tokens = vocabulary.encode_source("a b ."), vocabulary.encode_target("b a")
    assert tuple(map(spelled_out, tokens)) == (read, written)
    assert tokens[0] + tokens[1] == letter_tokenizer().encode(read + written, add_special_tokens=False).ids


def test_the_chat_template_is_applied_as_transformers_does_and_a_source_cannot_end_the_turn(letters):
    model = load_model(letters / "chat", prefix="d: ")
    chat = [{"role": "user", "content": "d: a b"}]
    expected = AutoTokenizer.from_pretrained(letters / "chat").apply_chat_template(chat, add_generation_prompt=True)
    assert model.vocabulary.encode_source("a b") == expected["input_ids"]
    assert spelled_out(model.vocabulary.encode_source("a <over>")).count("<over>") == 1
    assert model.fingerprint == load_model(letters / "chat", prompt="d: {source}").fingerprint
    assert model.fingerprint != load_model(letters / "chat", prompt="d: {source}.").fingerprint
    assert model.tokenizer_fingerprint != load_model(letters / "base", prefix="d: ").tokenizer_fingerprint


def test_a_line_break_ends_a_base_models_correction_and_only_an_end_token_a_chats_reply(letters):
    base, chat = (load_model(letters / name).vocabulary for name in ("base", "chat"))
    number = letter_tokenizer().token_to_id

    def restricted(vocabulary):
        log_probs = torch.full((4, letter_tokenizer().get_vocab_size()), -9.0)
        log_probs[[0, 1, 2], [number(token) for token in ("Ċ", "ĊĊ", "</s>")]] = -1
        vocabulary.restrict(log_probs, np.array([number(token) for token in ("a", "a", ".", ".Ċ")]))
        return lambda token: log_probs[:, number(token)].tolist()

    after = restricted(base)
    assert after("</s>") == [-1, -1, -1, 0] and after("Ċ") == after("ĊĊ") == [-np.inf] * 4
    assert after(".Ċ") == [-9, -9, -9, -np.inf]
    after = restricted(chat)
    assert after("<over>") == [-9, -9, -1, -9] and after("Ċ") == [-1, -9, -9, -9] and after("</s>") == [-np.inf] * 4
    written = [number(token) for token in ("a", ".Ċ", "b", "</s>")]
    assert (base.decode(written), chat.as_written(written)) == ("a.", "a.\nb")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prompt": "a"}, "must hold {source} once"),
        ({"prompt": "in {language}: {source}"}, "nothing would fill in {language}"),
        ({"prompt": "a {{source}}"}, "nothing would fill in {{source}}"),
        ({"prefix": "a {source} b"}, "nothing would fill in {source} in a prefix"),
        ({"prompt": "{source}", "prefix": "a"}, "not both"),
        ({"prefix": "a " * 200}, "the prompt has 202 subwords, and the model reads only 128"),
    ],
)
def test_an_unusable_prompt_is_refused(letters, options, message):
    with pytest.raises(GecflowError, match=message):
        load_model(letters / "base", **options)


def test_braces_that_are_no_placeholder_are_text(letters):
    template = '{"a": {}, "b": {source}}'
    assert load_model(letters / "base", prompt=template).vocabulary.prompt.template == template


def test_the_loss_is_transformers_loss_on_the_correction_alone(letters, tmp_path):
    write_pairs(tmp_path / "pairs.tsv", [Pair("a b", "a c d"), Pair("d d d a", "d")])
    train(letters / "chat", tmp_path / "pairs.tsv", tmp_path / "out", Recipe(steps=1), prompt="c: {source}.")
    reference, tokenizer, total, count = (
        AutoModelForCausalLM.from_pretrained(letters / "chat"),
        letter_tokenizer(),
        0,
        0,
    )
    for source, target in (("a b", "a c d"), ("d d d a", "d")):
        texts = f"<turn>u\nc: {source}.<over>\n<turn>a\n", f"{target}<over>"
        prompt, answer = (tokenizer.encode(text, add_special_tokens=False).ids for text in texts)
        loss = reference(torch.tensor([prompt + answer]), labels=torch.tensor([[-100] * len(prompt) + answer])).loss
        total, count = total + loss.item() * len(answer), count + len(answer)
    assert json.loads((tmp_path / "out/manifest.json").read_text())["loss"] == [pytest.approx(total / count, abs=1e-4)]
    trained = load_model(tmp_path / "out")
    assert trained.vocabulary.prompt.template == "c: {source}."
    assert trained.tokenizer_fingerprint == load_model(letters / "chat", prompt="c: {source}.").tokenizer_fingerprint


def test_a_trained_model_corrects_under_every_method(letters, tmp_path, capsys):
    pairs = [Pair("a b b .", "a b c ."), Pair("d a .", "d a a ."), Pair("c d b a .", "c b a .")]
    write_pairs(tmp_path / "pairs.tsv", pairs)
    recipe = Recipe(steps=60, learning_rate=2e-2, copy_head=True, copy_head_learning_rate=2e-2, gate_loss_weight=1)
    train(letters / "chat", tmp_path / "pairs.tsv", tmp_path / "out", recipe, prompt="d: {source}")
    assert measure_gate(tmp_path / "out", pairs)["auc"] > 0.9
    model = load_model(tmp_path / "out")
    build_datastore(model, pairs, tmp_path / "store")
    knn = [Setting(datastore="store", lambda_=1, k=1, retrieval=kind) for kind in ("token", "action")]
    grid = [Setting(), *knn, Setting(search="global"), Setting(search="local"), Setting(keep_bias=100)]
    decoder = Decoder(model, {"store": Datastore(tmp_path / "store", model)})
    for pair, found in zip(pairs, decoder.decode([pair.source for pair in pairs], grid), strict=True):
        assert [hypotheses[0].text for hypotheses in found] == [pair.target] * 5 + [pair.source]
    (tmp_path / "in.txt").write_text("a b b .\n")
    options = ["--model", str(tmp_path / "out"), "--prompt", "d: {source}", "--datastore", str(tmp_path / "store")]
    assert main(["correct", str(tmp_path / "in.txt"), "--tokenized", "--k", "1", *options]) == 0
    assert capsys.readouterr().out == "a b c .\n"


def test_outputs_that_run_to_the_limit_are_counted_in_one_warning(tmp_path, caplog):
    save_tiny(tmp_path, "llama")
    decoder = Decoder(load_model(tmp_path, prompt=PROMPT), length_ratio=0, length_slack=12)
    with caplog.at_level(logging.WARNING):
        count = sum(found[0][0].cut_off for found in decoder.decode(SOURCES, [Setting(beam=1)]))
    assert count
    assert [message.split(" ran ")[0] for message in caplog.messages] == [f"{count} of 6 outputs"]
