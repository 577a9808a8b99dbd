"""A whole study with `device: cuda`."""

import os

import pytest

from gecflow import Datastore, Decoder, load_model
from gecflow.files import read_lines

for library in ("faiss", "spacy", "errant"):
    pytest.importorskip(library)

from gecflow.study.jobs.decoded import Decoded  # noqa: E402
from tests.workflow.jobs import run_study  # noqa: E402
from tests.workflow.studies import make_study  # noqa: E402

STUDY = """
name: cuda
device: cuda
threads: 1
resamples: 200
pairs_per_key_shard: 100
sets:
  test: {corpus: demo-test, sentences: [0, 3], metrics: gleu}
datasets:
  authentic: {corpora: demo-train, pairs: 140}
models:
  tiny: {base: tiny base, data: authentic, recipe: {steps: 5, learning_rate: 0.01, copy_head: true}}
datastores:
  exact: {data: authentic, pairs: 50}
  quantised: {data: authentic, pairs: 140, index: {exact_limit: 0, subspaces: 1, opq: false}}
  on-disk: {data: authentic, pairs: 140, index: {on_disk: true, subspaces: 1, opq: false}}
experiments:
  main: {models: tiny, sets: test, datastores: [exact, quantised, on-disk]}
  example-match:
    models: tiny
    sets: test
    datastores: exact
    methods: {edit-aware: {retrieval: action}, knn: {examples: search}}
  diversity: {models: tiny, sets: test, sizes: 3}
"""


def test_a_study_runs_on_a_gpu_and_the_cpu_decodes_alike_with_what_it_made(tmp_path, monkeypatch, cuda):
    monkeypatch.chdir(make_study(tmp_path / "study", STUDY))
    # Given one GPU, the jobs have none to choose among, and leave this process's environment alone.
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0])
    layout = run_study().layout
    on_gpu = Decoded.load(layout.decoded("main", "tiny", "test", "0"))
    assert on_gpu.facts["device"] == "cuda" and len(on_gpu.systems) == 4

    model = load_model(layout.model("tiny"))
    stores = {name: Datastore(layout.datastore("tiny", name), model) for name in ("exact", "quantised", "on-disk")}
    settings = [system.setting for system in on_gpu.systems.values()]
    for sentence, on_cpu in enumerate(Decoder(model, stores).decode(read_lines(layout.source("test")), settings)):
        for name, (expected, *_) in zip(on_gpu.systems, on_cpu, strict=True):
            found = on_gpu.hypotheses[name][sentence][0]
            assert (found.text, found.score) == (expected.text, pytest.approx(expected.score, abs=1e-2))
