"""The `gecflow` entry point."""

import argparse
import importlib
import logging
import pkgutil
import sys
from collections.abc import Callable, Sequence

from gecflow import __version__, cli
from gecflow.cli.options import CommandParser, Commands, add_plugin_option
from gecflow.errors import GecflowError
from gecflow.plugins import blaming_plugins, load_plugin

# A command is a module of this package with `register(commands)`. `gecflow --help` imports every module here, so each
# imports heavy libraries only when it runs.
COMMAND_MODULES = tuple(module.name for module in pkgutil.iter_modules(cli.__path__))


def build_parser(modules: Sequence[str] = COMMAND_MODULES) -> CommandParser:
    parser = CommandParser(
        prog="gecflow", description="Reproducible decoding experiments for grammatical error correction."
    )
    parser.add_argument("--version", action="version", version=f"gecflow {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in modules:
        if register := _register_of(name):
            register(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    log = logging.getLogger("gecflow")
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_LevelFormatter())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        with blaming_plugins():
            arguments = _parse(sys.argv[1:] if argv is None else argv)
            arguments.run(arguments)
    except BrokenPipeError:
        return 1
    except GecflowError as error:
        log.error("%s", error)
        return 1
    except OSError as error:
        log.error("%s", f"{error.filename}: {error.strerror}" if error.filename else error)
        return 1
    except KeyboardInterrupt:
        return 130
    finally:
        log.removeHandler(handler)
    return 0


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    early = argparse.ArgumentParser(prog="gecflow", add_help=False, allow_abbrev=False)
    add_plugin_option(early)
    for path in early.parse_known_args(argv)[0].plugin:
        load_plugin(path)
    # One command's flags are enough, and the others' would cost their imports.
    named = [name for name in argv[:1] if name in COMMAND_MODULES and _register_of(name)]
    return build_parser(named or COMMAND_MODULES).parse_args(argv)


def _register_of(module: str) -> Callable[[Commands], None] | None:
    return getattr(importlib.import_module(f"gecflow.cli.{module}"), "register", None)


class _LevelFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        return f"gecflow: {level}{record.getMessage()}"
