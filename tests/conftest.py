import os
import shutil
import socket
from pathlib import Path

import pytest
from hypothesis import settings

from gecflow.plugins import unload_plugins

os.environ.update(DVC_NO_ANALYTICS="1", MLFLOW_DISABLE_TELEMETRY="true", HF_HUB_DISABLE_TELEMETRY="1")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The longest files start first, so that the workers end together."""
    items.sort(key=lambda item: item.path.name not in ("test_workflow.py", "test_slurm.py", "test_paper.py"))


@pytest.fixture(autouse=True)
def _no_plugin_outlives_its_test():
    yield
    unload_plugins()


@pytest.fixture
def stand_in():
    """A card that computes on the CPU, for tests that set its memory or read its counts."""
    from tests.cuda_stand_in import stand_in

    with stand_in() as card:
        yield card


@pytest.fixture
def cuda(request):
    """The real card if there is one, and otherwise the stand-in."""
    import torch

    if not torch.cuda.is_available():
        request.getfixturevalue("stand_in")


def _folder_from(variable, content):
    if not os.environ.get(variable):
        pytest.skip(f"set {variable} to a folder of {content}")
    return Path(os.environ[variable])


@pytest.fixture(scope="session")
def mirror():
    return _folder_from("GECFLOW_MIRROR", "the public corpora")


@pytest.fixture(scope="session")
def oracles():
    return _folder_from("GECFLOW_ORACLES", "published system outputs with the official scorers' counts")


@pytest.fixture(scope="session")
def fairseq_environment():
    """The real one, built once in the repository and shared by every test."""
    from filelock import FileLock

    from gecflow.models.fairseq.environment import BUILT, DEFINITION, FOLDER, VARIABLE, build_environment

    root = Path(__file__).parents[1]
    if not os.environ.get(VARIABLE):
        with FileLock(root / ".snakemake/fairseq-environment.lock"):
            if not (root / BUILT).exists():
                build_environment(root / DEFINITION, root / FOLDER)
        os.environ[VARIABLE] = str(root / FOLDER)
    return os.environ[VARIABLE]


@pytest.fixture
def unused_port():
    """Bound, so that nothing else takes it, but not listening."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture(scope="module")
def chromium():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def browser(chromium):
    """A page in headless Chromium. A script error fails the test."""
    with chromium.new_context(offline=True) as context:
        page, errors = context.new_page(), []
        page.set_default_timeout(20_000)
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        assert not errors
