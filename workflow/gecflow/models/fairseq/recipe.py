"""How fairseq trains a model. Free of torch, since study configs are checked against it."""

from pydantic import BaseModel, ConfigDict, Field, field_validator

Option = bool | int | float | str | list[int | float | str]

# The flags that gecflow sets itself, and those that would keep fairseq-train from saving a checkpoint.
_RESERVED = frozenset(
    {"save-dir", "restore-file", "finetune-from-model", "seed", "cpu", "log-format", "source-lang", "target-lang"}
    | {"no-save", "no-last-checkpoints", "disable-validation", "valid-subset", "user-dir"}
)


class FairseqRecipe(BaseModel):
    """A model that continues another keeps its subwords, and its options unless it gives them anew."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    merges: int = Field(default=32000, gt=0, description="The merges of the BPE that is learned from the pairs.")
    joined_dictionary: bool = Field(default=True, description="Give sources and targets one dictionary.")
    options: dict[str, Option] = Field(
        description="fairseq-train's flags, without the leading dashes. A switch is true or false. "
        "One of `max-update` and `max-epoch` is needed."
    )

    @field_validator("options")
    @classmethod
    def _check_options(cls, given: dict[str, Option]) -> dict[str, Option]:
        options = {name.lstrip("-").replace("_", "-"): value for name, value in given.items()}
        if reserved := sorted(_RESERVED & options.keys()):
            raise ValueError(f"{reserved[0]} cannot be set, as gecflow decides it")
        if not (options.get("max-update") or options.get("max-epoch")):
            raise ValueError("give max-update or max-epoch, or training would not end")
        return options


def as_arguments(options: dict[str, Option]) -> list[str]:
    arguments = []
    for name, value in options.items():
        if isinstance(value, list):
            arguments.append(f"--{name}={','.join(map(str, value))}")
        elif value is not False:
            arguments.append(f"--{name}" if value is True else f"--{name}={value}")
    return arguments
