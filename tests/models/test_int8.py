import json
import os
import random
import subprocess
import sys

import numpy as np
import pytest
import torch

from gecflow import Datastore, Decoder, Pair, Setting, build_datastore, load_model
from gecflow.datastore.shard import compute_keys
from gecflow.errors import GecflowError
from gecflow.models.devices import check_int8
from gecflow.models.int8.conversion import RowAttention, RowNorm, activate
from gecflow.models.int8.products import Int8Linear, RectifiedLinear
from gecflow.models.network import kernels
from gecflow.models.network.architecture import ACTIVATION_NAMES, Architecture
from gecflow.models.network.kernels import Linear, pack_weights
from gecflow.models.network.layers import ACTIVATIONS
from gecflow.onednn import ConvolutionProduct, MatrixProduct, can_pack, pack
from tests.models.test_model import SOURCES, TARGETS, stepwise
from tests.tiny import DECODER_ONLY, WORDS, save_tiny

FAMILIES = ["bart", "t5", "gated-t5", *DECODER_ONLY]
PROMPT = "k l {source} j"


def sentences(count):
    rng = random.Random(0)
    return [" ".join(rng.choices(WORDS, k=rng.randint(1, 24))) for _ in range(count)]


def encoded(model, sources, targets):
    return list(map(model.vocabulary.encode_source, sources)), list(map(model.vocabulary.encode_target, targets))


def relative_errors(found, expected):
    return (found - expected).norm(dim=-1) / expected.norm(dim=-1)


@pytest.mark.parametrize(("rows", "width"), [(1, 512), (37, 768), (130, 577)])
@torch.no_grad()
def test_a_product_is_close_to_float32s_in_rows_of_any_scale(rows, width):
    torch.manual_seed(0)
    linear, given = torch.nn.Linear(width, 96), torch.randn(rows, width) * torch.logspace(-3, 4, rows)[:, None]
    assert relative_errors(Int8Linear(linear)(given), linear(given)).max() < 0.025


@torch.no_grad()
def test_an_outlier_does_not_drown_the_rest_of_its_row():
    torch.manual_seed(0)
    linear, given = torch.nn.Linear(512, 96, bias=False), torch.randn(8, 512)
    given[:, 7], linear.weight[:, 7] = 60, 0  # plain rounding would be out by 14%
    assert relative_errors(Int8Linear(linear)(given), linear(given)).max() < 0.06


@pytest.mark.parametrize("product", [MatrixProduct, ConvolutionProduct])
@pytest.mark.parametrize(("rows", "width", "outputs"), [(1, 64, 1), (9, 34, 77), (130, 512, 96)])
def test_both_forms_of_the_product_sum_integers_exactly(product, rows, width, outputs):
    torch.manual_seed(0)
    given, weights = torch.randint(256, (rows, width)), torch.randint(-63, 64, (outputs, width))
    found = product(weights.to(torch.int8), torch.full((outputs,), 0.5))(given.to(torch.uint8))
    assert found.equal(given @ weights.T / 2)


@torch.no_grad()
def test_relu_with_its_product_is_close_to_float32s_however_many_units_are_active():
    torch.manual_seed(0)
    linear, given = torch.nn.Linear(67, 41), torch.rand(69, 67) + 0.1
    given[torch.arange(67) >= torch.arange(69)[:, None]] *= -1  # row r has r active units
    given[68, 3] = torch.nan
    found = RectifiedLinear(linear)(given)
    assert relative_errors(found, linear(given.relu()))[:68].max() < 0.01
    assert found[68].isnan().all()


def test_a_product_holds_on_a_processor_without_vnni():
    test = f"{__file__}::test_a_product_is_close_to_float32s_in_rows_of_any_scale"
    older = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    assert subprocess.run([sys.executable, "-m", "pytest", "-q", test], env=older).returncode == 0


def test_int8_keeps_to_the_threads_that_a_job_was_given(tmp_path):
    save_tiny(tmp_path, "t5")
    program = (
        "import sys, numba, torch, gecflow; gecflow.load_model(sys.argv[1], precision='int8'); "
        "print(torch.get_num_threads(), numba.get_num_threads())"
    )
    # In a process of its own, since Numba starts its pool once. The pool's size stands for a machine's cores.
    one_of_three = os.environ | {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "3"}
    assert subprocess.check_output([sys.executable, "-c", program, tmp_path], env=one_of_three).split() == [b"1", b"1"]


def test_int8_does_not_let_each_of_pytorchs_threads_start_more(tmp_path):
    save_tiny(tmp_path, "t5")
    program = """
import sys, psutil, torch, gecflow
torch.set_num_threads(2)
gecflow.load_model(sys.argv[1], precision="int8")
numbers = torch.ones(1000, 1000)
before = psutil.Process().num_threads()
numbers.tanh()  # each of PyTorch's threads hands its share to MKL
print(psutil.Process().num_threads() - before)
"""
    assert int(subprocess.check_output([sys.executable, "-c", program, tmp_path])) <= 0


def test_the_loops_give_the_same_bits_newly_compiled_from_the_cache_and_for_another_processor(tmp_path):
    program = """
import hashlib, numpy as np
from gecflow.models.int8 import loops
rng = np.random.default_rng(0)
drawn = lambda *shape: rng.standard_normal(shape, np.float32)
rows, memory, out = drawn(200, 512), drawn(50, 8, 64), np.empty((200, 512), np.float32)
heads, listed, weights = (200, 8, 64), rng.integers(50, size=(200, 37)), rng.integers(-127, 127, (512, 512), np.int8)
for loop, *arguments in [
    (loops.attend, rows.reshape(heads), (memory,), (memory,), (listed,), drawn(200, 8, 37), out.reshape(heads), 0.0),
    (loops.normalise, rows, True, 1e-6, drawn(512), drawn(512), out),
    (loops.activate, rows, 1.6, 0.07, out),
    (loops.multiply_rectified, rows, weights, drawn(512), drawn(512), out),
    (loops.rescale, out, drawn(512), drawn(200), drawn(512)),
    (loops.quantise, rows, 127, out.view(np.uint8).reshape(-1, 512), drawn(200)),
]:
    loop(*arguments)
    print(loop.__name__, hashlib.sha256(out).hexdigest())
"""
    empty_cache = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second, generic = (
        subprocess.check_output([sys.executable, "-c", program], env=empty_cache | more, text=True)
        for more in ({}, {}, {"NUMBA_CPU_NAME": "generic"})
    )
    assert first == second == generic


@torch.no_grad()
def test_zeros_give_the_bias_and_what_is_not_finite_stays_so():
    linear, given = torch.nn.Linear(32, 4), torch.zeros(3, 32)
    given[1, 5], given[2, 9] = torch.nan, torch.inf
    found = Int8Linear(linear)(given)
    assert found[0].equal(linear.bias)
    assert not found[1:].isfinite().any()


@pytest.mark.parametrize("kind", [torch.nn.LayerNorm, torch.nn.RMSNorm])
@torch.no_grad()
def test_norms_equal_pytorchs(kind):
    norm, given = kind(70, eps=1e-3), torch.randn(5, 70) + 2
    for parameter in norm.parameters():
        parameter.normal_()
    assert torch.allclose(RowNorm(norm)(given), norm(given), atol=1e-5)


@pytest.mark.parametrize("name", ACTIVATION_NAMES)
def test_activations_equal_pytorchs(name):
    given = torch.cat([torch.linspace(-12, 12, 999), torch.tensor([-6e4, 6e4])])[None]
    found = activate(Architecture(*[1] * 8, activation=name, max_positions=1), given)
    assert torch.allclose(found, ACTIVATIONS[name](given.clone()), atol=5e-4 if name == "gelu" else 1e-5)


@pytest.mark.parametrize("width", [8, 64, 80])
def test_attention_over_two_memories_with_grouped_heads_equals_pytorchs(width):
    torch.manual_seed(0)
    query, keys, values = torch.randn(3, 4, width), torch.randn(2, 9, 2, width), torch.randn(2, 9, 2, width)
    index, bias = torch.randint(9, (2, 3, 5)), torch.randn(3, 4, 10)
    bias[0, :, 3:7] = -torch.inf
    found = RowAttention(list(index), bias).attend(query, *zip(keys, values, strict=True))
    key, value = (torch.cat([part[0][index[0]], part[1][index[1]]], 1).transpose(1, 2) for part in (keys, values))
    expected = torch.nn.functional.scaled_dot_product_attention(
        query[:, :, None], key, value, bias[:, :, None], scale=1.0, enable_gqa=True
    )
    assert torch.allclose(found, expected[:, :, 0], atol=1e-5)


@pytest.mark.parametrize("family", FAMILIES)
def test_logits_and_keys_are_close_to_float32s(tmp_path, family):
    save_tiny(tmp_path, family, **({"sliding_window": 6} if family == "mistral" else {}))
    full, narrow = (load_model(tmp_path, prompt=PROMPT, precision=name) for name in ("float32", "int8"))
    sources, targets = encoded(full, sentences(8)[:4], sentences(8)[4:])
    inputs = [full.vocabulary.start + target[:-1] for target in targets]
    results = [map(torch.cat, zip(*stepwise(model, sources, inputs), strict=True)) for model in (narrow, full)]
    for found, expected in zip(*results, strict=True):
        assert 0 < relative_errors(found, expected).median() < 0.05


@pytest.mark.parametrize(
    ("name", "prefix"), [("facebook/bart-base", ""), ("google-t5/t5-small", "gec: "), ("google/flan-t5-small", "")]
)
def test_published_models_keys_are_close_to_float32s_and_the_same_bits_in_any_batch(name, prefix):
    full, narrow = (load_model(name, prefix=prefix, precision=precision) for precision in ("float32", "int8"))
    sources, targets = encoded(full, [*SOURCES, SOURCES[0] * 5], [*TARGETS, TARGETS[0] * 5])
    found, expected = (np.concatenate(compute_keys(model, sources, targets)) for model in (narrow, full))
    assert relative_errors(torch.tensor(found).float(), torch.tensor(expected).float()).median() < 0.05
    singly = [compute_keys(narrow, [source], [target])[0] for source, target in zip(sources, targets, strict=True)]
    assert np.array_equal(np.concatenate(singly), found)


@pytest.mark.parametrize("family", FAMILIES)
def test_an_output_depends_neither_on_its_batch_nor_on_the_other_settings(tmp_path, family):
    save_tiny(tmp_path / "model", family, copy_head=True)
    model, texts = load_model(tmp_path / "model", prompt=PROMPT, precision="int8"), sentences(12)
    build_datastore(model, map(Pair, texts[:6], texts[6:]), tmp_path / "store")
    decoder = Decoder(model, {"store": Datastore(tmp_path / "store", model)})
    grid = [Setting(), Setting(datastore="store"), Setting(search="local", beam=3)]
    for text, together in zip(texts[:4], decoder.decode(texts, grid), strict=False):
        for setting, (expected,) in zip(grid, together, strict=True):
            [[[alone]]] = decoder.decode([text], [setting])
            assert (alone.tokens, alone.score) == (expected.tokens, pytest.approx(expected.score, abs=1e-5))


@pytest.mark.parametrize("family", FAMILIES)
def test_a_querys_bits_are_those_of_its_stored_key(tmp_path, family):
    save_tiny(tmp_path, family)
    model = load_model(tmp_path, prompt=PROMPT, precision="int8")
    sources, targets = encoded(model, sentences(12)[:6], sentences(12)[6:])
    inputs = [model.vocabulary.start + target[:-1] for target in targets]
    queries = torch.cat([keys for _, keys in stepwise(model, sources, inputs)])
    assert model.network.teacher_forced_keys(sources, inputs).equal(queries)


def test_a_store_records_its_precision_and_serves_the_model_in_another(tmp_path):
    name = "google-t5/t5-small"  # a tiny random model's keys lie closer together than int8's rounding
    build_datastore(load_model(name, precision="int8"), [Pair("a b c", "d e f")], tmp_path / "store")
    assert json.loads((tmp_path / "store/manifest.json").read_text())["precision"] == "int8"
    model = load_model(name)
    decoder = Decoder(model, {"store": Datastore(tmp_path / "store", model)})
    [[[found]]] = decoder.decode(["a b c"], [Setting(datastore="store", lambda_=1, k=1)])
    assert found.text == "d e f"


def test_int8_is_refused_on_a_gpu():
    with pytest.raises(GecflowError, match="on a GPU use bfloat16"):
        check_int8(torch.device("cuda"))


@pytest.mark.skipif(not can_pack(torch.empty(0, dtype=torch.bfloat16)), reason="needs bfloat16 in oneDNN")
@torch.no_grad()
def test_bfloat16_weights_are_packed_too():
    linear, given = Linear(64, 48, dtype=torch.bfloat16), torch.randn(5, 64).bfloat16()
    expected = given.float() @ linear.weight.float().T + linear.bias
    pack_weights(linear)
    assert relative_errors(linear(given).float(), expected).max() < 0.01
    assert linear.packed.is_mkldnn


@pytest.mark.parametrize("family", ["bart", "llama"])
def test_loading_in_int8_makes_no_second_copy_of_the_float_weights(tmp_path, family, monkeypatch):
    save_tiny(tmp_path, family)
    copied = []
    monkeypatch.setattr(kernels, "pack", lambda weight: copied.append(weight) or pack(weight))
    load_model(tmp_path, prompt=PROMPT, precision="int8")
    assert not copied
    load_model(tmp_path, prompt=PROMPT)
    assert copied
