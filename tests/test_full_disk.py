"""A limit on file size makes writes fail as a full disk does."""

import resource
from contextlib import contextmanager

import pytest

from gecflow import Datastore, GecflowError, build_datastore, load_model
from gecflow.models.recipe import Recipe
from gecflow.models.training.loop import train
from gecflow.text.pair import write_pairs
from tests.datastore.test_store import random_pairs
from tests.tiny import save_tiny


@contextmanager
def no_room(path):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(GecflowError, match=f"{path}.*could not be written.*File too large"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_failed_build_keeps_the_store_that_was_there(tmp_path):
    save_tiny(tmp_path / "model")
    model = load_model(tmp_path / "model")
    build_datastore(model, random_pairs(1), tmp_path / "store")
    with no_room("store"):
        build_datastore(model, random_pairs(300), tmp_path / "store")
    assert Datastore(tmp_path / "store", model).manifest["pairs"] == 1
    assert not list(tmp_path.glob(".partial*"))


@pytest.mark.parametrize("save_every_seconds", [0, 1000])
def test_training_says_which_file_it_could_not_write(tmp_path, save_every_seconds):
    save_tiny(tmp_path / "base")
    write_pairs(tmp_path / "pairs.tsv", random_pairs(4))
    with no_room("tuned"):
        train(
            tmp_path / "base",
            tmp_path / "pairs.tsv",
            tmp_path / "tuned",
            Recipe(steps=1),
            save_every_seconds=save_every_seconds,
        )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["base", "pairs.tsv"]
