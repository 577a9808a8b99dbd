"""What a decoding method is, and the registry that ours and users' go through.

docs/examples/new_word_penalty.py is a whole one.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self, TypeVar, Union, get_args, get_origin

import numpy as np
from pydantic import BaseModel, ConfigDict, Field
from pydantic.fields import FieldInfo

from gecflow.decoding.hypothesis import Hypothesis
from gecflow.decoding.step import Candidates, Floats, Step
from gecflow.errors import GecflowError
from gecflow.plugins import Registry
from gecflow.text.annotation import EditAnnotator

if TYPE_CHECKING:
    from gecflow.models.subwords.vocabulary import Vocabulary

MAX_BEAM = 200
OUR_METHODS = "gecflow.decoding.methods"

Registered = TypeVar("Registered")


class BeamOptions(BaseModel):
    """The keys of the search itself."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, populate_by_name=True)

    beam: int = Field(default=5, ge=1, le=MAX_BEAM, description="The number of hypotheses that the search holds.")
    nbest: int = Field(default=1, ge=1, le=MAX_BEAM, description="The number of distinct outputs for a sentence.")
    length_penalty: float = Field(
        default=1.0, ge=0, le=10, description="An output's summed score is divided by its length to this power."
    )
    stop: Literal["best", "fairseq"] = Field(
        default="best",
        description="best goes on while a better hypothesis is running; fairseq stops once `beam` have finished.",
    )


@dataclass(frozen=True)
class Finished:
    """One sentence's whole beam, best first."""

    source: str  # as it was given, before any method's `read`
    hypotheses: list[Hypothesis]
    vocabulary: "Vocabulary"
    annotator: EditAnnotator


class Method(BeamOptions):
    """A subclass declares its options as fields, and overrides the hooks where it acts.

    Its first option is its switch: while that has its default, the method is off. Hooks must depend on their argument
    and the options alone, since settings and sentences share a pass in any order.
    """

    # Methods act from the lowest to the highest, and by name among equals. Ours are 10 to 40, and diverse search 90.
    order: ClassVar[int] = 50
    # If it acts on the search, a step offers this many of the model's likeliest tokens, or twice the beam if more.
    candidate_count: ClassVar[int] = 32
    # Options that have no bearing on the search, so that settings which differ in them alone share one.
    options_outside_search: ClassVar[tuple[str, ...]] = ()
    # Options that its hooks read from `step.options`, row by row. Settings that differ in them alone are one array.
    options_by_row: ClassVar[tuple[str, ...]] = ()
    # A method that reads `step.neighbours`, or decides when they are fetched, is off in a setting with no datastore.
    needs_datastore: ClassVar[bool] = False

    # Where it acts.

    def read(self, source: str) -> str:
        """On the source: the tokenised sentence that the model is to read."""
        return source

    def propose(self, step: Step) -> Candidates:
        """On a step's scores, for a method that also adds tokens. All proposals come before any `rescore`."""
        return step.candidates

    def rescore(self, step: Step) -> Floats:
        """On a step's scores: new ones [hypotheses, candidates]. Minus infinity forbids a token."""
        return step.scores

    def prefer(self, step: Step) -> Floats:
        """On the choice of beams: a finite bonus [hypotheses, candidates] that counts in this step's choice only."""
        return np.zeros_like(step.scores)

    @property
    def group_count(self) -> int:
        """On the choice of beams: the beam is split into this many, which choose in turn and see `step.taken`."""
        return 1

    @property
    def asks_store_below(self) -> float:
        """On retrieval: a hypothesis has neighbours only if the model's likeliest token is less probable than this."""
        return np.inf

    def rerank(self, finished: Finished) -> list[Hypothesis]:
        """On the finished list: the outputs, best first. The first `nbest` are kept."""
        return finished.hypotheses

    # When its options have an effect.

    def idle_options(self) -> dict[str, str]:
        """The options that can have no effect although the method is on, each with what it needs."""
        return {}

    def options_in_force(self) -> dict[str, Any]:
        return self.model_dump(by_alias=True, exclude=set(BeamOptions.model_fields))

    # What it asks of the search. The defaults are safe for any method.

    @property
    def follows_source(self) -> bool:
        """A step also offers the tokens that keep the source, however unlikely, and knows `step.keeps`."""
        return self.acts_on_search()

    @property
    def allows_shortcuts(self) -> bool:
        """The lossy shortcuts were tuned to keep only the best output, and only under the model's own scores."""
        return not (self.acts_on_search() or self.has_hook("rerank"))

    @property
    def needs_copy_head(self) -> bool:
        return False

    @property
    def is_beyond_papers(self) -> bool:
        return True

    # What follows from the above.

    @classmethod
    def options(cls) -> dict[str, FieldInfo]:
        """By their keys in a config, the switch first."""
        own = {name: field for name, field in cls.model_fields.items() if name not in BeamOptions.model_fields}
        return {field.alias or name: field for name, field in own.items()}

    @classmethod
    def switch(cls) -> str:
        return next(iter(cls.options()))

    @classmethod
    def is_switched_on(cls, keys: Mapping[str, Any]) -> bool:
        """`keys` are a setting's, as a config spells them. One that is absent has its default."""
        switch, field = next(iter(cls.options().items()))
        can_act = keys.get("datastore") is not None or not cls.needs_datastore
        return can_act and keys.get(switch, field.default) != field.default

    @classmethod
    def from_keys(cls, keys: Mapping[str, Any]) -> Self:
        """The method with its own options and the search's, picked from all of a setting's keys and validated."""
        own = (*BeamOptions.model_fields, *cls.options())
        return cls.model_validate({key: keys[key] for key in own if key in keys})

    @classmethod
    def has_hook(cls, hook: str) -> bool:
        return getattr(cls, hook) is not getattr(Method, hook)

    @classmethod
    def acts_on_search(cls) -> bool:
        return any(map(cls.has_hook, ("propose", "rescore", "prefer", "group_count", "asks_store_below")))


class OptionType(NamedTuple):
    scalar: Any  # bool, int, float or str
    choices: tuple[Any, ...] | None


def option_type(field: FieldInfo) -> OptionType:
    """What an option holds when it is not None."""
    annotation = field.annotation
    if get_origin(annotation) in (Union, UnionType):
        members = [member for member in get_args(annotation) if member is not NoneType]
        annotation = members[0] if len(members) == 1 else annotation
    if get_origin(annotation) is Literal:
        return OptionType(type(get_args(annotation)[0]), get_args(annotation))
    return OptionType(annotation, None)


class _Methods(Registry[type[Method]]):
    def register(self, name: str) -> Callable[[Registered], Registered]:
        add = super().register(name)

        def check_and_add(method: Registered) -> Registered:
            if not (isinstance(method, type) and issubclass(method, Method)):
                raise GecflowError(f"the decoding method {name!r} must be a subclass of Method")
            _check_names(method, {other: self[other] for other in self if other != name})
            _check_options(name, method)
            return add(method)

        return check_and_add


METHODS = _Methods("decoding method", OUR_METHODS)


def describe(name: str) -> str:
    """How a message names the method."""
    plugin = METHODS.plugin_of(name)
    return f"the decoding method {name!r}" + (f" of {plugin.path}" if plugin else "")


def _check_names(method: type[Method], others: Mapping[str, type[Method]]) -> None:
    owners = {key: describe(name) for name, other in others.items() for key in (*other.options(), *other.model_fields)}
    owners |= dict.fromkeys([*BeamOptions.model_fields, *dir(Method)], "gecflow")
    # `options()` leaves out the search's keys, so a method that declares `beam` again shows only in its annotations.
    declared = [name for name in method.__annotations__ if name in method.model_fields]
    for key in (*declared, *method.options()):
        if key in owners:
            raise GecflowError(f"the option {key!r} is taken by {owners[key]}")


def _check_options(name: str, method: type[Method]) -> None:
    options = method.options()
    if not options:
        raise GecflowError(f"the decoding method {name!r} needs an option that turns it on")
    for key, field in options.items():
        if field.is_required() or field.default_factory:
            raise GecflowError(f"the option {key!r} needs a default")
        if option_type(field).scalar not in (bool, int, float, str):
            raise GecflowError(f"the option {key!r} must be a bool, int, float, str or Literal, to fit a flag")
    # A method is off at its default. If that were 0.5, a grid's point 0.5 would be plain search under its name.
    if (default := options[method.switch()].default) and not isinstance(default, str):
        raise GecflowError(
            f"the first option, {method.switch()!r}, turns the method on, so its default must be 0, False or None"
        )
    if not (method.acts_on_search() or method.has_hook("read") or method.has_hook("rerank")):
        raise GecflowError(f"the decoding method {name!r} has no hook: read, propose, rescore, prefer or rerank")
