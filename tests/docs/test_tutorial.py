"""docs/tutorial.md, followed step by step. In what a command prints, ... stands for anything."""

import doctest
import re
import shlex
from pathlib import Path

from tests.workflow.studies import printed_by

PAGE = (Path(__file__).parents[2] / "docs/tutorial.md").read_text(encoding="utf-8")


def test_every_command_prints_what_the_page_shows(tmp_path):
    folder, commands = tmp_path, 0
    for file, language, text in re.findall(r"(?:`([\w./]+)`:\n\n)?```(\w+)\n(.*?)```", PAGE, re.DOTALL):
        if language != "console":
            (folder / file).write_text(text, encoding="utf-8")
        for command, shown in re.findall(r"^\$ (.+)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
            commands += 1
            if command.startswith("cd "):
                folder /= command.removeprefix("cd ")
                continue
            printed = printed_by(folder, *shlex.split(command))
            assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), printed
    assert commands == PAGE.count("\n$ ") > 3
    assert all((folder / path).is_file() for path in re.findall(r"`(results/\S+)`", PAGE))
