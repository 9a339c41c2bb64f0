"""The base of every table in a scenario."""

import ast
import inspect
from collections.abc import Collection
from itertools import pairwise
from typing import Annotated, Any, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from driftsim.simulator.errors import InputError, suggest

# Sums of squares of anything within this bound stay far from overflow.
LARGEST = 1e50

Number = Annotated[float, Field(ge=-LARGEST, le=LARGEST)]
Amount = Annotated[float, Field(ge=0, le=LARGEST)]
Positive = Annotated[float, Field(ge=1 / LARGEST, le=LARGEST)]
Share = Annotated[float, Field(gt=0, lt=1)]


def meanings(table: type[BaseModel]) -> dict[str, str]:
    """Each key's docstring. Pydantic can read them too, but it does so on import, which slows every command."""
    found = {}
    for base in reversed(table.__mro__):
        if issubclass(base, Settings):
            for pair in pairwise(ast.iter_child_nodes(ast.parse(inspect.getsource(base)).body[0])):
                match pair:
                    case ast.AnnAssign(ast.Name(key)), ast.Expr(ast.Constant(str(text))):
                        found[key] = inspect.cleandoc(text)
    return found


def _describe(schema: dict[str, Any], table: type[BaseModel]) -> None:
    for key, text in meanings(table).items():
        schema["properties"][key]["description"] = text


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
        json_schema_extra=_describe,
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


def either(expected: str) -> WrapValidator:
    """For a key with several forms: one message that lists them, in place of one error per form."""

    def check(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise ValueError(f"expected {expected}, not {value!r}.") from None

    return WrapValidator(check)


S = TypeVar("S", bound=Settings)


def parse(kind: type[S], table: Any, place: str = "") -> S:
    """Validate a table found at the dotted key `place`. Raise InputError about the first fault."""
    try:
        return kind.model_validate(table)
    except ValidationError as errors:
        error = errors.errors()[0]
        for part in error["loc"]:
            place += f"[{part}]" if isinstance(part, int) else f".{part}"
        if error["type"] == "value_error":
            message = str(error["ctx"]["error"])
        elif error["type"] == "missing":
            message = "this key is required."
        elif error["type"] == "model_type":
            message = f"expected a table, not {error['input']!r:.80}."
        else:
            message = f"{error['msg'].replace('Input should be', 'expected')}, not {error['input']!r:.80}."
        raise InputError(f"{place.lstrip('.')}: {message}" if place else message) from None
