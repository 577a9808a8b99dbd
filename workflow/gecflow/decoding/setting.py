"""One way to decode: the search's keys and every method's options, side by side in one flat object.

The options of gecflow's own methods are ordinary pydantic fields of `Setting`. A plug-in can be loaded after that
class is made, so its options are pydantic's extras instead. This module imports no torch, as planning a study uses it.
"""

from collections.abc import Iterable
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, ValidationError, create_model, field_validator, model_validator
from pydantic.fields import FieldInfo

from gecflow.decoding.method import (
    METHODS,
    OUR_METHODS,
    SEARCH,
    STORE_KEYS,
    Fit,
    Method,
    SearchOptions,
    option_type,
    searches_of,
)


def decoding_keys() -> dict[str, FieldInfo]:
    """Every key as a config spells it, with its default, range and description. Loaded plug-ins' are among them."""
    options = {key: field for method in _methods_in_order().values() for key, field in method.options().items()}
    return SearchOptions.model_fields | options | {SEARCH: _search_key()}


def _search_key() -> FieldInfo:
    methods = [method for method in _methods_in_order().values() if searches_of(method)]
    choices: Any = Literal[("plain", *(search for method in methods for search in searches_of(method)))]
    description = " ".join(method.options()[SEARCH].description or "" for method in methods)
    return FieldInfo.from_annotated_attribute(choices, Field(default="plain", description=description))


def _methods_in_order() -> dict[str, type[Method]]:
    return {name: METHODS[name] for name in sorted(METHODS, key=lambda name: METHODS[name].order)}


def _our_fields() -> dict[str, Any]:
    ours = [method for method in _methods_in_order().values() if method.__module__.startswith(f"{OUR_METHODS}.")]
    fields = {name: (field.annotation, field) for method in ours for name, field in method.model_fields.items()}
    return fields | {SEARCH: (str, "plain")}  # a plug-in may add a value


_OurKeys: Any = create_model("_OurKeys", __base__=SearchOptions, **_our_fields())


class Setting(_OurKeys):
    """Its keys are those of `decoding_keys()`. The defaults are the two papers' values."""

    model_config = ConfigDict(extra="allow")

    @property
    def methods(self) -> dict[str, Method]:
        """The methods that are on, each with its options, by name and in the order in which they act."""
        keys = self.model_dump(by_alias=True)
        switched_on = {name: one for name, one in _methods_in_order().items() if one.is_switched_on(keys)}
        replaced = {name for one in switched_on.values() for name in one.replaces}
        return {name: one.from_keys(keys) for name, one in switched_on.items() if name not in replaced}

    @property
    def fits(self) -> list[Fit]:
        """What must be learned before it can decode."""
        return [Fit(name, method.as_fitted()) for name, method in self.methods.items() if method.has_hook("fit")]

    # Which keys matter.

    def as_decoded(self) -> Self:
        """The setting without `examples`, which changes how edits are explained but no hypothesis."""
        return self.model_copy(update={"examples": Setting().examples})

    def effective(self) -> dict[str, Any]:
        """The search's keys and those of the methods that are on, with the values in force. Idle keys are left out."""
        values = self.model_dump(include=SearchOptions.model_fields.keys() - self._idle_search_keys().keys())
        for method in self.methods.values():
            idle = method.idle_options()
            values |= {key: value for key, value in method.options_in_force().items() if key not in idle}
        return values

    def idle_keys(self, keys: Iterable[str]) -> dict[str, str]:
        """For those of `keys` that can have no effect here, what they need, such as "`search` local"."""
        values = self.model_dump(by_alias=True)
        needs = self._idle_search_keys()
        for method in METHODS.values():
            needs |= method.from_keys(values).idle_options()
            if not method.is_switched_on(values):
                switch, *others = method.options()
                need = f"`{switch}` {' or '.join(searches_of(method))}".strip()
                # They all need the switch. Where the method names the value that it must have, keep that wording.
                needs |= {key: need for key in others if f"`{switch}`" not in needs.get(key, "")}
                if method.needs_datastore and self.datastore is None:
                    needs |= dict.fromkeys(method.options(), "`datastore`")
        for replacing in self.methods.values():
            for name in replacing.replaces:
                need = f"the method {name}, which `{replacing.switch()}` replaces"
                needs |= dict.fromkeys(METHODS[name].options(), need)
        return {key: needs[key] for key in keys if key in needs}

    def _idle_search_keys(self) -> dict[str, str]:
        needs = {} if self.datastore is not None else dict.fromkeys(STORE_KEYS, "`datastore`")
        return needs | ({} if self.fits else {"fit_on": "a method that learns"})

    # What its methods ask for together. `Method` explains each.

    @property
    def allows_shortcuts(self) -> bool:
        methods = self.methods.values()
        return self.nbest == 1 and self.stop == "best" and all(method.allows_shortcuts for method in methods)

    @property
    def datasets(self) -> list[str]:
        return [name for method in self.methods.values() for name in method.datasets]

    @property
    def shows_examples(self) -> bool:
        return any(method.has_hook("show") for method in self.methods.values())

    @property
    def draws_samples(self) -> bool:
        return any(method.draws_samples for method in self.methods.values())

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
    def group_count(self) -> int:
        return max([1, *(method.group_count for method in self.methods.values())])

    @field_validator(SEARCH)
    @classmethod
    def _check_search(cls, search: str) -> str:
        if search not in (known := option_type(_search_key()).choices or ()):
            raise ValueError(f"must be one of {', '.join(known)}, and not {search!r}")
        return search

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.model_extra:
            self._validate_plugin_options()
        if self.nbest > self.beam:
            raise ValueError(f"nbest {self.nbest} needs a beam of at least {self.nbest}, not {self.beam}")
        if self.beam % self.group_count:  # this also runs the validators of each method that is on
            raise ValueError(f"a beam of {self.beam} cannot be divided into {self.group_count} groups")
        for fit in self.fits if self.fit_on is None else ():
            raise ValueError(f"{fit.name} learns from sentence pairs, so it needs `fit_on`")
        return self

    # A plug-in's options are extras, which these make behave as fields do.

    def _validate_plugin_options(self) -> None:
        """Extras at their default are dropped, so that loading a plug-in changes no setting that does not use it."""
        extras, values = self.model_extra, self.model_dump(by_alias=True)
        if unknown := sorted(extras.keys() - decoding_keys().keys()):
            faults: Any = [{"type": "extra_forbidden", "loc": (key,), "input": extras[key]} for key in unknown]
            raise ValidationError.from_exception_data(type(self).__name__, faults)
        validated: dict[str, Any] = {}
        for method in _methods_in_order().values():
            if extras.keys() & method.options().keys():
                options = method.from_keys(values).model_dump(by_alias=True, exclude_defaults=True)
                validated |= {key: value for key, value in options.items() if key in extras}
        extras.clear()
        extras.update(validated)

    def __getattr__(self, name: str) -> Any:
        """A plug-in's option that is not held has its default."""
        try:
            return super().__getattr__(name)
        except AttributeError:
            if not name.startswith("_") and name in (keys := decoding_keys()):
                return keys[name].default
            raise

    def __hash__(self) -> int:
        """Pydantic's own hash leaves out the extras."""
        return hash((*vars(self).values(), *sorted(self.model_extra.items())))
