"""`gecflow reference`: the manual's page of flags and config keys, made from their definitions."""

import argparse
import sys

from gecflow.cli.options import Commands, add_plugin_option

_OPENING = """\
# Flags and config keys

This page lists every flag of the [commands](#commands) and every key of a [study's config](#config-keys). It is made
from their definitions by `gecflow reference > docs/reference.md`, so change those and not this file. With
`--plugin FILE`, that command also lists what a plug-in adds."""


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
    from gecflow.cli.reference.flags import command_sections
    from gecflow.cli.reference.keys import config_sections

    sections = [*command_sections(build_parser()), *config_sections()]
    sys.stdout.buffer.write("\n\n".join([_OPENING, *(section.markdown() for section in sections)]).encode() + b"\n")
