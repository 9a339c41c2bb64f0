"""The base of every table in a scenario."""

from collections.abc import Collection
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

from driftsim.simulator.errors import suggest

# Sums of squares of anything within this bound stay far from overflow.
LARGEST = 1e50

Number = Annotated[float, Field(ge=-LARGEST, le=LARGEST)]
Amount = Annotated[float, Field(ge=0, le=LARGEST)]
Positive = Annotated[float, Field(ge=1 / LARGEST, le=LARGEST)]
Share = Annotated[float, Field(gt=0, lt=1)]


class Settings(BaseModel):
    """A frozen, strictly typed table that refuses unknown keys with a suggestion.

    A field's docstring is its entry in the JSON Schema and the scenario reference. Validators raise
    ValueError; the scenario loader adds the place.
    """

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        strict=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}. {suggest(str(key), cls.model_fields)}")
        return table

    def refuse(self, keys: Collection[str], owner: str) -> None:
        """Raise if any of `keys` was changed from its default, since `owner` would ignore it."""
        for key in keys:
            if getattr(self, key) != type(self).model_fields[key].get_default(call_default_factory=True):
                raise ValueError(f"{key!r} does not apply to {owner}. Remove it.")


def one_of(word: str, known: Collection[str], what: str, *, or_import: bool = False) -> str:
    """Return `word` if it is known, or names a `module:attribute` where that is allowed."""
    if word in known or (or_import and ":" in word):
        return word
    raise ValueError(f"unknown {what} {word!r}. {suggest(word, known)}")
