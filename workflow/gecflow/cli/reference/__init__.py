"""`gecflow reference`: the manual's page of flags and config keys, made from their definitions."""

import argparse
from functools import partial

from gecflow.cli.options import CommandParser, Commands, add_plugin_option, print_lines

_OPENING = """\
# Flags and config keys

This page lists every flag of the [commands](#commands) and every key of a [study's config](#config-keys). It is made
from their definitions by `gecflow reference > docs/reference.md`, so change those and not this file. With
`--plugin FILE`, that command also lists what a plug-in adds.

## Commands

Each section is what `gecflow COMMAND --help` prints."""


def register(commands: Commands) -> None:
    reference = commands.add_parser(
        "reference",
        help="list every flag and config key",
        description="Print every flag and config key as Markdown, with its values, default and meaning.",
    )
    add_plugin_option(reference)
    reference.set_defaults(run=_reference)


def _reference(arguments: argparse.Namespace) -> None:
    from gecflow.cli.main import build_parser
    from gecflow.cli.reference.keys import config_parts

    commands = map(_command_part, build_parser().subcommands.values())
    print_lines(["\n\n".join([_OPENING, *commands, *config_parts()])])


def _command_part(command: CommandParser) -> str:
    """A command's own help, followed by how each of its subcommands is called."""
    for parser in (command, *command.subcommands.values()):
        parser.formatter_class = partial(argparse.HelpFormatter, width=120)  # and not the width of the terminal
    texts = [command.format_help(), "".join(parser.format_usage() for parser in command.subcommands.values())]
    return f"### `{command.prog}`\n\n```text\n" + "\n".join(filter(None, texts)) + "```"
