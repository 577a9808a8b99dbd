"""`gecflow upgrade`."""

import argparse
import logging
from contextlib import chdir
from pathlib import Path

from gecflow.cli.options import Commands
from gecflow.errors import GecflowError

log = logging.getLogger(__name__)


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "upgrade",
        help="keep the models, datastores and outputs that older code made",
        description="Accept the work of older code, so that it is not done again, and convert a folder from version "
        "0.1.0. The results page then names the version that made each part.",
    )
    parser.add_argument(
        "folder", type=Path, nargs="?", default=Path(), metavar="DIR", help="a study folder (default: this one)"
    )
    meaning = "a study, by its path from DIR (default: every one in DIR and DIR/config that has results)"
    parser.add_argument("--config", type=Path, action="append", metavar="FILE", help=meaning)
    parser.set_defaults(run=_upgrade)


def _upgrade(arguments: argparse.Namespace) -> None:
    from filelock import FileLock, Timeout

    from gecflow.plugins import unload_plugins
    from gecflow.study.plan.plan import Plan
    from gecflow.study.template import has_its_own_rules, replace_own_rules
    from gecflow.study.upgrade import accept_older_code, has_older_results, stamp_older_results

    if not (arguments.config or (arguments.folder / "Snakefile").is_file()):
        raise GecflowError(f"{arguments.folder}: has no Snakefile; give a study's folder")
    with chdir(arguments.folder):
        for file in arguments.config or _studies_with_results():
            plan = Plan(file)
            try:
                with FileLock(plan.layout.lock("run"), blocking=False):
                    if has_older_results(plan):
                        stamp_older_results(plan)
                        log.info("%s: its results have stamps now; `snakemake -n` shows what is left to do", file)
                    else:
                        log.info("%s: accepted the work of %d jobs", file, len(accept_older_code(plan)))
            except Timeout:
                raise GecflowError(f"the study {plan.study.name} is running; upgrade when it ends") from None
            unload_plugins()
        if has_its_own_rules(Path()):
            log.info(
                "the rules now come from the package; the files that were replaced are in %s", replace_own_rules(Path())
            )


def _studies_with_results() -> list[Path]:

    from gecflow.results.layout import RESULTS
    from gecflow.study.config.loading import name_in

    found: dict[str, Path] = {}
    for file in sorted([*Path().glob("*.y*ml"), *Path("config").rglob("*.y*ml")]):
        if (name := name_in(file)) and (RESULTS / name).is_dir() and found.setdefault(name, file) != file:
            raise GecflowError(f"{found[name]} and {file} are both named {name}; choose one with --config")
    return list(found.values())
