import json
import os
import random
from itertools import permutations

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModelForSeq2SeqLM

from gecflow.corpora.pair_files import iter_pairs
from gecflow.decoding.decoder import Decoder
from gecflow.decoding.setting import Setting
from gecflow.errors import GecflowError
from gecflow.models.loading.checkpoint import Checkpoint
from gecflow.models.model import load_model
from gecflow.models.recipe import Lora, Recipe, Scratch
from gecflow.models.training import loop as training
from gecflow.models.training.batches import TrainingPairs, kept_tokens, make_batch
from gecflow.models.training.gate import measure_gate
from gecflow.models.training.loop import train
from gecflow.models.training.trainable import Trainable
from gecflow.text.pair import Pair, write_pairs
from tests.models.test_model import assert_equals_transformers
from tests.tiny import WORDS, save_tiny


@pytest.fixture
def pairs_file(tmp_path):
    generator = random.Random(0)
    sentences = [" ".join(generator.choices(WORDS[1:], k=3)) for _ in range(200)]
    write_pairs(tmp_path / "pairs.tsv", [Pair(sentence, f"{sentence} a") for sentence in sentences])
    return tmp_path / "pairs.tsv"


def same_weights(first, second):
    one, other = (load_file(folder / "model.safetensors") for folder in (first, second))
    return all(torch.equal(one[name], other[name]) for name in one)


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, pairs_file, monkeypatch):
    save_tiny(tmp_path / "base")
    recipe = Recipe(steps=8, dropout=0.1, learning_rate=1e-2)
    train(tmp_path / "base", pairs_file, tmp_path / "whole", recipe)
    train(tmp_path / "base", pairs_file, tmp_path / "reseeded", recipe, seed=1)
    batches = []

    def fail_on_the_sixth(*arguments):
        batches.append(arguments)
        if len(batches) == 6:
            raise KeyboardInterrupt
        return make_batch(*arguments)

    monkeypatch.setattr(training, "make_batch", fail_on_the_sixth)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "base", pairs_file, tmp_path / "resumed", recipe, save_every_seconds=0)
    assert not (tmp_path / "resumed").exists()
    train(tmp_path / "base", pairs_file, tmp_path / "resumed", recipe)
    assert len(batches) == 6 + 3
    assert same_weights(tmp_path / "whole", tmp_path / "resumed")
    assert not same_weights(tmp_path / "whole", tmp_path / "reseeded")
    assert not list(tmp_path.glob(".resume*"))


def test_a_model_trained_from_scratch_learns_its_task(tmp_path, pairs_file):
    scratch = Scratch(layers=2, width=64, feed_forward=64, heads=4, vocabulary=300)
    recipe = Recipe(steps=700, learning_rate=2e-3, freeze_embeddings=False, copy_head=True, gate_loss_weight=1)
    train(scratch, pairs_file, tmp_path / "model", recipe)
    seen = {pair.source for pair in iter_pairs(pairs_file)}
    unseen = [source for source in map(" ".join, permutations(WORDS[1:], 3)) if source not in seen]
    results = Decoder(load_model(tmp_path / "model")).decode(unseen, [Setting()])
    right = sum(result[0][0].text == f"{source} a" for source, result in zip(unseen, results, strict=True))
    assert right > 0.9 * len(unseen) > 500


def test_a_held_gate_stays_while_the_head_learns_and_moves_in_the_next_stage(tmp_path, pairs_file):
    save_tiny(tmp_path / "base")
    pairs = list(iter_pairs(pairs_file))[:20]
    train(tmp_path / "base", pairs_file, tmp_path / "held", Recipe(steps=3, copy_head=True, held_gate=0.8))
    train(tmp_path / "held", pairs_file, tmp_path / "free", Recipe(steps=3))
    held, free = (measure_gate(tmp_path / name, pairs) for name in ("held", "free"))
    assert [held["alpha_kept"], held["alpha_edited"]] == pytest.approx([0.8, 0.8], abs=1e-5)
    assert 1e-4 < abs(free["alpha_kept"] - 0.8) < 0.2
    query = Checkpoint(tmp_path / "held").copy_head_weights()["query.weight"]
    assert not query.equal(torch.eye(len(query)))


@pytest.mark.parametrize("family", ["bart", "t5", "cohere"])  # Cohere scales its logits
@pytest.mark.parametrize("copy_head", [False, True])
def test_decoding_scores_as_training_does(tmp_path, family, copy_head):
    save_tiny(tmp_path, family, copy_head=copy_head)
    model, source = load_model(tmp_path, prompt="k l {source} j"), "a b a c"
    trainable = Trainable(Checkpoint(tmp_path), Recipe(steps=1)).eval()
    ((hypotheses,),) = Decoder(model).decode([source], [Setting(beam=12, nbest=12, length_penalty=0)])
    plain = [found for found in hypotheses if list(found.tokens) == model.vocabulary.encode_target(found.text)]
    assert plain
    for hypothesis in plain:
        log_probs, _ = trainable(make_batch([Pair(source, hypothesis.text)], model.vocabulary, 64, "cpu"))
        assert log_probs[-len(hypothesis.tokens) :].sum().item() == pytest.approx(hypothesis.score, abs=1e-3)


def test_a_fine_tuned_gated_t5_keeps_its_own_output_layer_and_prefix(tmp_path):
    write_pairs(tmp_path / "pairs.tsv", [Pair("He go .", "He goes .")])
    name, out = "google/flan-t5-small", tmp_path / "model"
    train(name, tmp_path / "pairs.tsv", out, Recipe(steps=1, learning_rate=1e-12), prefix="gec: ")
    model = load_model(out)
    assert model.vocabulary.prompt.prefix == "gec: "
    for folder in (out, Checkpoint(name).folder):
        reference = AutoModelForSeq2SeqLM.from_pretrained(folder).eval()
        assert_equals_transformers(model, reference, ["He go ."], ["He goes ."])


def test_generation_defaults_reach_neither_decoding_nor_the_trained_model(tmp_path, pairs_file):
    base = tmp_path / "base"
    save_tiny(base)
    before = list(Decoder(load_model(base)).decode(["a a a a a a"], [Setting()]))
    for name in ("config.json", "generation_config.json"):
        (base / name).write_text(json.dumps(json.loads((base / name).read_text()) | {"no_repeat_ngram_size": 1}))
    assert list(Decoder(load_model(base)).decode(["a a a a a a"], [Setting()])) == before
    tokens = before[0][0][0].tokens
    assert len(set(tokens)) < len(tokens)
    train(base, pairs_file, tmp_path / "model", Recipe(steps=1))
    assert not AutoModelForSeq2SeqLM.from_pretrained(tmp_path / "model").generation_config.no_repeat_ngram_size


@pytest.mark.parametrize(("share", "unchanged"), [(0, 0), (0.25, 10), (None, 100)])
def test_unchanged_pairs_are_sampled_to_their_share(share, unchanged):
    pairs = [Pair(f"x{i}", "y") for i in range(30)] + [Pair(f"z{i}", f"z{i}") for i in range(100)]
    epoch = next(TrainingPairs(pairs, Recipe(steps=1, batch_size=1000, unchanged_share=share)).batches(seed=0))
    assert (len(epoch), sum(source == target for source, target in epoch)) == (30 + unchanged, unchanged)


def test_pairs_without_corrections_are_refused():
    with pytest.raises(GecflowError, match="nothing to train on"):
        TrainingPairs([Pair("a", "a")], Recipe(steps=1))


def test_accumulated_batches_train_as_one_large_batch_does(tmp_path):
    save_tiny(tmp_path / "base")
    write_pairs(tmp_path / "pairs.tsv", [Pair(" ".join(WORDS[:n]), " ".join(WORDS[1:n])) for n in range(4, 10)])
    shapes = {"large": {"batch_size": 6}, "accumulated": {"batch_size": 2, "gradient_accumulation": 3}}
    shapes["recomputed"] = {"batch_size": 6, "gradient_checkpointing": True}
    losses = {}
    for name, shape in shapes.items():
        train(tmp_path / "base", tmp_path / "pairs.tsv", tmp_path / name, Recipe(steps=4, learning_rate=1e-2, **shape))
        losses[name] = json.loads((tmp_path / name / "manifest.json").read_text())["loss"]
    assert losses["large"][-1] < losses["large"][0] - 0.1
    assert losses["accumulated"] == pytest.approx(losses["large"], abs=1e-3)
    assert same_weights(tmp_path / "large", tmp_path / "recomputed")


def test_training_replaces_an_older_model_and_keeps_other_files(tmp_path, pairs_file):
    save_tiny(tmp_path / "base")
    save_tiny(tmp_path / "out", seed=1, copy_head=True)
    (tmp_path / "out/notes.txt").write_text("mine")
    train(tmp_path / "base", pairs_file, tmp_path / "out", Recipe(steps=1, lora=Lora()))
    model = load_model(tmp_path / "out")
    assert (model.network.copy_head, model.weight_files[0].parent) == (None, tmp_path / "base")
    assert (tmp_path / "out/notes.txt").read_text() == "mine"


@pytest.mark.parametrize("change", [None, "stamp", "tokenizer", "copy head"])
def test_progress_is_resumed_only_by_a_run_with_the_same_inputs(tmp_path, pairs_file, monkeypatch, caplog, change):
    save_tiny(tmp_path / "base")
    arguments = tmp_path / "base", pairs_file, tmp_path / "out", Recipe(steps=1)
    with monkeypatch.context() as patched, pytest.raises(TypeError):
        patched.setattr(Trainable, "save", None)
        train(*arguments, stamp="one", save_every_seconds=0)
    save_tiny(tmp_path / "base", words=WORDS[::-1] if change == "tokenizer" else WORDS, copy_head=change == "copy head")
    with caplog.at_level("INFO"):
        train(*arguments, stamp="other" if change == "stamp" else "one")
    assert ("resuming after step 1" in caplog.messages) == (change is None)


def test_the_pairs_that_are_left_out_are_counted(tmp_path, caplog):
    save_tiny(tmp_path / "base")
    changed, long = [Pair(word, "a b") for word in "cde"], [Pair("a", "a b c"), Pair("a b c", "a b c")]
    write_pairs(tmp_path / "pairs.tsv", [*changed, *long, *(Pair(word, word) for word in "abcde")])
    recipe = Recipe(steps=1, max_words=2, unchanged_share=0.25)
    with caplog.at_level("INFO"):
        train(tmp_path / "base", tmp_path / "pairs.tsv", tmp_path / "out", recipe)
    manifest = json.loads((tmp_path / "out/manifest.json").read_text())
    assert (manifest["pairs"], manifest["left_out"]) == (10, {"max_words": 2, "unchanged_share": 4})
    assert "of 10 pairs, `max_words` leaves out 2 that are too long" in caplog.messages
    assert "of 10 pairs, `unchanged_share` leaves out 4 that have no correction" in caplog.messages


@pytest.mark.parametrize(("lora", "umask", "mode"), [(None, 0o022, 0o644), (Lora(), 0o007, 0o660)])
def test_every_saved_file_has_the_mode_that_the_umask_gives(tmp_path, pairs_file, lora, umask, mode):
    save_tiny(tmp_path / "base")
    before = os.umask(umask)
    try:
        train(tmp_path / "base", pairs_file, tmp_path / "out", Recipe(steps=1, copy_head=True, lora=lora))
    finally:
        os.umask(before)
    assert len(list((tmp_path / "out").glob("*.safetensors"))) == 2
    assert {file.stat().st_mode & 0o777 for file in (tmp_path / "out").iterdir()} == {mode}


def test_training_takes_no_kernels_from_the_hub(tmp_path):
    save_tiny(tmp_path, "llama")
    assert not Trainable(Checkpoint(tmp_path), Recipe(steps=1)).train().backbone.use_kernels


def test_deterministic_algorithms_are_on_only_while_a_gpu_trains():
    for device in ("cuda", "cpu"):
        with training.repeatable_on(torch.device(device)):
            assert torch.are_deterministic_algorithms_enabled() == (device == "cuda")
        assert not torch.are_deterministic_algorithms_enabled()


def test_the_token_after_a_deletion_counts_as_edited():
    assert kept_tokens([1, 2, 3, 4, 5], [1, 3, 9, 5]) == [True, False, False, True]
