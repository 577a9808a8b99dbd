"""Settings that the config names, side by side."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import Field, ValidationError

from gecflow.decoding.setting import Setting
from gecflow.experiments.shared import KINDS
from gecflow.results.kind import Kind
from gecflow.results.materials.materials import Materials
from gecflow.results.materials.section import Name
from gecflow.results.systems import PLAIN, Findings, System, plain_system


@KINDS.register("settings")
class Settings(Kind):
    """Each of some named settings against plain search. Nothing is tuned."""

    settings: dict[Name, Setting] = Field(
        min_length=1, description="Under each name, the decoding keys that differ from `decoding`."
    )

    title = "Each setting against plain search"
    needs_gold = False

    def datastores_for(self, model: str) -> list[str]:
        return list(dict.fromkeys(one.datastore for one in self.settings.values() if one.datastore))

    def faults(self, study: Materials, tuner: Kind | None) -> Iterator[str]:
        for name, keys in self._keys().items():
            with suppress(ValidationError):  # which is reported with the systems
                for key, need in self.setting(**keys).idle_keys(keys).items():
                    yield f"settings.{name}.{key}: needs {need}, and has no effect without"

    def systems(self, model: str, findings: Findings) -> Iterator[System]:
        yield plain_system(self.decoding)
        for name, keys in self._keys().items():
            yield System(name, name, self.setting(**keys), PLAIN)

    def _keys(self) -> dict[str, dict[str, Any]]:
        return {name: one.model_dump(by_alias=True, exclude_unset=True) for name, one in self.settings.items()}
