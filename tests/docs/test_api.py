"""docs/api.md: its examples give what it shows, and it has every public name with today's arguments."""

import doctest
import re
import shutil
from pathlib import Path

import gecflow
from tests.released.signatures import parameters_of

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "api.md").read_text(encoding="utf-8")


def test_the_examples_give_what_the_page_shows(tmp_path, monkeypatch):
    shutil.copy(DOCS / "examples/new_word_penalty.py", tmp_path)
    monkeypatch.chdir(tmp_path)
    # A blank line ends an example's output, and the line numbers stay the page's.
    examples = doctest.DocTestParser().get_doctest(re.sub(r"```\w*", "", PAGE), {}, "api.md", "docs/api.md", 0)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(examples)
    assert (failed, attempted) == (0, PAGE.count(">>> "))


def test_every_public_name_is_there_with_its_arguments():
    calls = dict(re.findall(r"^(?:\| )?`([\w.]+)\((.*?)\)`", PAGE, re.MULTILINE))
    assert calls.pop("Setting") == "..."
    assert set(gecflow.__all__) - calls.keys() == {"GecflowError", "Setting"}
    actual = {name: ", ".join(parameters_of(f"gecflow:{name}")) for name in calls}
    assert calls == actual
