"""One way to decode: the search's keys and every method's. Free of torch, as study configs are checked against it."""

from collections.abc import Iterable
from typing import Any, Self, TypeVar

from pydantic import ConfigDict, ValidationError, create_model, model_validator
from pydantic.fields import FieldInfo

from gecflow.decoding.method import MAX_BEAM as MAX_BEAM
from gecflow.decoding.method import METHODS, OUR_METHODS, BeamOptions, Method
from gecflow.decoding.methods.diverse_search import DiverseSearch
from gecflow.decoding.methods.knn import MAX_NEIGHBOURS as MAX_NEIGHBOURS
from gecflow.decoding.methods.knn import Knn

AnyMethod = TypeVar("AnyMethod", bound=Method)

# These have an effect only with a datastore.
KNN_KEYS = tuple(key for key in Knn.options() if key != Knn.switch())


def decoding_keys() -> dict[str, FieldInfo]:
    """Every key as a config spells it, with its default, range and description. Loaded plug-ins' are among them."""
    options = {key: field for method in _in_order().values() for key, field in method.options().items()}
    return BeamOptions.model_fields | options


def _in_order() -> dict[str, type[Method]]:
    return {name: METHODS[name] for name in sorted(METHODS, key=lambda name: METHODS[name].order)}


def _our_fields() -> dict[str, Any]:
    ours = [method for method in _in_order().values() if method.__module__.startswith(f"{OUR_METHODS}.")]
    return {name: (field.annotation, field) for method in ours for name, field in method.model_fields.items()}


_OurKeys: Any = create_model("_OurKeys", __base__=BeamOptions, **_our_fields())


class Setting(_OurKeys):
    """Its keys are those of `decoding_keys()`. The defaults are the two papers' values.

    Plug-ins come and go after this class is made, so their keys are pydantic's extras. Only those that differ from
    their default are held, which leaves the settings that do not use a plug-in as they are without it.
    """

    model_config = ConfigDict(extra="allow")

    @property
    def methods(self) -> dict[str, Method]:
        """Those that are on, by name, in the order in which they act."""
        values = self.model_dump(by_alias=True)
        return {name: _configured(method, values) for name, method in _in_order().items() if _is_on(method, values)}

    def as_decoded(self) -> "Setting":
        """Settings that are equal in this form have the same hypotheses. Examples are looked for after decoding."""
        return self.model_copy(update={"examples": Setting().examples})

    def effective(self) -> dict[str, Any]:
        """The search's keys and those of the methods that are on, with the values in force. Idle keys are left out."""
        values = self.model_dump(include=set(BeamOptions.model_fields))
        for method in self.methods.values():
            idle = method.idle_options()
            values |= {key: value for key, value in method.options_in_force().items() if key not in idle}
        return values

    def idle_keys(self, keys: Iterable[str]) -> dict[str, str]:
        """For those of `keys` that can have no effect here, what they need, such as "`search` local"."""
        values = self.model_dump(by_alias=True)
        needs: dict[str, str] = {}
        for method in METHODS.values():
            own = _configured(method, values).idle_options()
            if not _is_on(method, values):
                switch, *others = method.options()
                # A need that names the switch says more than the switch alone.
                own = {key: own[key] if f"`{switch}`" in own.get(key, "") else f"`{switch}`" for key in others}
            needs |= own
        return {key: needs[key] for key in keys if key in needs}

    def plugin_digests(self) -> dict[str, str]:
        """The hash of each plug-in method that is on."""
        return METHODS.digests(self.methods)

    @property
    def searched(self) -> Self:
        """The search behind it, without what comes before and after. Reranking takes the whole beam."""
        defaults: dict[str, Any] = {}
        for method in METHODS.values():
            outside = method.options_outside_search if method.acts_on_search() else method.options()
            defaults |= {key: method.options()[key].default for key in outside}
        reranks = any(method.has_hook("rerank") for method in self.methods.values())
        nbest = self.beam if reranks else self.nbest
        return self.model_validate(self.model_dump(by_alias=True) | defaults | {"nbest": nbest})

    @property
    def allows_shortcuts(self) -> bool:
        """Whether a decoder's lossy shortcuts apply. They guard the best output, but not those behind it."""
        methods = self.methods.values()
        return self.searched.nbest == 1 and self.stop == "best" and all(one.allows_shortcuts for one in methods)

    @property
    def needs_copy_head(self) -> bool:
        return any(method.needs_copy_head for method in self.methods.values())

    @property
    def follows_source(self) -> bool:
        return any(method.follows_source for method in self.methods.values())

    @property
    def is_beyond_papers(self) -> bool:
        return any(method.is_beyond_papers for method in self.methods.values())

    @property
    def candidate_count(self) -> int:
        """How many of the model's likeliest tokens each step offers."""
        asked = [method.candidate_count for method in self.methods.values() if method.acts_on_search()]
        return max([2 * self.beam, *asked])

    @property
    def group_count(self) -> int:
        return max([1, *(method.group_count for method in self.methods.values())])

    @property
    def uses_actions(self) -> bool:
        return _configured(Knn, self.model_dump(by_alias=True)).uses_actions

    @property
    def search_strength(self) -> float:
        return _configured(DiverseSearch, self.model_dump(by_alias=True)).search_strength

    def __hash__(self) -> int:
        return hash((*self.__dict__.values(), *sorted(self.model_extra.items())))

    def __getattr__(self, name: str) -> Any:
        try:
            return super().__getattr__(name)
        except AttributeError:
            if not name.startswith("_") and name in (keys := decoding_keys()):
                return keys[name].default
            raise

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.model_extra:
            self._check_plugin_keys()
        if self.nbest > self.beam:
            raise ValueError(f"nbest {self.nbest} needs a beam of at least {self.nbest}, not {self.beam}")
        if self.beam % self.group_count:  # this also runs the validators of each method that is on
            raise ValueError(f"a beam of {self.beam} cannot be divided into {self.group_count} groups")
        return self

    def _check_plugin_keys(self) -> None:
        """Replace the extras by their validated values, less the defaults."""
        given, keys, values = self.model_extra, decoding_keys(), self.model_dump(by_alias=True)
        unknown: list[Any] = [
            {"type": "extra_forbidden", "loc": (key,), "input": value}
            for key, value in given.items()
            if key not in keys
        ]
        if unknown:
            raise ValidationError.from_exception_data(type(self).__name__, unknown)
        checked: dict[str, Any] = {}
        for method in _in_order().values():
            if not given.keys().isdisjoint(method.options()):
                options = _configured(method, values).model_dump(by_alias=True, exclude_defaults=True)
                checked |= {key: value for key, value in options.items() if key in given}
        given.clear()
        given.update(checked)


def _configured(method: type[AnyMethod], values: dict[str, Any]) -> AnyMethod:
    keys = (*BeamOptions.model_fields, *method.options())
    return method.model_validate({key: values[key] for key in keys if key in values})


def _is_on(method: type[Method], values: dict[str, Any]) -> bool:
    switch, field = next(iter(method.options().items()))
    return values.get(switch, field.default) != field.default
