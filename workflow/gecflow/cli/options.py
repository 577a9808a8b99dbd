"""What several commands' flags share."""

import argparse
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from gecflow.errors import GecflowError

if TYPE_CHECKING:
    from gecflow.text.language import Language


class CommandParser(argparse.ArgumentParser):
    """A parser that can put off adding some flags until it is used, and that knows its subcommands."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.postponed: list[Callable[[argparse.ArgumentParser], None]] = []
        self.subcommands: dict[str, CommandParser] = {}

    def add_subparsers(self, **options: Any) -> Any:
        commands = super().add_subparsers(**options)
        self.subcommands = commands.choices
        return commands

    def parse_known_args(self, *arguments: Any, **options: Any) -> Any:
        self._complete()
        return super().parse_known_args(*arguments, **options)

    def format_help(self) -> str:
        self._complete()
        return super().format_help()

    def _complete(self) -> None:
        while self.postponed:
            self.postponed.pop(0)(self)


class Commands(Protocol):
    """What a command's `register` adds its parser to. argparse gives this object no public type."""

    def add_parser(self, name: str, *, help: str, description: str) -> CommandParser: ...


def complete_on_use(parser: CommandParser, add_flags: Callable[[argparse.ArgumentParser], None]) -> None:
    """For flags whose definitions import numpy or pydantic, which `gecflow --help` should not wait for."""
    parser.postponed.append(add_flags)


def add_plugin_option(parser: argparse.ArgumentParser) -> None:
    """`main` loads the files before it builds the parser, since a plug-in can add flags."""
    meaning = "a Python file with your own metric, decoding method or model family; may be repeated"
    parser.add_argument("--plugin", type=Path, action="append", default=[], metavar="FILE", help=meaning)


def add_language_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--language", default="en", metavar="CODE", help="the text's, such as de or zh (default: en)")
    parser.add_argument(
        "--tokens",
        choices=("words", "characters"),
        help="what counts as a token (default: words, but characters in a language without spaces)",
    )


def read_language(arguments: argparse.Namespace) -> "Language":
    from gecflow.text.language import Language

    return Language(arguments.language, arguments.tokens)


def print_lines(lines: Iterable[str]) -> None:
    """In one piece, so that an error leaves no half of a file, and as UTF-8 whatever the terminal's encoding."""
    sys.stdout.buffer.write("".join(f"{line}\n" for line in lines).encode())


def validated(section: Any, options: dict[str, Any]) -> Any:
    """Build a config section from the flags that were given. An error names the flag, and not the config key."""
    from pydantic import ValidationError

    try:
        return section.model_validate({name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        flags = "".join(f"--{str(name).replace('_', '-')}: " for name in fault["loc"])
        raise GecflowError(flags + fault["msg"].removeprefix("Value error, ")) from None
