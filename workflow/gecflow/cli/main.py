"""The `gecflow` entry point."""

import argparse
import importlib
import logging
import sys
from collections.abc import Sequence

from gecflow import __version__
from gecflow.errors import GecflowError

# Each module has `register(commands)` and imports its heavy libraries only when it runs.
COMMAND_MODULES = ("init", "correct", "score", "stage")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="gecflow", description="Reproducible decoding experiments for grammatical error correction."
    )
    parser.add_argument("--version", action="version", version=f"gecflow {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMAND_MODULES:
        importlib.import_module(f"gecflow.cli.{name}").register(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    log = logging.getLogger("gecflow")
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_LevelFormatter())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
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


class _LevelFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        return f"gecflow: {level}{record.getMessage()}"
