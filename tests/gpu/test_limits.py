"""A card that is small, crowded or old, and the time that it is kept waiting."""

import logging
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from gecflow import Datastore, Decoder, GecflowError, Pair, Setting, build_datastore, load_model
from gecflow.datastore.index_options import IndexOptions
from gecflow.datastore.shard import compute_keys
from gecflow.models.devices import resolve_device
from gecflow.models.recipe import Recipe
from gecflow.models.training import loop
from gecflow.text.pair import write_pairs
from tests.tiny import WORDS, save_tiny

SOURCES = [f"{first} {second} c d" for first in WORDS[:8] for second in WORDS[:4]]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    save_tiny(folder := tmp_path_factory.mktemp("model"))
    return folder


@pytest.fixture
def model(folder, stand_in):
    model = load_model(folder, device="cuda")
    stand_in.peak = stand_in.allocated
    return model


def decoded(model, sources=SOURCES):
    decoder = Decoder(model, length_slack=0, warn_of_cut_offs=False)
    return [token for results in decoder.decode(sources, [Setting(beam=2)]) for token in results[0][0].tokens]


def keys(model):
    vocabulary = model.vocabulary
    sides = (list(map(encode, SOURCES)) for encode in (vocabulary.encode_source, vocabulary.encode_target))
    return np.concatenate(compute_keys(model, *sides)).ravel().tolist()


def a_third_of_the_room(card):
    return card.allocated + (card.peak - card.allocated) // 3


def test_a_smaller_card_gets_smaller_batches_from_the_start(model, stand_in, caplog):
    caplog.set_level(logging.INFO, "gecflow")
    expected = decoded(model)
    stand_in.memory = a_third_of_the_room(stand_in)
    assert decoded(model) == expected
    assert "ran out" not in caplog.text


@pytest.mark.parametrize("work", [decoded, keys])
def test_work_goes_on_when_another_process_has_taken_the_memory(model, stand_in, caplog, work):
    caplog.set_level(logging.INFO, "gecflow")
    expected = work(model)
    stand_in.taken = stand_in.memory - a_third_of_the_room(stand_in)
    assert work(model) == pytest.approx(expected, abs=1e-2)
    assert "ran out" in caplog.text


def test_no_room_for_one_sentence_is_a_plain_error(model, stand_in):
    stand_in.taken = stand_in.memory - stand_in.allocated
    with pytest.raises(GecflowError, match="too little free memory for one sentence"):
        decoded(model)


def test_a_growing_cache_keeps_its_content_and_is_never_held_twice(model, stand_in):
    network, before = model.network, stand_in.allocated
    cache = [layer.fill_(number) for number, layer in enumerate(network.new_cache(1000))]
    network.grow_cache(cache, 2000)
    assert stand_in.allocated - before == 2000 * network.bytes_per_slot
    assert stand_in.peak - stand_in.allocated == 1000 * network.bytes_per_slot // len(cache)
    assert all((layer[:, :1000] == number).all() for number, layer in enumerate(cache))


def test_attention_is_kept_from_cudnn_and_the_callers_choice_is_restored(model, stand_in):
    stand_in.cudnn_was_allowed.clear()
    decoded(model, SOURCES[:1]), keys(model)
    assert stand_in.cudnn_was_allowed == {False} and torch.backends.cuda.cudnn_sdp_enabled()


@pytest.mark.parametrize("family", ["bart", "t5", "llama"])
def test_the_host_waits_once_in_a_step_and_twice_with_any_number_of_stores(tmp_path, stand_in, monkeypatch, family):
    save_tiny(tmp_path / "model", family, copy_head=True)
    model = load_model(tmp_path / "model", prompt="k {source} j", device="cuda")
    build_datastore(model, [Pair(source, source) for source in SOURCES[:8]], tmp_path / "store")
    stores = {name: Datastore(tmp_path / "store", model) for name in ("card", "other", "host")}
    stores["host"]._device = torch.device("cpu")  # where FAISS takes its queries too
    for store in stores.values():
        store.load()
    waits, step = [], model.network.step
    monkeypatch.setattr(model.network, "step", lambda *inputs: waits.append(stand_in.waits) or step(*inputs))

    def most_waits(*settings):
        waits.clear()
        list(Decoder(model, stores, length_slack=0, warn_of_cut_offs=False).decode(SOURCES[:3], settings))
        return np.diff([*waits, stand_in.waits]).max()

    plain = [Setting(), Setting(keep_bias=1), Setting(search="local")]
    assert most_waits(*plain) == 1
    retrieving = [Setting(datastore="card"), Setting(datastore="other", retrieval="action", skip_from=0.5)]
    assert most_waits(*plain, *retrieving, Setting(datastore="host")) == 2
    assert all(store.queries and store.search_seconds for store in stores.values())


def test_an_exact_store_larger_than_the_card_is_searched_on_the_cpu(model, stand_in, tmp_path, caplog):
    build_datastore(model, [Pair(source, source) for source in SOURCES], tmp_path / "store")
    queries = torch.randn(3, 16, generator=torch.Generator().manual_seed(0)).to("cuda")
    expected = Datastore(tmp_path / "store", model).search(queries, 4).distances
    stand_in.memory = stand_in.allocated + 1000
    assert Datastore(tmp_path / "store", model).search(queries, 4).distances == pytest.approx(expected, abs=1e-3)
    assert "searched on the CPU" in caplog.text


def test_an_index_that_faiss_refuses_for_the_card_is_searched_on_the_cpu(folder, tmp_path, monkeypatch, caplog):
    faiss = pytest.importorskip("faiss")
    from gecflow.datastore import gpu, quantised

    def refuse(*_):
        raise RuntimeError("GPU IVF index only supports nprobe selection up to 2048")

    model, queries = load_model(folder), torch.randn(3, 16, generator=torch.Generator().manual_seed(0))
    options = IndexOptions(exact_limit=0, subspaces=1, opq=False, lists=2)
    build_datastore(model, [Pair(source, f"{source} " * 9) for source in SOURCES], tmp_path / "store", options)
    expected = Datastore(tmp_path / "store", model).search(queries, 4).entries
    names = {"StandardGpuResources": object, "GpuClonerOptions": SimpleNamespace, "INDICES_64_BIT": 3}
    for name, value in (names | {"get_num_gpus": lambda: 1, "index_cpu_to_gpu": refuse}).items():
        monkeypatch.setattr(faiss, name, value, raising=False)
    monkeypatch.setattr(quantised, "gpu_for", lambda _: gpu.Gpu(0))
    assert (Datastore(tmp_path / "store", model).search(queries, 4).entries == expected).all()
    assert "searched on the CPU" in caplog.text and "nprobe" in caplog.text


@pytest.mark.parametrize(("capability", "is_refused"), [((7, 0), True), ((7, 5), False), ((12, 0), False)])
def test_a_card_older_than_torchs_kernels_is_named(stand_in, capability, is_refused):
    stand_in.capability = capability
    if is_refused:
        with pytest.raises(GecflowError, match=r"stand-in has compute capability 7\.0, and this PyTorch needs 7\.5"):
            resolve_device("cuda")
    else:
        assert resolve_device("cuda").type == "cuda"


def test_training_makes_the_next_batch_without_waiting_for_the_backward_pass(folder, stand_in, tmp_path, monkeypatch):
    waits, make_batch = [], loop.make_batch

    def noting_waits(*arguments):
        batch = make_batch(*arguments)
        waits.append(stand_in.waits - stand_in.waits_before_backward)
        return batch

    monkeypatch.setattr(loop, "make_batch", noting_waits)
    write_pairs(tmp_path / "pairs.tsv", [Pair("a b", "a c")])
    loop.train(folder, tmp_path / "pairs.tsv", tmp_path / "out", Recipe(steps=3), device="cuda")
    assert waits[1:] == [0, 0]
