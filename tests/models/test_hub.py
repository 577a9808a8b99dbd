"""Fetching from a small local server that answers as Hugging Face's hub does."""

import json
import shutil
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from huggingface_hub import constants

from gecflow import GecflowError, Pair, load_model
from gecflow.models.loading.hub import cached_folder, fetch_model
from gecflow.models.recipe import Lora, Recipe
from gecflow.models.training.loop import train
from gecflow.text.pair import write_pairs
from tests.tiny import save_tiny

NAME, OLD, NEW = "someone/tiny", "a" * 40, "b" * 40


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        parts = self.path.partition("?")[0].removeprefix("/api/models").removeprefix(f"/{NAME}").split("/")
        kind, revision, file = [*parts[1:], "", "", ""][:3]
        commit = self.server.main if revision in ("", "main") else revision
        folder = self.server.root / commit
        if not folder.is_dir():
            return self.send_error(404)
        if kind == "resolve" and self.server.is_gated:
            self.send_response(401)
            self.send_header("X-Error-Code", "GatedRepo")
            return self.end_headers()
        if kind == "resolve":
            body = (folder / file).read_bytes()
        elif kind == "tree":
            files = [{"path": path.name, "size": path.stat().st_size} for path in folder.iterdir()]
            body = json.dumps([{"type": "file", "oid": commit, **file} for file in files]).encode()
        else:
            body = json.dumps({"id": NAME, "sha": commit}).encode()
        self.send_response(200)
        for name, value in {
            "Content-Length": len(body),
            "X-Repo-Commit": commit,
            "ETag": sha1(body).hexdigest(),
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def commits(tmp_path_factory):
    root = tmp_path_factory.mktemp("hub")
    for seed, commit in enumerate((OLD, NEW)):
        network = save_tiny(root / commit, "t5", seed=seed)
        (root / commit / "model.safetensors").unlink()
        network.save_pretrained(root / commit, max_shard_size="20KB")
        (root / commit / "pytorch_model.bin").write_text("the same weights once more")
    return root


@pytest.fixture
def hub(commits, tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.root, server.main, server.requests, server.is_gated = commits, OLD, [], False
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_a_cached_model_needs_no_network_and_stays_at_its_commit(hub, commits):
    assert cached_folder(NAME) is None
    assert not (fetch_model(NAME) / "pytorch_model.bin").exists()
    hub.main, hub.requests = NEW, []
    assert (cached_folder(NAME).name, load_model(NAME).revision, cached_folder(NAME, NEW)) == (OLD, OLD, None)
    assert hub.requests == []
    assert load_model(NAME, revision=NEW).fingerprint == load_model(commits / NEW).fingerprint
    with pytest.raises(GecflowError, match="someone/tiny at revision v9: not a folder, and not a model"):
        fetch_model(NAME, "v9")
    with pytest.raises(GecflowError, match="only a model on Hugging Face has a revision"):
        load_model(commits / NEW, revision=NEW)


def test_a_gated_model_says_how_to_log_in(hub):
    hub.is_gated = True
    with pytest.raises(GecflowError, match=r"someone/tiny: is gated.*accept its terms.*HF_TOKEN"):
        load_model(NAME)


@pytest.mark.parametrize("lost", ["tokenizer.json", "model-00002-*", "*.index.json", "config.json"])
def test_a_model_that_is_partly_cached_is_completed(hub, lost):
    folder = fetch_model(NAME)
    whole = sorted(folder.iterdir())
    (file,) = folder.glob(lost)
    file.resolve().unlink()
    file.unlink(missing_ok=True)
    shutil.rmtree(folder.parents[1] / "trees", ignore_errors=True)  # older clients keep no list of the files
    assert sorted(fetch_model(NAME).iterdir()) == whole


def test_an_adapter_records_and_fetches_its_bases_revision(hub, tmp_path):
    write_pairs(tmp_path / "pairs.tsv", [Pair("a", "b")])
    train(NAME, tmp_path / "pairs.tsv", tmp_path / "out", Recipe(steps=1, lora=Lora()))
    config, manifest = (
        json.loads((tmp_path / f"out/{name}.json").read_text()) for name in ("adapter_config", "manifest")
    )
    assert (config["base_model_name_or_path"], config["revision"], manifest["revision"]) == (NAME, OLD, OLD)
    shutil.rmtree(tmp_path / "cache")
    hub.main = NEW
    assert load_model(tmp_path / "out").weight_files[0].parent.name == OLD
