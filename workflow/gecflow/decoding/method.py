"""What a decoding method is, and the registry that ours and users' go through.

docs/examples/new_word_penalty.py is a whole one.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self, TypeVar, Union, get_args, get_origin

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PrivateAttr
from pydantic.fields import FieldInfo

from gecflow.decoding.hypothesis import Hypothesis
from gecflow.decoding.step import Candidates, Floats, Integers, Step
from gecflow.errors import GecflowError
from gecflow.hashes import digest
from gecflow.plugins import Registry
from gecflow.text.annotation import EditAnnotator
from gecflow.text.pair import Pair

if TYPE_CHECKING:
    from gecflow.datastore.store import Datastore
    from gecflow.models.model import Model
    from gecflow.models.subwords.vocabulary import Vocabulary

MAX_BEAM, MAX_NEIGHBOURS = 200, 1024
OUR_METHODS = "gecflow.decoding.methods"
# The one option that methods share. Each adds its own values, and is on when one of those is chosen.
SEARCH = "search"

# The keys of the search that have an effect only with a datastore.
STORE_KEYS = ("datastore", "k", "examples")

Registered = TypeVar("Registered")
Weights = Mapping[str, np.ndarray]


class SearchOptions(BaseModel):
    """The keys of the search itself, which every method can read."""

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
    datastore: str | None = Field(default=None, description="The datastore whose examples are retrieved.")
    k: int = Field(default=16, ge=1, le=MAX_NEIGHBOURS, description="The number of neighbours.")
    examples: Literal["voter", "search"] = Field(
        default="voter",
        description="An edit's example is a neighbour that voted for it, or a similar edit that is searched for "
        "afterwards. The output is the same.",
    )
    fit_on: str | None = Field(default=None, description="The pairs that a method which learns is fitted on.")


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


@dataclass(frozen=True)
class Fitting:
    """What a method learns from."""

    pairs: list[Pair]
    # Gives the steps of a search that writes each pair's target, each with the tokens [hypotheses] that come next.
    # A step is what the method's hooks would see if no other method were on. The next token may be no candidate.
    steps: Callable[[], Iterator[tuple[Step, Integers]]]


@dataclass(frozen=True)
class Loaded:
    """What a method has to work with besides its options. Each part is an error if the setting lacks it."""

    _model: "Model | None" = None
    _store: "Datastore | None" = None
    _weights: Weights | None = None

    @property
    def model(self) -> "Model":
        return _present(self._model, "a served model is not on this machine")

    @property
    def store(self) -> "Datastore":
        return _present(self._store, "a method that reads the store must say `needs_datastore`")

    @property
    def weights(self) -> Weights:
        return _present(self._weights, "a method has weights only after its `fit`")


def _present(part: Registered | None, cause: str) -> Registered:
    if part is None:
        raise ValueError(cause)
    return part


class Method(SearchOptions):
    """A subclass declares its options as fields, and overrides the hooks where it acts.

    Its first option is its switch: while that has its default, the method is off. Hooks must depend on their argument,
    the options and `loaded` alone, since settings and sentences share a pass in any order.
    """

    # Methods act from the lowest to the highest, and by name among equals. Ours are 10 to 45, and the searches 90.
    order: ClassVar[int] = 50
    # If it acts on the search, a step offers this many of the model's likeliest tokens, or twice the beam if more.
    candidate_count: ClassVar[int] = 32
    # Options that its hooks read from `step.options`, row by row. Settings that differ in them alone are one array.
    options_by_row: ClassVar[tuple[str, ...]] = ()
    # A method that reads `step.neighbours`, or decides when they are fetched, is off in a setting with no datastore.
    needs_datastore: ClassVar[bool] = False
    # Whether it reads `step.keys`.
    needs_keys: ClassVar[bool] = False
    # If so, it needs no switch: it is on wherever it can act, unless another method replaces it.
    is_on_by_default: ClassVar[bool] = False
    # The names of the methods that are off while this one is on.
    replaces: ClassVar[tuple[str, ...]] = ()

    _loaded: Loaded = PrivateAttr(Loaded())

    @property
    def loaded(self) -> Loaded:
        return self._loaded

    def fit(self, fitting: Fitting) -> Weights:
        """Before decoding: arrays by name, learned from the pairs of `fit_on`. Hooks have them as `loaded.weights`."""
        raise NotImplementedError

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
        return self.model_dump(by_alias=True, exclude=set(SearchOptions.model_fields))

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

    def with_loaded(self, loaded: Loaded) -> Self:
        method = self.model_copy()
        method._loaded = loaded
        return method

    def as_fitted(self) -> Self:
        """With defaults for all that cannot change its fit, so that settings which differ in that alone share one."""
        deciding = {"fit_on", *self.options(), *(("datastore", "k") if self.needs_datastore else ())}
        deciding -= set(self.options_by_row)
        fields = type(self).model_fields.items()
        return self.model_copy(update={key: one.default for key, one in fields if (one.alias or key) not in deciding})

    @classmethod
    def options(cls) -> dict[str, FieldInfo]:
        """By their keys in a config, the switch first."""
        own = {name: field for name, field in cls.model_fields.items() if name not in SearchOptions.model_fields}
        return {field.alias or name: field for name, field in own.items()}

    @classmethod
    def switch(cls) -> str:
        return next(iter(cls.options()))

    @classmethod
    def is_switched_on(cls, keys: Mapping[str, Any]) -> bool:
        """`keys` are a setting's, as a config spells them. One that is absent has its default."""
        switch, field = next(iter(cls.options().items()))
        can_act = keys.get("datastore") is not None or not cls.needs_datastore
        return can_act and (cls.is_on_by_default or cls._own(keys).get(switch, field.default) != field.default)

    @classmethod
    def from_keys(cls, keys: Mapping[str, Any]) -> Self:
        """The method with its own options and the search's, picked from all of a setting's keys and validated."""
        return cls.model_validate(cls._own(keys))

    @classmethod
    def _own(cls, keys: Mapping[str, Any]) -> dict[str, Any]:
        options = cls.options()
        own = {key: keys[key] for key in (*SearchOptions.model_fields, *options) if key in keys}
        if SEARCH in own and own[SEARCH] not in searches_of(cls):
            del own[SEARCH]
        return own

    @classmethod
    def has_hook(cls, hook: str) -> bool:
        return getattr(cls, hook) is not getattr(Method, hook)

    @classmethod
    def acts_on_search(cls) -> bool:
        return any(map(cls.has_hook, ("propose", "rescore", "prefer", "group_count", "asks_store_below")))


class Fit(NamedTuple):
    """A method that learns, by its name, with the options that decide what it learns."""

    name: str
    method: Method

    @property
    def title(self) -> str:
        """The name of its job and of its file."""
        return f"{self.name}-{digest(self.method.model_dump(exclude_defaults=True))[:8]}"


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
            # One of ours must not set off the import of the others, which may import it in turn.
            known = self._items if method.__module__.startswith(f"{OUR_METHODS}.") else self
            _check_names(method, {other: known[other] for other in known if other != name})
            for replaced in set(method.replaces) - set(known):
                raise GecflowError(f"the decoding method {name!r} replaces {replaced!r}, which is no method")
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
    owners |= dict.fromkeys([*SearchOptions.model_fields, *dir(Method)], "gecflow")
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
    if (default := options[method.switch()].default) and not (isinstance(default, str) or method.is_on_by_default):
        raise GecflowError(
            f"the first option, {method.switch()!r}, turns the method on, so its default must be 0, False or None"
        )
    if not (method.acts_on_search() or any(map(method.has_hook, ("read", "show", "rerank")))):
        raise GecflowError(f"the decoding method {name!r} has no hook: read, show, propose, rescore, prefer or rerank")
