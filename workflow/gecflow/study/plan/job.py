"""What a stage and a job are. A stage is a kind of work, such as training, and a job is one piece of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

# A job's stage and then that stage's arguments, such as ("train", "t5-small").
JobName = tuple[str, ...]

# The hash of something that the job itself will bring into being.
NOT_YET = "not yet"


class Input(NamedTuple):
    """A file or folder that another job writes. Without a path it stands for all that this job writes."""

    job: JobName
    path: Path | None = None


@dataclass(frozen=True)
class Job:
    """All that decides what a job writes. Its stamp is made of this, and of the code that its stage imports."""

    # Its part of the config, under the names that a dry run gives for a change.
    config: Mapping[str, Any] = field(default_factory=dict)
    inputs: Sequence[Input] = ()
    # The hash of each thing that no job makes, such as a user's file or a model on Hugging Face. None stands for
    # what is not on this machine, and counts as unchanged.
    given: Mapping[str, str | None] = field(default_factory=dict)
    # The metrics, methods, families and kinds that it runs, which are found by name and not by an import.
    classes: Sequence[type] = ()
    # The files and folders that can be asked for by name. Its stamp lists the files that it really wrote.
    writes: Sequence[Path] = ()
    # Those of its files that are deleted once no job needs them any more.
    temporary: Sequence[Path] = ()

    def __add__(self, other: "Job") -> "Job":
        """A job that depends on all that either does."""
        if clashes := [key for key, value in other.config.items() if self.config.get(key, value) != value]:
            raise ValueError(f"two parts of a job give different values to {clashes}")
        return Job(
            {**self.config, **other.config},
            list(dict.fromkeys([*self.inputs, *other.inputs])),
            {**self.given, **other.given},
            list(dict.fromkeys([*self.classes, *other.classes])),
            [*self.writes, *other.writes],
            [*self.temporary, *other.temporary],
        )


@dataclass(frozen=True)
class Stage:
    arguments: tuple[str, ...]
    # As MODULE:FUNCTION. It is named and not imported, so that planning loads no heavy library.
    function: str
    # Called with the plan and the arguments.
    describe: Callable[..., Job]
    # Whether it writes the same bytes on any machine. If so, making a missing file again disturbs no later job.
    repeats: bool = False
    # Whether it can take hours. If so, its files are set aside, and not deleted, when the study no longer has the job.
    is_costly: bool = False
    # Whether it only shows what other jobs found. If so, it is always done with the present code.
    is_report: bool = False
    # If so, its function gets a RunningJob in place of the plan, since it keeps work that a later run may reuse.
    sees_its_stamp: bool = False
    # Whether its warnings go into git, and from there to the results page.
    keeps_warnings: bool = False
    # If so, `describe` gets the study's Stamps in place of the plan, since the job tells of all the others.
    sums_up: bool = False
    # The folder of its stamps, if that is not the one in git.
    stamps: Callable[[Any], Path] | None = None


STAGES: dict[str, Stage] = {}


def stage(
    name: str, arguments: str, function: str, **traits: Any
) -> Callable[[Callable[..., Job]], Callable[..., Job]]:
    """A decorator for the function that describes a stage's jobs."""

    def add(describe: Callable[..., Job]) -> Callable[..., Job]:
        STAGES[name] = Stage(tuple(arguments.split()), function, describe, **traits)
        return describe

    return add


def title(name: JobName) -> str:
    """How a job is called on the console, and in the paths of its log and its stamp."""
    return "/".join(name)


def from_title(text: str) -> JobName:
    """The last argument may have slashes of its own, as a download's path does."""
    stage_name = text.partition("/")[0]
    count = len(STAGES[stage_name].arguments) if stage_name in STAGES else 1
    return tuple(text.split("/", count))
