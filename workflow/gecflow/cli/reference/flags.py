"""The commands' part of the reference, read from their argparse parsers."""

import argparse
import re
from collections.abc import Iterator

from gecflow.cli.reference.section import Section


def command_sections(parser: argparse.ArgumentParser) -> Iterator[Section]:
    yield Section(2, "Commands", "`gecflow COMMAND --help` prints the same for one command.")
    for command in _subcommands(parser):
        yield from _sections(command)


def _sections(command: argparse.ArgumentParser) -> Iterator[Section]:
    """A command's own arguments, and then its subcommands. Those without flags share a table."""
    command.format_help()  # which completes a parser that adds flags on use
    rows = [{"Argument": f"`{_written(one)}`", "Meaning": _meaning(one)} for one in _arguments(command)]
    yield Section(3, f"`{command.prog}`", f"{command.description or ''}\n\n    {_usage(command)}".lstrip("\n"), rows)
    brief = []
    for subcommand in _subcommands(command):
        if any(argument.option_strings for argument in _arguments(subcommand)):
            yield from _sections(subcommand)
        else:
            brief.append({"Command": f"`{_usage(subcommand)}`", "Meaning": subcommand.description or ""})
    if brief:
        yield Section(4, f"The subcommands of `{command.prog}`", "", brief)


def _subcommands(parser: argparse.ArgumentParser) -> list[argparse.ArgumentParser]:
    groups = (action for action in parser._actions if isinstance(action, argparse._SubParsersAction))
    return [subcommand for group in groups for subcommand in group.choices.values()]


def _arguments(command: argparse.ArgumentParser) -> list[argparse.Action]:
    return [one for one in command._actions if not isinstance(one, argparse._HelpAction | argparse._SubParsersAction)]


def _usage(command: argparse.ArgumentParser) -> str:
    """The shortest call, with the positional arguments first, since a flag with a list would swallow them."""
    arguments = _arguments(command)
    words = [_written(one) for one in arguments if not one.option_strings]
    words += [_written(one) for one in arguments if one.option_strings and one.required]
    if any(one.option_strings and not one.required for one in arguments):
        words.append("[FLAGS]")
    if _subcommands(command):
        words.append("SUBCOMMAND ...")
    return " ".join([command.prog, *words])


def _written(argument: argparse.Action) -> str:
    """Such as `--refs REF [REF ...]`. The flag alone if it takes no value, and the value alone if it has no flag."""
    value = argparse.HelpFormatter("")._format_args(argument, argument.dest.upper()) if argument.nargs != 0 else ""
    return f"{', '.join(argument.option_strings)} {value}".strip()


def _meaning(argument: argparse.Action) -> str:
    """Its help as a sentence, with other flags set as code."""
    text = re.sub(r"(?<![\w`-])--[a-z][\w-]*", r"`\g<0>`", (argument.help or "") % vars(argument))
    return text.replace(". (default", " (default").removesuffix(".") + "." if text else ""
