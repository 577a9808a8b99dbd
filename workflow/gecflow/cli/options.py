"""What several commands' flags share."""

import argparse
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Protocol

from gecflow.errors import GecflowError


class Commands(Protocol):
    """What a command's `register` adds its parser to. argparse gives this object no public type."""

    def add_parser(self, name: str, *, help: str, description: str) -> argparse.ArgumentParser: ...


def add_plugin_option(parser: argparse.ArgumentParser) -> None:
    """`main` loads the files before it builds the parser, since a plug-in can add flags."""
    meaning = "a Python file with your own metric, decoding method or model family; may be repeated"
    parser.add_argument("--plugin", type=Path, action="append", default=[], metavar="FILE", help=meaning)


def print_lines(lines: Iterable[str]) -> None:
    """In one piece, so that an error leaves no half of a file, and as UTF-8 whatever the terminal's encoding."""
    sys.stdout.buffer.write("".join(f"{line}\n" for line in lines).encode())


def validated(section: Any, options: dict[str, Any]) -> Any:
    from pydantic import ValidationError

    try:
        return section.model_validate({name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        flags = "".join(f"--{str(name).replace('_', '-')}: " for name in fault["loc"])
        raise GecflowError(flags + fault["msg"].removeprefix("Value error, ")) from None


def complete_on_use(parser: argparse.ArgumentParser, add_flags: Callable[[argparse.ArgumentParser], None]) -> None:
    """For flags whose definitions import numpy or pydantic, which `gecflow --help` should not wait for."""

    def complete() -> None:
        parser.__class__ = argparse.ArgumentParser
        add_flags(parser)

    class Incomplete(argparse.ArgumentParser):
        def parse_known_args(self, *arguments: Any, **keywords: Any) -> Any:
            complete()
            return self.parse_known_args(*arguments, **keywords)

        def format_help(self) -> str:
            complete()
            return self.format_help()

    parser.__class__ = Incomplete
