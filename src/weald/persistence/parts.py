"""The parts of a model file, each validated as it is taken out."""

from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter, ValidationError

from weald.core.arrays import Array
from weald.core.errors import CorruptModelError

T = TypeVar("T")

PIXELS = "pixels"  # the `kind` of a model for images; one for tables states none


def is_for_pixels(content: dict[str, Any]) -> bool:
    return bool(content.get("kind") == PIXELS)


@cache
def _validator(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


@dataclass(frozen=True)
class Saved:
    content: dict[str, Any]
    arrays: dict[str, Array]

    def part(self, name: str, kind: type[T] | Any) -> T:
        try:
            return cast(T, _validator(cast(Any, kind)).validate_python(self.content[name]))
        except (KeyError, ValidationError) as error:
            raise CorruptModelError(f"its part '{name}' is not valid") from error

    def step(self, name: str) -> tuple[dict[str, Any], dict[str, Array]]:
        folder = f"{name}/"
        own = {
            key.removeprefix(folder): array for key, array in self.arrays.items() if key.startswith(folder)
        }
        return self.part(name, dict), own
