import pytest

from gecflow.models.model import load_model
from tests.tiny import save_tiny


@pytest.fixture(scope="session")
def model_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    save_tiny(folder)
    return folder


@pytest.fixture(scope="session")
def model(model_folder):
    return load_model(model_folder)
