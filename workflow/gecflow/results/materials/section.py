"""What every section of a study's config shares."""

from collections.abc import Collection, Iterable, Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field
from rapidfuzz.distance import OSA

from gecflow.synthesis.tags import ERRANT_TAGS


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, populate_by_name=True)


def nearest(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name."""
    close = min(
        known, key=lambda other: (not other.startswith(name), OSA.normalized_distance(name, other)), default=None
    )
    return f"the nearest valid name is {close!r}" if close else "none is defined"


def unknown_names(key: str, names: Iterable[str | None], known: Collection[str], what: str) -> Iterator[str]:
    """A fault for each name that is not among the known ones."""
    for name in names:
        if name is not None and name not in known:
            yield f"{key}: unknown {what} {name!r}; {nearest(name, known)}"


def _check_name(name: str) -> str:
    if not (name.isascii() and name[:1].isalnum() and name[-1:].isalnum() and len(name) <= 64) or any(
        not (character.isalnum() or character in "._-") for character in name
    ):
        raise ValueError(
            f"{name!r} is unsafe as a file name; use up to 64 letters and digits, with . _ or - between them"
        )
    return name


def _check_tag(tag: str) -> str:
    if tag not in ERRANT_TAGS:
        raise ValueError(f"{tag!r} is not an ERRANT tag; {nearest(tag, ERRANT_TAGS)}")
    return tag


def _check_distinct(items: list[Any]) -> list[Any]:
    for index, item in enumerate(items):
        if item in items[:index]:
            raise ValueError(f"{item!r} is listed twice")
    return items


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


# A list of distinct items, for which a single item may stand.
LISTED = BeforeValidator(_as_list), AfterValidator(_check_distinct)
Name = Annotated[str, AfterValidator(_check_name)]
Names = Annotated[list[Name], Field(min_length=1), *LISTED]
Tags = Annotated[list[Annotated[str, AfterValidator(_check_tag)]], Field(min_length=1), *LISTED]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Seeds = Annotated[list[Seed], Field(min_length=1), *LISTED]
