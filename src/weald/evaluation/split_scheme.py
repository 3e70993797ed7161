"""How rows were split and counted."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SplitScheme:
    """`group`, `time` and `weight` name columns. `duplicates` rows were kept beside an identical one."""

    folds: int | None = None
    repeats: int = 1
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    duplicates: int = 0
