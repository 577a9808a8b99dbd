"""What a decoding method is, and the registry that ours and users' go through.

docs/examples/new_word_penalty.py is a whole one.
"""

from collections.abc import Callable, Mapping, Sequence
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
from gecflow.text.pair import Pair

if TYPE_CHECKING:
    from gecflow.models.subwords.vocabulary import Vocabulary

MAX_BEAM = 200
OUR_METHODS = "gecflow.decoding.methods"
# The one option that methods share. Each adds its own values, and is on when one of those is chosen.
SEARCH = "search"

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
    vocabulary: "Vocabulary | None"  # a served model has none
    annotator: EditAnnotator
    # If so, each hypothesis was drawn `count` times.
    are_samples: bool = False

    def subwords(self, text: str) -> tuple[int, ...]:
        return tuple(self.vocabulary.encode_target(text)) if self.vocabulary else ()


@dataclass(frozen=True)
class Prompting:
    """Sentences whose prompts are being written."""

    sources: list[str]  # as the model is to read them
    # The pairs of the method's `datasets`, without any that holds a sentence of the input.
    datasets: Mapping[str, Sequence[Pair]]
    # Gives each source's greedy output from a prompt without examples.
    first_pass: Callable[[], list[str]]


class Method(BeamOptions):
    """A subclass declares its options as fields, and overrides the hooks where it acts.

    Its first option is its switch: while that has its default, the method is off. Hooks must depend on their argument
    and the options alone, since settings and sentences share a pass in any order.
    """

    # Methods act from the lowest to the highest, and by name among equals. Ours are 10 to 45, and the searches 90.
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

    def show(self, prompting: Prompting) -> list[list[Pair]]:
        """On the prompt: for each source, the pairs that fill its {examples}, in their order."""
        return [[] for _ in prompting.sources]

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

    def requests(self, source: str) -> list[dict[str, Any]]:
        """On a served model, whose steps cannot be reached: the parameters of each request for the sentence."""
        raise NotImplementedError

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
    def datasets(self) -> list[str]:
        """Those whose pairs it reads: names in a study, and files in `gecflow correct`."""
        return []

    @property
    def draws_samples(self) -> bool:
        return False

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
        return can_act and cls._own(keys).get(switch, field.default) != field.default

    @classmethod
    def from_keys(cls, keys: Mapping[str, Any]) -> Self:
        """The method with its own options and the search's, picked from all of a setting's keys and validated."""
        return cls.model_validate(cls._own(keys))

    @classmethod
    def _own(cls, keys: Mapping[str, Any]) -> dict[str, Any]:
        options = cls.options()
        own = {key: keys[key] for key in (*BeamOptions.model_fields, *options) if key in keys}
        if SEARCH in own and own[SEARCH] not in searches_of(cls):
            del own[SEARCH]
        return own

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


def searches_of(method: type[Method]) -> tuple[str, ...]:
    """The values that it adds to `search`."""
    choices = option_type(method.options()[SEARCH]).choices if SEARCH in method.options() else ()
    return tuple(choice for choice in choices or () if choice != "plain")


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
        if key in owners and not (key == SEARCH == method.switch() and searches_of(method)):
            raise GecflowError(f"the option {key!r} is taken by {owners[key]}")
    for name, other in others.items():
        for search in set(searches_of(method)) & set(searches_of(other)):
            raise GecflowError(f"the search {search!r} is taken by {describe(name)}")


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
    if not (method.acts_on_search() or any(map(method.has_hook, ("read", "show", "rerank")))):
        raise GecflowError(f"the decoding method {name!r} has no hook: read, show, propose, rescore, prefer or rerank")
